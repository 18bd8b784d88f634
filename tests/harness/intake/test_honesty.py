"""Nothing about a test row reaches the model that is tested on it."""

import functools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import ensembles
from harness import prepare
from harness.data.folds import outer_folds, outer_split
from harness.models.contenders import CONTENDERS
from harness.models.trial import Setup
from harness.results.layout import AUTOENSEMBLE, MEMBERS
from tests.harness.tables import dropped, numbers

BASE = numbers()
ROWS = len(BASE)
NOISE = np.random.RandomState(2).normal(size=ROWS)
CLASSES = BASE.assign(y=np.where(BASE.y + NOISE > 2, "left", "stayed"))
LEFT = CLASSES.y == "left"
GROUP = np.arange(ROWS) % 23


@pytest.mark.parametrize(
    ("frame", "leaks"),
    [
        (BASE.assign(x=np.exp(BASE.y)), {"x"}),
        (BASE.assign(x=BASE.y - BASE.c + BASE.d), {"x", "c", "d"}),
        (BASE.assign(x=(BASE.y - BASE.c).round(2).mask(GROUP == 0)), {"x", "c"}),
        (BASE.assign(x=BASE.y + 0.2 * NOISE), set()),
        (BASE.assign(y=BASE.a + BASE.b + 0.1 * NOISE), set()),
        (BASE.assign(y=3 * BASE.a + 0.5 * BASE.b), set()),
        (CLASSES.assign(x=np.where(LEFT, "closed", np.where(NOISE > 0, "new", "old"))), {"x"}),
        (CLASSES.assign(x=np.where(LEFT, abs(NOISE), 0)), {"x"}),
        (CLASSES.assign(x=np.where(LEFT, NOISE, np.nan)), {"x"}),
        (CLASSES.assign(x=LEFT ^ (np.arange(ROWS) % 20 == 0)), set()),
        (CLASSES.assign(x=4 * LEFT + BASE.c), set()),
        (pd.concat([CLASSES] * 60), set()),
    ],
)
def test_a_leak_is_left_out_and_a_strong_column_is_not(frame, leaks):
    data = prepare(frame, "y")
    assert dropped(data) == leaks
    assert all(repr(name) in " ".join(data.leaks) for name in leaks)


def test_a_kept_leak_is_still_named():
    data = prepare(BASE.assign(x=-BASE.y), "y", keep=["x"])
    assert "x" in data.columns
    assert "'x' gives the target away" in data.leaks[0]


def test_folds_test_every_row_once_and_share_out_a_rare_class():
    data = prepare(BASE.assign(y=np.arange(ROWS) % 40 == 0), "y")
    folds = outer_folds(data)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(ROWS))
    assert [data.y[fold.test].sum() for fold in folds] == [2] * 5
    small, large = (outer_split(data, size, ROWS, 1).train for size in (50, 200))
    assert set(small) < set(large)


def test_copies_stay_together_even_under_different_identifiers():
    data = prepare(pd.concat([BASE, BASE]).assign(id=range(2 * ROWS)), "y")
    assert data.rows == 2 * ROWS
    assert "Repeated rows: 400" in data.warnings[0]
    assert not any(set(data.y[train]) & set(data.y[test]) for train, test in outer_folds(data))


def test_repeats_among_few_values_are_natural():
    assert prepare((BASE > 0.5).assign(y=BASE.y), "y").units is None


def test_time_gives_later_tests_the_latest_training_rows_and_no_timestamp():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.argsort(NOISE) // 3, "D")
    assert any(
        "--time" in note for note in prepare(BASE.assign(day=days.sort_values()), "y").warnings
    )
    data = prepare(BASE.assign(day=days), "y", time="day")
    assert data.columns[4:] == ("day (day of month)", "day (weekday)")
    for fold in range(5):
        train, test = outer_split(data, 50, ROWS, fold)
        assert data.units[train].max() < data.units[test].min()
        assert train[-1] + 1 == test[0]


@pytest.mark.parametrize("rule", ["group", "time"])
@pytest.mark.parametrize(
    "model", ["pruned tree", "readable tree", "AdaBoost", "even blend", "stacking"]
)
def test_inner_splits_keep_the_rule(monkeypatch, rule, model):
    """Each fit sees whole groups, or all rows up to some time, and validates on no random share."""
    data, fits = prepare(BASE.assign(unit=GROUP), "y", **{rule: "unit"}), []
    unit_of = dict(zip(data.y, data.units, strict=True))

    def spy_on(kind):
        @functools.wraps(kind.fit)
        def fit(self, X, y, *others, fit=kind.fit, **options):
            if len(y) < ROWS:
                fits.append([unit_of[value] for value in y])
            if getattr(self, "n_iter_no_change", None):  # It splits for itself, by the rule.
                fits.append(options[f"{rule}s"].tolist())
            return fit(self, X, y, *others, **options)

        monkeypatch.setattr(kind, "fit", fit)

    if model == "AdaBoost":
        spy_on(ensembles.AdaBoostRegressor)
    else:
        for kind in (Ridge, ensembles.DecisionTreeRegressor, ensembles.GradientBoostingRegressor):
            spy_on(kind)
    CONTENDERS[model].trial(Setup(data, 0, 1)).fit()
    assert fits
    for units in fits:
        whole = np.isin(data.units, units) if rule == "group" else data.units <= max(units)
        assert len(units) == whole.sum()


@pytest.mark.parametrize("rule", ["group", "time"])
@pytest.mark.parametrize("model", [*MEMBERS, AUTOENSEMBLE])
def test_a_model_that_splits_for_itself_is_told_the_rule(rule, model):
    data = prepare(BASE.assign(unit=GROUP), "y", **{rule: "unit"})
    [(name, given)] = CONTENDERS[model].trial(Setup(data, 0, 1)).fit.keywords.items()
    assert (name, given.tolist()) == (f"{rule}s", data.units.tolist())


def test_boosting_stops_alike_whatever_the_targets_unit():
    def rounds(scale):
        data = prepare(BASE.assign(y=BASE.y * scale), "y")
        return CONTENDERS["gradient boosting"].trial(Setup(data, 0, 1)).fit().n_estimators_

    assert rounds(1) == rounds(2**-12)


def test_last_years_value_is_kept_and_pointed_out():
    sales = np.exp(2 * BASE.a)
    frame = BASE.drop(columns="a").assign(last_year=sales, y=sales * (1 + 0.02 * NOISE))
    status = CLASSES.assign(last_year=LEFT ^ (np.arange(ROWS) == 7))
    for data in (prepare(frame, "y"), prepare(status, "y")):
        assert dropped(data) == set()
        assert "'last_year' nearly gives the target away. It is kept" in data.leaks[0]


def test_near_copies_stay_together():
    coins = BASE.assign(y=NOISE > 0)
    data = prepare(pd.concat([coins.assign(batch="A"), coins.assign(batch="B")]), "y")
    assert "Repeated rows: 400" in data.warnings[0]
    for train, test in outer_folds(data):
        assert not set(data.X[train, 0]) & set(data.X[test, 0])
