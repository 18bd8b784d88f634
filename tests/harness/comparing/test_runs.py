"""Whole comparisons, from the command line and from Python."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.linear_model import LogisticRegression

import harness
from harness.cli import main
from harness.models.contenders import CONTENDERS
from harness.models.recipes import recipe
from harness.models.trial import Setup, public_predictor
from harness.report.views.comparison import Comparison
from harness.results.reading import Run
from tests.browsing import visit
from tests.harness.tables import numbers

HOSTILE = "=1+1</script><img src=x>\x1b[2J'\"{{ 7*7 }}"


def finished_cases(folder):
    path = folder / "results.csv"
    return path.read_text("utf-8").splitlines()[1:] if path.exists() else []


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Started, interrupted, and run again to the end."""
    folder = tmp_path_factory.mktemp("run")
    frame = numbers(200).rename(columns={"a": HOSTILE})
    frame = frame.assign(kind=np.where(frame.b > 0, HOSTILE, "plain"), **{f"{HOSTILE}2": -frame.y})
    frame.drop(columns="b").to_csv(path := folder / "=my table.csv", index=False)
    before, out = path.read_bytes(), folder / "ensembles-results" / "my-table"
    command = [sys.executable, "-m", "harness", "compare", path.name, "--target", "Y", "--json"]
    command += ["--budget", "10min", "--max-size", "0.5MB", "--save", "models/best"]
    source = {"PYTHONPATH": str(Path(harness.__file__).parents[1])}
    place = {"cwd": folder, "env": os.environ | source, "text": True}
    first = subprocess.Popen(command, stderr=subprocess.PIPE, **place)
    while len(finished_cases(out)) < 3:
        assert first.poll() is None, first.stderr.read()
        time.sleep(0.02)
    workers = psutil.Process(first.pid).children(recursive=True)
    first.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
    stopped = first.communicate()[1]
    kept, survivors = finished_cases(out), psutil.wait_procs(workers, 10)[1]
    second = subprocess.run(command, capture_output=True, check=True, **place)
    assert path.read_bytes() == before
    return {
        "out": out,
        "frame": frame,
        "json": json.loads(second.stdout),
        "stopped": stopped,
        "kept": kept,
        "survivors": [each for each in survivors if each.status() != psutil.STATUS_ZOMBIE],
    }


@pytest.mark.skipif(sys.platform == "win32", reason="no way to send Ctrl-C to one process")
def test_ctrl_c_keeps_the_finished_cases_and_stops_the_worker(run):
    assert "Finished cases are kept" in run["stopped"]
    assert "Traceback" not in run["stopped"]
    assert run["survivors"] == []
    assert run["kept"][:3] == finished_cases(run["out"])[:3]


def test_the_json_holds_the_answer(run):
    found = run["json"]
    assert (found["rows"], found["task"], found["metric"]) == (200, "regression", "rmse")
    assert found["columns"][HOSTILE]["kind"] == "numeric"
    assert "leak" in found["columns"][f"{HOSTILE}2"]["reason"]
    assert found["warnings"][0].startswith("Likely leak")
    assert found["gain"]["low"] < found["gain"]["estimate"] < found["gain"]["high"]
    models = {model["name"]: model for model in found["models"]}
    assert {name: model["status"] for name, model in models.items()} == dict.fromkeys(
        CONTENDERS, "ok"
    )
    assert models["extra trees"]["breaks"] == ["--max-size"]
    assert models[found["recommended"]]["model_bytes"] <= 5e5
    assert models["gradient boosting"]["loss"] < 0.7 * models["linear"]["loss"]


def test_the_printed_code_builds_a_model(run, monkeypatch):
    monkeypatch.chdir(run["out"].parents[1])
    exec(run["json"]["code"], names := {})
    data = names["data"]
    assert np.corrcoef(names["model"].predict(data.frame), data.y)[0, 1] > 0.85
    assert tuple(names["model"].feature_names_in_) == data.columns
    assert "harness." not in run["json"]["code"].replace("harness.prepare", "")


def test_the_saved_model_is_the_recommended_one(run):
    predictor, frame = harness.load(run["out"].parents[1] / "models/best"), run["frame"]
    assert predictor.name == run["json"]["recommended"]
    assert np.corrcoef(predictor.predict(frame).prediction, frame.y)[0, 1] > 0.85


