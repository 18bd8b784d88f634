"""Every check can say both yes and no.

The recorded tables give the shape. One set of edits makes them bear a claim out, whatever was
measured, and one edit more must overturn it.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from harness.claims import CLAIMS, findings
from harness.claims.claim import GRID
from harness.errors import InputError
from harness.report.views import view_of
from harness.results.reading import Run
from harness.suites.experiments import all_experiments

RECORDED = Path(__file__).parents[3] / "docs" / "results" / "full"

# By claim: the edits that support it, and then the edit that refutes it.
EDITS = {
    1: ("variance = formula; bias_squared = 1", "variance = formula / members"),
    2: ("loss = 2 - (model == 'average')", "loss = 1 + (model == 'average')"),
    3: (
        (
            "variance = 5 - (model == 'bagging') - (model == 'stacking');"
            "bias_squared = 5 - (model == 'boosted shallow trees') - (model == 'stacking')"
        ),
        "variance = 5 + (model == 'bagging')",
    ),
    4: (
        "loss = 2 + (model == 'full tree') * (n_train == 100)",
        (
            "loss = loss + (model == 'bagging') * (n_train == 100)"
            " + (model == 'gradient boosting') * (n_train > 100)"
        ),
    ),
    5: ("omitted = exact", "omitted = 0.48"),
    6: (
        "bagged_loss = loss / (1 + (model in ['full tree', 'small network']))",
        "bagged_loss = loss",
    ),
    7: ("oob_error = test_error", "oob_error = test_error - 0.2"),
    8: ("root_share = 1; rho = max_features / 20; loss = max_features", "rho = 1 / max_features"),
    9: ("loss = 2 - is_customary", "loss = 1 + is_customary"),
    10: ("loss = 2 - (sampling == 'both')", "loss = 2 - (sampling in ['both', 'features'])"),
    11: ("loss = 1; truth_loss = 1", "loss = trees"),
    12: ("normaliser_product = exponential_loss; agreement = 1", "normaliser_product = 1"),
    13: ("error = 0.1 + flipped * (model == 'AdaBoost')", "error = 0.1 + flipped"),
    14: ("loss = 1; loss = rate + 1 / (1 + rate * rounds) * (rate < 1) / 2", "loss = 1 / rate"),
    15: ("residual = price / (1 + trees)", "residual = residual + 1e6 * (house == 0) * trees"),
    16: ("loss = 1 + (model == 'in-sample stack')", "loss = 1"),
    17: ("loss = 1", "loss = 2 - (combiner == 'boosted')"),
    18: (
        "weight = 1 + (model == 'gradient boosting'); loss_rise = weight",
        "loss_rise = 1 + (model == 'linear')",
    ),
    19: ("loss = 1", "loss = 2 - (combiner == 'best member')"),
    20: ("p50_ms = 2000", "p50_ms = 60"),
    21: ("error = 0.1; fidelity = 0.8", "error = 0.1 + 0.2 * (model == 'tree')"),
    22: ("disagreement = 0.01; loss = 1", "disagreement = 0.2"),
    23: ("loss = 2 - (fault == 'none')", "loss = 2 - is_ensemble"),
    24: ("cpu_seconds = members; loss = members", "cpu_seconds = 1; loss = 1 / members"),
    25: ("loss = 2 - (model == 'even blend')", "loss = 1 + (model == 'even blend')"),
}


@pytest.fixture(scope="module")
def run():
    if not RECORDED.exists():
        pytest.skip("`make record SUITE=full` makes the tables that these tests alter")
    return Run.read(RECORDED)


def edited(table, edits):
    """Apply each edit for which the table has the columns."""
    for edit in edits.split(";"):
        if edit.split()[0] in table:
            try:
                table = table.eval(edit.strip(), engine="python")
            except pd.errors.UndefinedVariableError:
                continue
    return table


def small_grid(edits):
    cells = pd.DataFrame({"dataset": "any", "n_train": [100, 3_000], "verdict": "helps"})
    names = ["full tree", "readable tree", "pruned tree", "bagging", "random forest"]
    models = cells.merge(pd.DataFrame({"model": [*names, "gradient boosting"], "loss": 1}), "cross")
    return SimpleNamespace(models=edited(models, edits), contests=cells)


def verdict(run, number, edits):
    claim = CLAIMS[number]
    tables = (
        small_grid(edits) if name == GRID else edited(run.experiment(name), edits)
        for name in claim.sources
    )
    return claim.check(*tables).verdict


@pytest.mark.parametrize("number", sorted(CLAIMS))
def test_a_check_follows_its_table(run, number):
    support, refutation = EDITS[number]
    assert verdict(run, number, support) == "holds"
    assert verdict(run, number, f"{support};{refutation}") == "does not hold"


def test_a_claim_that_is_partly_true_names_its_condition(run):
    table = edited(
        run.experiment("committee"), "loss = 2 - (model == 'average') * (committee == 'alike')"
    )
    assert CLAIMS[2].check(table).ruling == "Holds if the members are about equally good"


def test_one_chance_miss_does_not_condemn_the_out_of_bag_error(run):
    table = run.experiment("out_of_bag")
    table["oob_error"] = table.test_error.where(table.copies == 1, 0)
    plain = table.query("n_train >= 200 and trees >= 100 and copies == 1").index
    table.loc[plain[0], "oob_error"] += 0.05
    assert CLAIMS[7].check(table).verdict == "holds if"


def test_the_recorded_run_settles_every_claim(run):
    found = findings(run)
    assert [claim.number for claim in found] == list(range(1, 26))
    assert not [each for each in found.values() if "nan" in each.evidence.replace("%", " ").split()]


def test_part_of_a_grid_settles_no_claim_about_it(run):
    found = findings(replace(run, cases=run.cases.head(10)))
    assert {claim.number for claim in found} == {n for n in CLAIMS if GRID not in CLAIMS[n].sources}


def test_every_claim_rests_on_an_experiment_that_exists():
    names = {each.function.__name__ for each in all_experiments(threads=1)}
    assert {name for claim in CLAIMS.values() for name in claim.sources} <= names | {GRID}


def test_a_table_of_another_shape_names_the_command_that_remakes_it(run, tmp_path):
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments" / "latency.csv").write_text("old,status,reason,identity\n1,ok,,x\n")
    with pytest.raises(InputError, match="--only experiments/latency"):
        findings(replace(run, folder=tmp_path, cases=run.cases.head(10)))


def test_the_report_and_the_terminal_give_each_verdict(run):
    view = view_of(replace(run, cases=run.cases.head(0)))
    finding = view.rulings[CLAIMS[5]]
    assert finding.evidence in view.html
    assert f"{CLAIMS[5].statement} {finding.ruling}." in view.as_text()


def test_cpu_times_that_windows_rounded_to_zero_still_give_a_report(run, tmp_path):
    for path in shutil.copytree(RECORDED / "experiments", tmp_path / "experiments").iterdir():
        if "cpu_seconds" in (table := pd.read_csv(path)):
            table.assign(cpu_seconds=table.cpu_seconds * 64 // 1 / 64).to_csv(path, index=False)
    view = view_of(replace(run, folder=tmp_path, cases=run.cases.head(0)))
    assert "100 forest trees take" in view.html
    assert not {"nan", "inf"} & set(view.rulings[CLAIMS[24]].evidence.split())
