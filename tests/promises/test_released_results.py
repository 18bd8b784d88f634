"""A folder that a release wrote still opens, draws its report, and takes a new run.

Release 0.1.0 wrote these, `compare` on every seventh row of the bundled `concrete` table:

    ensembles bench --suite full --threads 1 --out bench --only experiments/bootstrap_omission/ \\
        --only concrete/linear/100/ --only "concrete/random forest/100/"
    ensembles compare concrete.csv --target target --budget 8s --out compare

Each report is cut short after the mark by which a later run knows that it may replace it.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import harness
from harness.data import TABLES
from harness.report.views import view_of
from harness.report.views.comparison import Comparison
from harness.results.reading import Run

RELEASE = Path(__file__).parent / "0.1.0"
EXPERIMENT = "experiments/bootstrap_omission.csv"


def assert_holds(table, path):
    """`table` has every cell of the file, and may have more columns."""
    written = pd.read_csv(path).dropna(axis="columns", how="all")
    assert_frame_equal(table[written.columns], written, check_dtype=False)


@pytest.mark.parametrize("command", ["bench", "compare"])
def test_every_recorded_value_is_read(command):
    run = Run.read(RELEASE / command)
    assert_holds(run.cases, run.folder / "results.csv")
    written = json.loads((run.folder / "run.json").read_text("utf-8"))
    assert {name: asdict(run.info)[name] for name in written} == written


def test_a_benchmark_draws_its_report():
    run = Run.read(RELEASE / "bench")
    assert_holds(run.experiments["bootstrap_omission"], run.folder / EXPERIMENT)
    report = view_of(run).html
    assert "23% lower than with linear (95% interval 13% to 32%)" in report
    assert "About 37% of the rows are missing from a bootstrap sample" in report


def test_a_comparison_draws_its_report():
    comparison = Comparison(Run.read(RELEASE / "compare"))
    record, written = comparison.study.to_record(), comparison.run.info.study
    assert {name: record[name] for name in written} == written
    assert (comparison.verdict, comparison.recommended) == ("helps", "AutoBoost")
    assert len(comparison.to_dict()["models"]) == 13
    assert "32% less error (RMSE; 95% interval 17% to 43%)" in comparison.html


def test_a_benchmark_resumes_and_keeps_what_was_measured(tmp_path):
    folder = shutil.copytree(RELEASE / "bench", tmp_path / "bench")
    command = [sys.executable, "-m", "harness", "bench", "--suite", "full", "--threads", "1"]
    command += ["--only", "concrete/constant/100/", "--out", folder]
    subprocess.run(command, cwd=Path(harness.__file__).parents[1], check=True)
    cases = pd.read_csv(folder / "results.csv")
    is_new = cases.model == "constant"
    assert cases.status[is_new].tolist() == ["ok"] * 3
    assert_holds(cases[~is_new], RELEASE / "bench/results.csv")
    assert_holds(pd.read_csv(folder / EXPERIMENT), RELEASE / "bench" / EXPERIMENT)
    assert "About 37% of the rows" in (folder / "report.html").read_text("utf-8")


def test_a_comparison_runs_again_in_its_folder(tmp_path):
    folder = shutil.copytree(RELEASE / "compare", tmp_path / "compare")
    data = TABLES["concrete"].load().take(slice(None, None, 7))
    table = tmp_path / "concrete.csv"
    pd.DataFrame(data.X, columns=data.columns).assign(target=data.y).to_csv(table, index=False)
    comparison = harness.compare(table, target="target", budget="3s", out=folder)
    run = Run.read(folder)
    assert {"linear", "gradient boosting"} <= set(run.measured.model)
    assert run.outdated == 0
    assert (folder / "report.html").read_text("utf-8") == comparison.html
