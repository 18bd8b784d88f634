"""Decisions, intervals and weak spots, from predictions whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import confusion_matrix

from harness.appraisal import amounts, decisions
from harness.appraisal.effects import MOST_PROBED, probed_places
from harness.appraisal.held_out import HeldOut
from harness.appraisal.segments import worst_segments
from harness.data import Dataset
from harness.report.sentences.appraisal import direction

ROWS = 5_000


def held_out(y, predictions, **structure):
    rows = Dataset(np.zeros((len(y), 1)), y, ("x",), **structure)
    return HeldOut(rows, predictions, 0 * predictions, 4 - np.arange(len(y)) * 5 // len(y))


def chances(distort=lambda chance: chance, **structure):
    random = np.random.RandomState(0)
    chance = random.beta(0.5, 6, ROWS)
    return held_out(random.binomial(1, chance), distort(chance), classes=("no", "yes"), **structure)


def test_honest_chances_keep_the_threshold_that_the_cost_implies():
    assert decisions.decide(chances(), 9).threshold == 0.1
    assert decisions.decide(chances(), None).threshold == 0.5


def test_inflated_chances_get_a_threshold_that_was_tuned():
    assert decisions.decide(chances(np.sqrt), 9).threshold == pytest.approx(0.1**0.5, abs=0.06)


def test_the_confusion_table_is_scikit_learns():
    held = chances(weights=np.random.RandomState(1).uniform(0.5, 1.5, ROWS))
    found = decisions.confusion(held, decision := decisions.decide(held, 9))
    expected = confusion_matrix(held.rows.y, decision.flags, sample_weight=held.weights)
    assert_allclose(
        [found[it] for it in ("cleared", "false_alarms", "missed", "found")], expected.ravel()
    )


def test_tenths_are_those_of_the_sorted_rows_and_ties_give_no_lift():
    held = chances()
    by_chance = held.rows.y[np.argsort(-held.predictions)].reshape(10, -1)
    assert_allclose(
        pd.DataFrame(decisions.tenths(held)).observed, by_chance.mean(axis=1), atol=1e-9
    )
    tied = held_out(np.sort(held.rows.y), np.full(ROWS, 0.1), classes=("no", "yes"))
    assert_allclose(pd.DataFrame(decisions.tenths(tied)).observed, held.rows.y.mean())


def test_intervals_hold_small_and_large_predictions_alike():
    random = np.random.RandomState(0)
    predictions, later = random.uniform(1, 100, (2, ROWS))
    held = held_out(predictions * random.lognormal(0, 0.3, ROWS), predictions)
    low, high = amounts.bands(held).quantiles(later, [0.05, 0.95]).T
    truth = later * random.lognormal(0, 0.3, ROWS)
    is_held = pd.Series((low <= truth) & (truth <= high))
    assert_allclose(is_held.groupby(later // 34).mean(), 0.9, atol=0.035)
    assert low.min() >= 0


def test_in_time_coverage_is_measured_with_earlier_errors_alone():
    noise = np.random.RandomState(0).normal(size=ROWS) * np.repeat([1, 1, 1, 1, 4], ROWS // 5)
    folds = amounts.coverage(held_out(noise, np.zeros(ROWS), in_time_order=True))
    assert [fold["fold"] for fold in folds] == [0, 1, 2, 3]
    assert_allclose([fold["held"] for fold in folds], [0.32, 0.9, 0.9, 0.9], atol=0.04)


def test_a_trend_is_told_from_seasons():
    days = np.arange(1_460)
    seasons = 10 * np.cos(days * 2 * np.pi / 365)
    trends = [
        amounts.trend(held_out(y, y, in_time_order=True).rows)
        for y in (seasons, seasons + days / 30)
    ]
    assert trends[0] == {}
    assert trends[1]["trend_last"] - trends[1]["trend_first"] == pytest.approx(44, abs=3)


def test_a_weak_spot_is_found_and_noise_makes_none():
    random = np.random.RandomState(0)
    X = np.column_stack([random.randint(3, size=ROWS), random.normal(size=(ROWS, 30))])
    X[:300, 1] = np.nan
    rows = Dataset(X, np.zeros(ROWS), tuple(map(str, range(31))), (0,), levels=(("a", "b", "c"),))
    errors = random.exponential(size=ROWS)
    rows = HeldOut(rows, errors, errors, errors)
    assert worst_segments(rows, errors, np.arange(31)) == []
    found = worst_segments(
        rows, errors * (1 + (X[:, 0] == 1) + 2 * np.isnan(X[:, 1])), np.arange(31)
    )
    assert [(it["column"], it["values"]) for it in found] == [("1", "missing"), ("0", "'b'")]


def test_a_wide_table_is_probed_where_it_matters():
    X = np.random.RandomState(0).normal(size=(600, 300))
    places = probed_places(Dataset(X, np.abs(X[:, 277]), tuple(map(str, range(300)))))
    assert (len(places), 277 in places) == (MOST_PROBED, True)


@pytest.mark.parametrize(
    ("means", "words"),
    [
        ([1, 2, 1.9, 5], "rises with 'x'"),
        ([5, 4, 4, 1], "falls with 'x'"),
        ([1, 5, 3, 1], "is highest where 'x' is about 200"),
        ([5, 2, 1, 4], "is lowest where 'x' is about 300"),
    ],
)
def test_a_curves_direction_in_words(means, words):
    assert direction({"column": "x", "values": [100, 200, 300, 400], "means": means}) == words
