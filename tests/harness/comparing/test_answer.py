"""The verdict and the plan, from made-up cases on a made-up clock."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from tqdm import tqdm

from harness import InputError
from harness.analyse.answer import Answer
from harness.comparing import budget
from harness.comparing.plan import ALWAYS, Plan, default_seconds
from harness.comparing.quantities import BYTES, SECONDS, quantity
from harness.data import Dataset
from harness.measure.fold import Fold
from harness.models.contenders import CONTENDERS
from harness.report.sentences import advice
from harness.report.sentences import comparison as sentences
from harness.results.layout import COLUMNS, MEMBERS
from harness.results.study import (
    EXTRA_COLUMNS,
    OWN,
    STRONG_SINGLES,
    PlanOutcome,
    Question,
    TableDescription,
)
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


def contest(losses, cut=(), rows=(5_000, 5_000), noise=0.002, **question):
    """`mine` is the user's own model, and `rows` are those trained on and those available."""
    random, size = np.random.RandomState(0), {"n_train": rows[0], "n_rows": rows[1] * 5 // 4}
    models = CONTENDERS | {"mine": replace(CONTENDERS["AutoBoost"], family=OWN)}

    def described(name):
        return size | {
            "model": name,
            "family": models[name].family,
            "is_ensemble": models[name].is_ensemble,
        }

    cases = [
        case(repeat=fold, loss=loss * random.lognormal(0, noise))
        | described(name)
        | {"block_influence": "0 " * 10}
        for name, loss in losses.items()
        for fold in range(5)
    ]
    cases += [case() | described(name) | {"status": "skipped"} for name in cut]
    return Answer(
        pd.DataFrame(cases), Question("rmse", **question), PlanOutcome(rows[0], 5), rows[1]
    )


@pytest.mark.parametrize(
    ("loss", "setting", "conclusion", "recommended"),
    [
        (1, {}, "about_equal", "linear"),
        (1, {"noise": 0.1}, "too_little_evidence", "linear"),
        (0.5, {"cut": ["AutoEnsemble", "stacking"]}, "helps", "AutoBoost"),
        (0.5, {"cut": ["kernel machine"]}, "too_little_evidence", "AutoBoost"),
        (0.5, {"cut": ["kernel machine"], "baseline": "linear"}, "helps", "AutoBoost"),
        (1.5, {"cut": ["kernel machine", "stacking"]}, "hurts", "linear"),
        (1.5, {"cut": ["AutoEnsemble"]}, "too_little_evidence", "linear"),
        (1, {"cut": ["AutoEnsemble"]}, "too_little_evidence", "linear"),
        (0.5, {"rows": (440, 3_520)}, "too_little_evidence", "AutoBoost"),
        (0.5, {"rows": (2_500, 40_000)}, "helps", "AutoBoost"),
        (1, {"rows": (2_500, 40_000)}, "about_equal", "AutoBoost"),
    ],
)
def test_a_conclusion_is_withheld_if_a_cut_could_overturn_it(
    loss, setting, conclusion, recommended
):
    found = contest({"linear": 1, "AutoBoost": loss}, **setting)
    assert (found.conclusion, found.recommended) == (conclusion, recommended)
    assert found.verdict == (conclusion if conclusion in ("helps", "hurts") else "no_clear_gain")


@pytest.mark.parametrize(
    ("losses", "setting", "opening"),
    [
        ((1.5, 0.8), {}, "Switch from mine to AutoBoost, which has 20% less error"),
        ((0.8, 0.799), {}, "Switch from mine to linear"),
        ((1.5, 1.2), {}, "Keep your model, mine. The best of ours, AutoBoost, has 20% more"),
        ((0.995, 1.2), {"noise": 0.05, "baseline": "mine"}, "Keep your model, mine."),
        ((1.5, 0.8), {"rows": (2_500, 40_000)}, "Keep your model, mine, for now."),
        ((1.5, 0.8), {"rows": (10_000, 40_000)}, "On a sample of 10,000 rows, switch from mine"),
    ],
)
def test_the_users_model_is_replaced_only_on_clear_evidence(losses, setting, opening):
    found = contest(
        dict(zip(("linear", "AutoBoost", "mine"), (*losses, 1), strict=True)), **setting
    )
    assert advice.what_to_use(found).startswith(opening)
    assert (found.recommended == "mine") == opening.startswith("Keep") == (found.advice == "keep")


def test_no_diagnosis_rests_on_fewer_rows_than_the_verdict():
    found = answer((1, 2, 0.5, 1.1, 0.55))
    few = found.cases[found.cases.model.str.endswith("linear")].assign(n_train=35)
    cases = pd.concat([found.cases[found.cases.model != "bagged linear"], few], ignore_index=True)
    assert (found.diagnosis, replace(found, cases=cases).diagnosis) == ("variance", None)
    assert replace(found, most_train=800).diagnosis is None


def test_the_default_budget_follows_the_rows():
    assert [*map(default_seconds, (30, 1_000, 2_000, 10**6))] == [20, 20, 40, 60]


def test_quantities_need_a_unit():
    assert quantity("250 µs", SECONDS, "--latency", "1ms") == pytest.approx(250e-6)
    assert quantity("1.5MB", BYTES, "--max-size", "10MB") == 1.5e6
    for text in ("50", "0ms", "-1ms", "soon"):
        with pytest.raises(InputError, match="--latency takes"):
            quantity(text, SECONDS, "--latency", "1ms")


def planned(monkeypatch, rows, seconds, workers=1, surprise=1, **asked):
    """A fit takes 10 µs a row for the cheap models and 100 µs for the others.

    The kernel machine takes `surprise` times as long above 4,000 rows.
    """
    clock = SimpleNamespace(now=0.0)

    def run_and_store(jobs, *_):
        busy_until = [clock.now] * workers
        for job in jobs:
            row = run(job)
            busy_until[np.argmin(busy_until)] += row["case_seconds"]
            yield job, [row]
        clock.now = max(busy_until)

    def run(job):
        cost = job.n_train * (1e-5 if job.model.name in ALWAYS else 1e-4)
        cost *= surprise if job.model.name == "kernel machine" and job.n_train > 4_000 else 1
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
        lambda model, size, fold: Fold("made up", None, model, size, 100, fold, 1, metric=None),
        store,
        SimpleNamespace(count=workers),
        seconds,
        tqdm(total=seconds, disable=True, bar_format=""),
    )
    data = Dataset(np.zeros((rows, 1)), np.zeros(rows), tuple("abcdefghij"))
    plan = Plan(data, spending, Question("rmse", budget_seconds=seconds, **asked), CONTENDERS)
    found = plan.follow_up(plan.carry_out())
    assert clock.now <= seconds
    return found


