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

RECORDED = Path(__file__).parents[3] / "docs" / "results" / "lessons"

# By claim: the edits that support it, and then the edit that refutes it.
EDITS = {
    "1a": ("variance = formula", "variance = formula / members"),
    "1b": ("bias_squared = 1", "bias_squared = members"),
    "2": ("loss = 2 - (model == 'average')", "loss = 1 + (model == 'average')"),
    "3a": ("bias_squared = 5; variance = 5 - (model == 'bagging')", "variance = 5"),
    "3b": (
        "variance = 5; bias_squared = 5 - (model == 'boosted shallow trees')",
        "bias_squared = 5",
    ),
    "3c": ("variance = 5 - (model == 'stacking'); bias_squared = variance", "variance = 5"),
    "4a": ("loss = 2 + (model == 'full tree')", "loss = loss + (model == 'bagging')"),
    "4b": ("loss = 2", "loss = 2 + (model == 'gradient boosting')"),
    "5": ("omitted = exact", "omitted = 0.48"),
    "6a": ("bagged_loss = loss / 2", "bagged_loss = loss"),
    "6b": ("bagged_loss = loss", "bagged_loss = loss / 2"),
    "6c": ("bagged_loss = loss", "bagged_loss = loss / 2"),
    "7": ("oob_error = test_error", "oob_error = test_error - 0.2"),
    "8a": ("root_share = 1; rho = max_features / 20", "rho = 1 / max_features"),
    "8b": ("loss = max_features", "loss = 1"),
    "9a": ("loss = 2 - is_customary", "loss = 1 + is_customary"),
    "9b": ("loss = 2 - is_customary", "loss = 1 + is_customary"),
    "10": ("loss = 2 - (sampling == 'both')", "loss = 2 - (sampling in ['both', 'features'])"),
    "11a": ("loss = 1", "loss = trees"),
    "11b": ("truth_loss = 1", "truth_loss = 1 / leaf_rows"),
    "12a": ("normaliser_product = exponential_loss", "normaliser_product = 1"),
    "12b": ("agreement = 1", "agreement = 0.5"),
    "13a": ("error = 0.1 + flipped * (model == 'AdaBoost')", "error = 0.1 + flipped"),
    "13b": ("error = 0.1 + flipped * (model == 'AdaBoost')", "error = 0.1 + flipped"),
    "14a": ("loss = 1", "loss = 1 / depth"),
    "14b": ("loss = rate + 1 / (1 + rate * rounds) * (rate < 1) / 2", "loss = 1 / rate"),
    "15": ("residual = price / (1 + trees)", "residual = residual + 1e6 * (house == 0) * trees"),
    "16": ("loss = 1 + (model == 'in-sample stack')", "loss = 1"),
    "17": ("loss = 1", "loss = 2 - (combiner == 'boosted')"),
    "18": (
        "weight = 1 + (model == 'gradient boosting'); loss_rise = weight",
        "loss_rise = 1 + (model == 'linear')",
    ),
    "19a": ("loss = 1", "loss = 2 - (combiner == 'best member')"),
    "19b": ("loss = 1", "loss = 2 - (combiner == 'even blend')"),
    "20": ("p50_ms = 2000", "p50_ms = 60"),
    "21a": ("error = 0.1", "error = 0.1 + 0.2 * (model == 'tree')"),
    "21b": ("fidelity = 0.8", "fidelity = 0.99"),
    "22a": ("disagreement = 0.01", "disagreement = 0.2"),
    "22b": ("loss = 1", "loss = 2 - (model == 'random forest')"),
    "23": ("loss = 2 - (fault == 'none')", "loss = 2 - is_ensemble"),
    "24a": ("cpu_seconds = members", "cpu_seconds = 1"),
    "24b": ("cpu_seconds = 1; loss = members", "loss = 1 / members"),
    "25": ("loss = 2 - (model == 'even blend')", "loss = 1 + (model == 'even blend')"),
}


@pytest.fixture(scope="module")
def run():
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
    return SimpleNamespace(shared=SimpleNamespace(models=edited(models, edits)), contests=cells)


def verdict(run, number, edits):
    claim = CLAIMS[number]
    if claim.source == GRID:
        return claim.check(small_grid(edits)).verdict
    return claim.check(edited(run.experiment(claim.source), edits)).verdict


@pytest.mark.parametrize("number", sorted(CLAIMS))
def test_a_check_follows_its_table(run, number):
    support, refutation = EDITS[number]
    assert verdict(run, number, support) == "holds"
    assert verdict(run, number, f"{support};{refutation}") == "does not hold"


def test_a_claim_that_is_partly_true_names_its_condition(run):
    table = edited(
        run.experiment("committee"), "loss = 2 - (model == 'average') * (committee == 'alike')"
    )
    assert CLAIMS["2"].check(table).ruling == "Holds if the members are about equally good"


def test_one_chance_miss_does_not_condemn_the_out_of_bag_error(run):
    table = run.experiment("out_of_bag")
    table["oob_error"] = table.test_error.where(table.copies == 1, 0)
    plain = table.query("n_train >= 200 and trees >= 100 and copies == 1").index
    table.loc[plain[0], "oob_error"] += 0.05
    assert CLAIMS["7"].check(table).verdict == "holds if"


def test_the_recorded_runs_settle_every_claim(run):
    found = findings(run) | findings(Run.read(RECORDED.with_name("full")))
    assert {claim.number for claim in found} == set(EDITS)
    assert not [each for each in found.values() if "nan" in each.evidence.replace("%", " ").split()]


def test_part_of_a_grid_settles_no_claim_about_it():
    run = Run.read(RECORDED.with_name("full"))
    assert not findings(replace(run, cases=run.cases.head(10)))


def test_every_claim_rests_on_an_experiment_that_exists():
    names = {each.function.__name__ for each in all_experiments(threads=1)}
    assert {claim.source for claim in CLAIMS.values()} <= names | {GRID}


def test_a_table_of_another_shape_names_the_command_that_remakes_it(run, tmp_path):
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments" / "latency.csv").write_text("old,status,reason,identity\n1,ok,,x\n")
    with pytest.raises(InputError, match="--only experiments/latency"):
        findings(replace(run, folder=tmp_path, cases=run.cases.head(10)))


def test_the_report_and_the_terminal_give_each_verdict(run):
    view = view_of(replace(run, cases=run.cases.head(0)))
    finding = view.rulings[CLAIMS["5"]]
    assert finding.evidence in view.html
    assert f"{CLAIMS['5'].statement} {finding.ruling}." in view.as_text()


def test_cpu_times_that_windows_rounded_to_zero_still_give_a_report(run, tmp_path):
    for path in shutil.copytree(RECORDED / "experiments", tmp_path / "experiments").iterdir():
        if "cpu_seconds" in (table := pd.read_csv(path)):
            table.assign(cpu_seconds=table.cpu_seconds * 64 // 1 / 64).to_csv(path, index=False)
    view = view_of(replace(run, folder=tmp_path, cases=run.cases.head(0)))
    assert "100 forest trees take" in view.html
    assert not {"nan", "inf"} & set(view.rulings[CLAIMS["24a"]].evidence.split())
