"""The verdict and the plan, from made-up cases on a made-up clock."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference
from tqdm import tqdm

from harness import InputError
from harness.analyse.answer import Answer
from harness.comparing import budget
from harness.comparing.plan import ESSENTIAL, OPTIONAL, Plan
from harness.comparing.quantities import BYTES, SECONDS, quantity
from harness.data import Dataset
from harness.measure.fold import Fold
from harness.models.metrics import BY_TASK, loss_and_influence
from harness.report.sentences import comparison as sentences
from harness.results.layout import COLUMNS
from harness.results.study import EXTRA_COLUMNS, PlanOutcome, Question, TableDescription
from harness.suites.experiments.verdicts import SCENARIOS, verdict_on
from tests.harness.made_up import case

LATENCIES = {"linear": 5, "pruned tree": 9, "forest": 900, "boosting": 90, "bagged linear": 50}


def answer(losses, **question):
    random = np.random.RandomState(0)
    cases = [
        case(model=model, repeat=fold, loss=loss * random.lognormal(0, 0.01))
        | {"latency_p99_us": LATENCIES[model], "is_ensemble": LATENCIES[model] > 10}
        for model, loss in zip(LATENCIES, losses, strict=False)
        for fold in range(5)
    ]
    return Answer(pd.DataFrame(cases), Question("rmse", **question), PlanOutcome(100, 5))


@pytest.mark.parametrize(
    ("losses", "question", "expected"),
    [
        ((1, 2, 0.5, 0.7), {}, ("helps", "forest", 0.5)),
        ((1, 2, 0.995, 1.1), {}, ("no_clear_gain", "linear", 0)),
        ((1, 2, 1.5, 1.3), {}, ("hurts", "linear", -0.3)),
        ((1, 2, 0.5, 0.7), {"latency_us": 100}, ("helps", "boosting", 0.3)),
        ((1, 2, 0.5, 0.7), {"latency_us": 20}, ("ruled_out", "linear", 0.5)),
        ((1, 0.8, 0.5, 0.7), {"interpretable": True}, ("ruled_out", "linear", 0.5)),
        ((1, 2, 0.5, 0.7), {"baseline": "pruned tree"}, ("helps", "forest", 0.75)),
        ((1, 2, 1.2, 1.3), {"baseline": "pruned tree"}, ("helps", "linear", 0.4)),
        ((1, 2, 0.5, 0.7), {"baseline": "forest"}, ("hurts", "forest", -0.4)),
        ((0, 2, 0, 0.7), {}, ("no_clear_gain", "linear", 0)),
    ],
)
def test_verdicts(losses, question, expected):
    found = answer(losses, **question)
    assert (found.verdict, found.recommended) == expected[:2]
    assert found.gain.estimate == pytest.approx(expected[2], abs=0.03)


@pytest.mark.parametrize(
    ("forest", "bagged", "diagnosis"),
    [(0.5, 1, "bias"), (0.5, 0.75, "both"), (0.5, 0.55, "variance"), (1, 1, "neither")],
)
def test_the_diagnosis_is_what_bagging_closes_of_the_gap(forest, bagged, diagnosis):
    assert answer((1, 2, forest, 1.1, bagged)).diagnosis == diagnosis


def test_one_perfect_fold_does_not_make_a_model_the_best():
    cases = answer((1, 2, 0.5, 0.7)).cases
    cases.loc[(cases.model == "pruned tree") & (cases["repeat"] == 0), "loss"] = 0
    found = Answer(cases, Question("rmse"), PlanOutcome(100, 5))
    assert found.baseline == "linear"
    assert found.models.loss["pruned tree"] == pytest.approx(1.6, rel=0.02)


def test_the_simulation_tells_a_curved_truth_from_a_straight_one():
    assert verdict_on(SCENARIOS[0], seed=0) != "helps"
    assert verdict_on(SCENARIOS[-1]._replace(rows=600), seed=0) == "helps"


def test_metrics_agree_with_scikit_learn():
    random = np.random.RandomState(0)
    chance = random.uniform(size=200)
    y, table = random.binomial(1, chance), np.column_stack([1 - chance, chance])
    assert {name: loss(y, table) for name, loss in BY_TASK["binary"].items()} == pytest.approx(
        {
            "brier": reference.brier_score_loss(y, chance),
            "log_loss": reference.log_loss(y, chance),
            "accuracy": 1 - reference.accuracy_score(y, chance > 0.5),
            "auc": 1 - reference.roc_auc_score(y, chance),
            "average_precision": 1 - reference.average_precision_score(y, chance),
        }
    )
    errors = abs(y - chance)
    _, pulls = loss_and_influence(BY_TASK["regression"]["mae"], y, chance)
    np.testing.assert_allclose(pulls, errors.reshape(10, -1).mean(axis=1) / errors.mean() - 1)


def test_quantities_need_a_unit():
    assert quantity("250 µs", SECONDS, "--latency", "1ms") == pytest.approx(250e-6)
    assert quantity("1.5MB", BYTES, "--max-size", "10MB") == 1.5e6
    for text in ("50", "0ms", "-1ms", "soon"):
        with pytest.raises(InputError, match="--latency takes"):
            quantity(text, SECONDS, "--latency", "1ms")


def planned(monkeypatch, rows, seconds, workers=1):
    """A fit takes 10 µs a row for the essential models and 100 µs for the others."""
    clock = SimpleNamespace(now=0.0)

    def run_and_store(jobs, *_):
        busy_until = [clock.now] * workers
        for job in jobs:
            row = run(job)
            busy_until[np.argmin(busy_until)] += row["case_seconds"]
            yield job, [row]
        clock.now = max(busy_until)

    def run(job):
        cost = job.n_train * (1e-5 if job.model.name in ESSENTIAL else 1e-4)
        measured = {"fit_seconds": cost, "case_seconds": cost + 0.01}
        loss = 0.5 if job.model.family == "boosting" else 1
        return case(loss=loss) | job.describe() | measured | {"identity": repr(job)}

    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(budget, "run_and_store", run_and_store)
    monkeypatch.setattr(budget, "identity_of", lambda job, _: repr(job))
    columns = [*COLUMNS, *EXTRA_COLUMNS]
    store = SimpleNamespace(
        cases=pd.DataFrame(columns=columns),
        columns=columns,
        add=lambda *_: None,
        info=SimpleNamespace(fingerprint=""),
    )
    spending = budget.Budget(
        lambda model, size, fold: Fold("made up", None, model, size, 100, fold, 1, metric="rmse"),
        store,
        SimpleNamespace(count=workers),
        seconds,
        tqdm(total=seconds, disable=True, bar_format=""),
    )
    data = Dataset(np.zeros((rows, 1)), np.zeros(rows), tuple("abcdefghij"))
    question = Question("rmse", budget_seconds=seconds)
    outcome = Plan(data, spending, None).carry_out(question)
    assert clock.now <= 1.2 * seconds
    return Answer(spending.cases, question, outcome)


def table_of(rows):
    blank = TableDescription(**dict.fromkeys(TableDescription._fields))
    return blank._replace(rows=rows, most_train=rows * 4 // 5, most_folds=5)


def test_with_time_to_spare_nothing_is_cut(monkeypatch):
    found = planned(monkeypatch, 1_000, 60)
    assert set(found.models.index) == {*ESSENTIAL, *OPTIONAL}
    assert found.curve.contests.n_train.tolist() == [100, 200, 400, 800]
    assert (found.probe.n_train, sentences.cuts(found, table_of(1_000))) == (800, [])


def test_contenders_are_cut_before_rows(monkeypatch):
    found = planned(monkeypatch, 300_000, 60)
    assert (found.outcome.n_train, set(found.models.index)) == (240_000, set(ESSENTIAL))
    assert "pruned tree, random forest" in sentences.cuts(found, table_of(300_000))[0]
    assert found.diagnosis == "bias"


def test_more_workers_fit_more_contenders_into_the_budget(monkeypatch):
    found = planned(monkeypatch, 300_000, 60, workers=5)
    assert (found.outcome.n_train, found.outcome.folds) == (240_000, 5)
    assert set(found.models.index) > set(ESSENTIAL)


def test_a_verdict_from_a_subsample_says_so_first(monkeypatch):
    found = planned(monkeypatch, 300_000, 10)
    headline = sentences.headline(found, table_of(300_000))
    assert headline.startswith("On a subsample of 30,000 of the 300,000 rows")