def table_of(rows):
    blank = TableDescription(**dict.fromkeys(TableDescription._fields))
    return blank._replace(rows=rows, most_train=rows * 4 // 5, most_folds=5)


def test_with_time_to_spare_every_model_of_the_benchmarks_runs(monkeypatch):
    found = planned(monkeypatch, 1_000, 60)
    assert set(found.models.index) == set(CONTENDERS)
    assert found.curve.contests.n_train.tolist() == [100, 200, 400, 800]
    assert (found.diagnosis, sentences.cuts(found, table_of(1_000))) == ("bias", [])


@pytest.mark.parametrize("seconds", [8, 15, 25, 40, 60, 90])
@pytest.mark.parametrize("asked", [{}, {"baseline": "linear"}], ids=str)
def test_what_matters_least_is_cut_first(monkeypatch, seconds, asked):
    found = planned(monkeypatch, 20_000, seconds, **asked)
    finished = set(found.models.index)
    redundant = finished - {*ALWAYS, *MEMBERS, "AutoEnsemble"}
    assert finished >= set(STRONG_SINGLES) or not redundant
    assert not found.is_small_sample
    assert not found.is_sample or finished <= {*ALWAYS, *MEMBERS}


def test_the_budget_that_is_named_leaves_nothing_strong_out(monkeypatch):
    short = planned(monkeypatch, 20_000, 20)
    assert short.is_sample
    found = planned(monkeypatch, 20_000, short.outcome.verdict_seconds)
    assert (found.is_sample, found.lacks_strong_models, found.outcome.folds) == (False, False, 5)


def test_a_size_is_given_up_when_a_model_proves_slower_than_its_samples(monkeypatch):
    assert not planned(monkeypatch, 20_000, 60).is_sample
    assert planned(monkeypatch, 20_000, 60, surprise=12).is_sample


def test_more_workers_fit_more_rows_into_the_budget(monkeypatch):
    alone, several = (planned(monkeypatch, 100_000, 60, workers) for workers in (1, 5))
    assert several.outcome.n_train > alone.outcome.n_train
    assert several.outcome.folds == 5


def test_a_verdict_from_a_sample_says_so_first(monkeypatch):
    found = planned(monkeypatch, 300_000, 60)
    assert sentences.headline(found).startswith(f"On a sample of {found.outcome.n_train:,} rows")
