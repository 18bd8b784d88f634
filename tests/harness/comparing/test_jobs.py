"""Whole jobs, from a raw file to scored rows."""

import json
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import harness
from harness.cli import main
from harness.measure.workers import LocalWorkers
from harness.suites.verdicts import BOXES, answer_on, table_of, without_a_gain
from tests.browsing import visit

pytestmark = pytest.mark.usefixtures("few_contenders")

MODULE = """
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

class Broken(Ridge):
    def fit(self, X, y, sample_weight=None):
        raise RuntimeError("out of coffee")

kept = make_column_transformer(("passthrough", ["price"]))
pipeline = make_pipeline(kept, HistGradientBoostingRegressor(max_iter=30))
"""


def churn(rows, seed):
    random = np.random.RandomState(seed)
    plan, months = random.choice(["monthly", "yearly"], rows), random.randint(1, 60, rows)
    chance = expit(-3 + 1.5 * (plan == "monthly") - months / 20)
    return pd.DataFrame(
        {
            "Customer ID": [f"{number:05}" for number in random.permutation(rows)],
            "plan": plan,
            "months": months,
            "noise": random.normal(size=rows).round(2),
            "Left": np.where(random.rand(rows) < chance, "Yes", "No"),
        }
    )


def demand(days):
    random, dates = np.random.RandomState(0), pd.date_range("2021-01-04", periods=days)
    price = random.uniform(1, 3, days).round(2)
    units = 200 + np.arange(days) / 12 + 90 * (dates.day_of_week > 4) - 20 * price
    return pd.DataFrame({"Date": dates, "price": price, "Units": random.normal(units, 8).round()})


def test_churn_with_a_cost(tmp_path, monkeypatch, capsys, browser):
    monkeypatch.chdir(tmp_path)
    churn(3_000, 0).to_csv("old.csv", index=False, sep=";")
    (new := churn(2_000, 1)).drop(columns="Left").to_csv("new.csv", index=False)
    flags = ["--miss-cost", "20", "--positive", "yes", "--choose", "linear", "--interpretable"]
    assert (
        main(["compare", "old.csv", "--target", "left", *flags, "--save", "m", "--out", "o"]) == 0
    )
    summary = " ".join(capsys.readouterr().out.split())
    assert "falls with 'months'" in summary
    assert "is highest where 'plan' is 'monthly'" in summary
    assert "--keep 'Customer ID' --explain 3" in summary

    assert (
        main(["predict", "m", "new.csv", "--keep", "customer id", "--explain", "2", "--out", "s"])
        == 0
    )
    scored = pd.read_csv("s", dtype={"Customer ID": str})
    assert [*scored] == [
        "Customer ID",
        "prediction",
        "probability_No",
        "probability_Yes",
        "reason_1",
        "reason_2",
    ]
    assert scored["Customer ID"].equals(new["Customer ID"])
    assert ((scored.prediction == "Yes") == (scored.probability_Yes > 1 / 21)).all()
    assert (scored.prediction[new.Left == "Yes"] == "Yes").mean() > 0.6
    riskiest = scored.loc[scored.probability_Yes.idxmax(), ["reason_1", "reason_2"]].sort_values()
    assert riskiest.str.match(r"(months = \d|plan = monthly) raises the chance of Yes by").all()

    page = visit(browser, (tmp_path / "o/report.html").as_uri(), width=375)
    assert page.locator("dt").first.inner_text() == "What to use"
    assert page.locator(".chart svg").count() == page.locator(".chart").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert not page.get_by_role("cell", name="Customer ID").is_visible()
    page.emulate_media(media="print")
    assert page.get_by_text("an identifier, by its name").evaluate("cell => cell.checkVisibility()")


def test_a_dated_series_against_the_users_pipelines(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "shop_models.py").write_text(MODULE)
    table = demand(760).assign(size=[1, 3] * 380)
    table[:730].to_csv("old.csv", index=False, date_format="%d/%m/%Y")
    table[730:].drop(columns="size").to_csv("new.csv", index=False, date_format="%d/%m/%Y")
    flags = [
        "--against",
        "shop_models:pipeline",
        "--against",
        "shop_models:Broken",
        "--weight",
        "size",
    ]
    flags += ["--time", "Date", "--budget", "10min", "--save", "m", "--json"]
    assert main(["compare", "old.csv", "--target", "Units", *flags]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (
        found["warnings"][0] == "Could not measure shop_models:Broken: RuntimeError: out of coffee."
    )
    assert (found["advice"], found["challenge"]["own"]) == ("switch", "shop_models:pipeline")
    assert found["columns"]["size"] == {"kind": "dropped", "reason": "weighs the rows"}
    assert "sample_weight=data.weights" in found["code"]
    appraisal = found["appraisal"]
    assert appraisal["trend_last"] - appraisal["trend_first"] == pytest.approx(55, abs=8)
    assert appraisal["bias"] < 0 < appraisal["error"] < appraisal["guess_error"]

    assert (
        main(["predict", "m", "new.csv", "--interval", "90", "--keep", "Date", "--out", "s"]) == 0
    )
    scored = pd.read_csv("s")
    assert scored.Date[0] == "04/01/2023"
    assert ((scored.low < scored.prediction) & (scored.prediction < scored.high)).all()
    record = harness.load("m").predict(
        {"Date": "04/01/2023", "price": table.price[730]}, interval=90
    )
    assert record == pytest.approx(scored.iloc[0, 1:].to_dict())


def test_the_simulation_tells_a_true_gain_from_none(monkeypatch):
    monkeypatch.setattr("harness.suites.verdicts.default_seconds", lambda _: 600)
    monkeypatch.setattr("harness.comparing.plan.STRONG_SINGLES", ("splines", "kernel machine"))
    monkeypatch.setattr("harness.analyse.answer.STRONG_SINGLES", ("splines", "kernel machine"))
    with closing(LocalWorkers()) as worker:
        scenarios = (
            without_a_gain("linear_truth")[0]._replace(rows=100),
            BOXES._replace(rows=1_000),
        )
        idle, real = (answer_on(table_of(scenario, 0), worker).verdict for scenario in scenarios)
    assert idle != real == "helps"