def test_the_users_words_stay_text(run, browser):
    summary = repr(Comparison(Run.read(run["out"])))
    assert summary.startswith("Likely leak")
    assert "\x1b" not in summary
    cells = [cell for row in csv.reader(finished_cases(run["out"])) for cell in row]
    assert not any(cell.startswith(("=", "+", "@")) for cell in cells)
    page = visit(browser, (run["out"] / "report.html").as_uri(), width=380)
    assert page.locator("img").count() == 0
    assert page.locator(".chart svg").count() == page.locator(".chart").count() >= 7
    assert "<img src=x>" in page.locator(".listing").first.inner_text()


@pytest.mark.usefixtures("few_contenders")
def test_a_frame_in_time_with_rare_positives_against_the_users_own_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = numbers(1_500).assign(
        day=pd.date_range("2020-01-01", periods=1_500), kind=[*"pq"] * 750
    )
    frame["y"] = np.where((frame.a.abs() > 2) & (frame.y > 3.5), "fraud", "normal")
    found = harness.compare(frame, "y", time="day", baseline=LogisticRegression(), budget=600)
    assert (found.verdict, found.diagnosis) == ("helps", "bias")
    precision = found.models.set_index("name").average_precision
    assert precision[found.recommended] > 0.7 > precision["your LogisticRegression"]
    summary = " ".join(repr(found).split())
    assert summary.startswith("Switch from your LogisticRegression to")
    assert "give that as --miss-cost" in summary
    assert all(text in found.html for text in ("Recall", "to 2024-02-08", "5 of 5 periods"))
    assert found._repr_html_().startswith('<iframe srcdoc="&lt;!doctype')
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", CONTENDERS)
@pytest.mark.parametrize("has_classes", [False, True])
def test_every_recipe_rebuilds_its_model(name, has_classes):
    frame = numbers(150).assign(kind=[*"pqr"] * 50, unit=np.arange(150) // 5)
    if has_classes:
        data = harness.prepare(frame.assign(y=frame.y > 1.5), "y", group="unit")
    else:
        data = harness.prepare(frame, "y")
    fitted = CONTENDERS[name].trial(Setup(data, 0, 1)).fit()
    exec(recipe(fitted), names := {"data": data})
    model = names["model"]
    rebuilt = model.fit(data.frame, data.y, **Setup(data, 0, 1).options_for(model))
    assert not re.search(r"harness|ensembles\.", recipe(fitted))
    np.testing.assert_allclose(
        public_predictor(rebuilt)(data.frame), public_predictor(fitted)(data.X), atol=1e-3
    )


def test_the_constants_recipe_from_one_fold_is_constant_on_all_rows():
    data = harness.prepare(numbers(), "y")
    fold = harness.prepare(numbers()[:320], "y")
    exec(recipe(CONTENDERS["constant"].trial(Setup(fold, 0, 1)).fit()), names := {"data": data})
    np.testing.assert_allclose(names["model"].fit(data.X, data.y).predict(data.X), data.y.mean())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "yy"], "Did you mean 'y'"),
        (["--target", "y", "--latency", "5"], "such as 1ms"),
        (["--target", "y", "--metric", "auc"], "rmse, mae"),
        (["--target", "y", "--baseline", "liner"], "Did you mean 'linear'"),
        (["--target", "y", "--out", "."], "would replace"),
        (["--target", "y", "--miss-cost", "0"], "must be a number above 0"),
        (["--target", "y", "--miss-cost", "nan"], "must be a number above 0"),
        (["--target", "y", "--miss-cost", "5"], "need two classes, and the target has numbers"),
        (["--target", "y", "--weight", "a"], "'a' is empty or negative in"),
        (["--target", "y", "--weight", "e"], "there is no column 'e'"),
        (["--target", "y", "--choose", "forest"], "there is no model 'forest'"),
        (["--target", "y", "--against", "lgbm"], "takes 'lightgbm', 'xgboost' and 'catboost'"),
        (["--target", "y", "--against", "nowhere:model"], "No module named 'nowhere'"),
        (["--target", "y", "--against", "sklearn.svm:SVC"], "must be a regressor"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("harness.measure.worker.Worker.start", lambda *_: None)
    numbers().to_csv("results.csv", index=False)
    assert main(["compare", "results.csv", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["results.csv"]
