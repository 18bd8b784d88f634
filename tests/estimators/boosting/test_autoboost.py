"""What AutoBoost promises beyond the contract of every estimator."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss

from ensembles import AutoBoostClassifier, AutoBoostRegressor, GradientBoostingRegressor
from ensembles.learn.boosting.histogram_grower import HistogramGrower
from ensembles.machine import threads
from tests.samples import numbers


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


@pytest.mark.parametrize("rows", [300, 3_000, 11_000])
def test_it_beats_plain_boosting_with_the_same_bits_on_any_threads(rows, monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)
    X, y = numbers(rows + 2_000)
    train, test = (X[:rows], y[:rows]), (X[rows:], y[rows:])
    one, many = (AutoBoostRegressor(random_state=0, n_jobs=jobs).fit(*train) for jobs in (1, 4))
    assert rmse(one, *test) < 0.9 * rmse(GradientBoostingRegressor().fit(*train), *test)
    assert_array_equal(one.predict(X), many.predict(X))


@pytest.mark.parametrize("rows", [50, 200, 2_000])
@pytest.mark.parametrize("classes", [0, 2, 5])
def test_pure_noise_costs_at_most_two_percent(rows, classes):
    ratios = []
    for seed in range(4):
        generator = np.random.default_rng(seed)
        X = generator.normal(size=(rows + 3_000, 10))
        y = generator.integers(0, classes, len(X)) if classes else generator.normal(size=len(X))
        kind = AutoBoostClassifier if classes else AutoBoostRegressor
        model = kind(random_state=seed).fit(X[:rows], y[:rows])
        if classes:
            shares = np.tile(np.bincount(y[:rows]) / rows, (3_000, 1))
            ratios.append(
                log_loss(y[rows:], model.predict_proba(X[rows:])) / log_loss(y[rows:], shares)
            )
        else:
            ratios.append(
                rmse(model, X[rows:], y[rows:])
                / np.sqrt(np.mean((y[rows:] - y[:rows].mean()) ** 2))
            )
    assert max(ratios) < 1.02


def test_twenty_rows_with_a_class_of_one():
    X = np.arange(20.0)[:, None]
    model = AutoBoostClassifier(random_state=0).fit(X, [0] * 10 + [1] * 9 + [2])
    assert model.predict([[2], [14]]).tolist() == [0, 1]
    assert (model.predict_proba(X) > 0).all()


def test_one_column_is_found_among_ten_thousand():
    X = np.random.default_rng(0).normal(size=(200, 10_000))
    model = AutoBoostClassifier(random_state=0).fit(X[:100], X[:100, 77] > 0)
    assert model.feature_importances_.argmax() == 77
    assert model.score(X[100:], X[100:, 77] > 0) > 0.85


def test_probabilities_are_calibrated():
    X, signal = numbers(22_000)
    y = np.random.default_rng(1).random(len(X)) < expit(signal)
    stated = (
        AutoBoostClassifier(random_state=0).fit(X[:2_000], y[:2_000]).predict_proba(X[2_000:])[:, 1]
    )
    fifths = pd.DataFrame({"stated": stated, "seen": y[2_000:]}).groupby(stated // 0.2).mean()
    assert_allclose(fifths.seen, fifths.stated, atol=0.05)


def test_groups_stop_it_learning_their_identities():
    generator = np.random.default_rng(0)
    groups = np.arange(60).repeat(10)
    X, y = generator.normal(size=(60, 5))[groups], generator.normal(size=60)[groups]
    X += generator.normal(scale=0.1, size=X.shape)  # closer copies would be found unasked
    naive, told = (
        AutoBoostRegressor(random_state=0).fit(X, y, groups=it) for it in (None, groups.astype(str))
    )
    assert naive.validation_score_ < 0.2 * y.var() < 0.8 * y.var() < told.validation_score_


def test_times_score_the_end_and_learn_it_too():
    generator = np.random.default_rng(0)
    days = generator.permutation(1_000)
    X = np.column_stack([days, generator.normal(size=1_000)])
    y = 3 * X[:, 1] + 2 * (days >= 900)
    model = AutoBoostRegressor(random_state=0).fit(X, y, times=np.datetime64("2020-01-01") + days)
    assert model.validation_score_ == pytest.approx(2, abs=0.3)
    assert model.predict([[950, 0], [850, 0]]) == pytest.approx([2, 0], abs=0.4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"groups": [1] * 20}, "nothing to hold out"),
        ({"times": [1] * 20}, "nothing to hold out"),
        ({"groups": [1, 2]}, "groups has shape"),
        ({"groups": [None, "a"] * 10}, "groups has a missing"),
        ({"times": pd.to_datetime([None, "2020"] * 10)}, "times has a missing"),
        ({"times": ["2 May", "10 June"] * 10}, "times holds text"),
    ],
)
def test_bad_groups_and_times_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        AutoBoostRegressor().fit(*numbers(20), **given)


def test_a_time_limit_returns_the_best_model_so_far(monkeypatch):
    """The clock here ticks once for each round of each fold."""
    ticks, grow = [0], HistogramGrower.grow

    def ticking(grower, seeds):
        batch = grow(grower, seeds)
        ticks[0] += len(batch.losses)
        return batch

    monkeypatch.setattr(HistogramGrower, "grow", ticking)
    monkeypatch.setattr("time.perf_counter", lambda: ticks[0])
    X, y = numbers(1_000)
    model = AutoBoostRegressor(time_limit=200, random_state=0, n_jobs=1).fit(X, y)
    assert 160 <= ticks[0] <= 200
    assert model.score(*numbers(seed=1)) > 0.8


def test_constraints_hold_for_every_row():
    X, y = numbers(600)
    model = AutoBoostRegressor(monotonic_cst=[1, -1, 0, 0], interaction_cst="no_interactions")
    model.fit(X, y)
    grid = np.array(
        [[*pair, 0.5, 0] for pair in itertools.product(np.linspace(-3, 3, 30), repeat=2)]
    )
    surface = model.predict(grid).reshape(30, 30)
    assert np.diff(surface, axis=0).min() >= 0 >= np.diff(surface, axis=1).max()
    assert_allclose(np.diff(np.diff(surface, axis=0), axis=1), 0, atol=1e-12)


def squared(y, scores):
    return scores - y, np.ones(len(y)), (scores - y) ** 2 / 2


@pytest.mark.parametrize(
    ("loss", "centre"),
    [
        ("absolute_error", 0.69),
        ("quantile", 2.3),
        ("huber", 0.87),
        ("poisson", 1),
        ("gamma", 1),
        (squared, 1),
    ],
)
def test_each_loss_finds_its_own_centre(loss, centre):
    generator = np.random.default_rng(0)
    X = generator.integers(1, 4, (2_000, 1))
    model = AutoBoostRegressor(loss=loss, random_state=0).fit(
        X, X[:, 0] * generator.exponential(size=2_000)
    )
    assert model.predict([[1], [3]]) == pytest.approx([centre, 3 * centre], rel=0.17)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_a_wild_target_does_not_move_a_robust_loss(loss):
    X, y = numbers(400)
    model = AutoBoostRegressor(loss=loss, random_state=0).fit(X, y + 1e4 * (np.arange(400) == 0))
    assert model.score(*numbers(seed=1)) > 0.85


def test_one_heavy_row_does_not_judge_alone():
    model = AutoBoostRegressor(random_state=0).fit(*numbers(400), [1e4] + [1] * 399)
    assert model.score(*numbers(seed=1)) > 0.75


def test_poisson_takes_rates_of_any_scale():
    X, y = numbers(400)
    rates = 1e-6 * np.exp(y / 4)
    assert AutoBoostRegressor(loss="poisson", random_state=0).fit(X, rates).score(X, rates) > 0.8


def test_intervals_hold_for_new_groups():
    generator, groups = np.random.default_rng(0), np.arange(600).repeat(8)
    X = np.column_stack([generator.normal(size=4_800), generator.normal(size=(600, 3))[groups]])
    y = X[:, 0] + generator.normal(size=600)[groups] + generator.normal(0, 0.2, 4_800)
    model = AutoBoostRegressor(quantiles=True, random_state=0).fit(
        X[:800], y[:800], groups=groups[:800]
    )
    low, high = model.predict_quantiles(X[800:], [0.05, 0.95]).T
    assert np.mean((low <= y[800:]) & (y[800:] <= high)) == pytest.approx(0.9, abs=0.05)


def test_oversampled_rows_do_not_make_it_overconfident():
    X, y = numbers(3_000)
    labels = np.random.default_rng(0).random(len(y)) < expit(y)
    once, thrice = (
        AutoBoostClassifier(random_state=0).fit(X[rows], labels[rows]).predict_proba(X[500:])
        for rows in (np.arange(500), np.tile(np.arange(500), 3))
    )
    assert log_loss(labels[500:], thrice) < 1.03 * log_loss(labels[500:], once)


def series(kind, rows, seed=0):
    generator, days = np.random.default_rng(seed), np.arange(rows)
    X = np.column_stack([days // 200, days % 200, generator.normal(size=(rows, 2))])
    level = {
        "growing seasons": 2 * (days // 200) - 3 * np.cos(days * np.pi / 100),
        "trend": days / 50,
        "walk": 0.3 * generator.normal(size=rows).cumsum(),
        "stationary": 0,
    }[kind]
    return X, level + X[:, 2] + generator.normal(0, 0.7, rows)


@pytest.mark.parametrize("kind", ["growing seasons", "trend", "walk", "stationary"])
@pytest.mark.parametrize("cut", [150, 240, 290, 460])
def test_naming_the_times_costs_little(kind, cut):
    X, y = series(kind, cut + 60)
    naive, told = (
        AutoBoostRegressor(random_state=0).fit(X[:cut], y[:cut], times=times)
        for times in (None, np.arange(cut))
    )
    assert rmse(told, X[cut:], y[cut:]) < 1.15 * rmse(naive, X[cut:], y[cut:])
    assert 0.8 < told.member_weights_.sum() < 1.25


def test_times_help_where_a_random_split_flatters():
    generator, days = np.random.default_rng(0), np.arange(3_000) // 10
    X = np.column_stack([generator.normal(size=3_000), generator.normal(size=(300, 4))[days]])
    y = X[:, 0] + generator.normal(size=300)[days] + generator.normal(0, 0.2, 3_000)
    naive, told = (
        AutoBoostClassifier(random_state=0).fit(X[:800], y[:800] > 0, times=times)
        for times in (None, days[:800])
    )
    losses = [log_loss(y[800:] > 0, model.predict_proba(X[800:])) for model in (naive, told)]
    assert losses[1] < 0.85 * losses[0]


def test_a_change_in_the_last_rows_is_learned():
    generator, days = np.random.default_rng(0), np.arange(550)
    X = np.column_stack([days, generator.normal(size=(550, 3))])
    y = 4 * (days > 485) + generator.normal(size=550)
    model = AutoBoostRegressor(random_state=0).fit(X[:500], y[:500], times=days[:500])
    assert rmse(model, X[500:], y[500:]) < 1.5


def test_two_times_are_both_learned():
    X, y = numbers(600)
    years = np.arange(600) % 2
    X, y = np.column_stack([X, years]), y + 10 * years
    assert AutoBoostRegressor(random_state=0).fit(X, y, times=years).score(X, y) > 0.95


def test_intervals_hold_for_later_rows():
    shares = []
    for cut in (150, 240, 290, 460):
        X, y = series("growing seasons", cut + 60)
        model = AutoBoostRegressor(quantiles=True, random_state=0)
        model.fit(X[:cut], y[:cut], times=np.arange(cut))
        low, high = model.predict_quantiles(X[cut:], [0.05, 0.95]).T
        shares.append(np.mean((low <= y[cut:]) & (y[cut:] <= high)))
    assert np.mean(shares) > 0.8


@pytest.mark.parametrize("named", ["nothing", "groups", "times"])
def test_near_copies_of_coin_flips_are_not_learned(named):
    generator, rows = np.random.default_rng(0), np.tile(np.arange(400), 2)
    X = np.column_stack([generator.normal(size=(400, 5))[rows], np.arange(800) // 400])
    given = {} if named == "nothing" else {named: generator.integers(100, size=800)}
    model = AutoBoostClassifier(random_state=0).fit(X, generator.random(400)[rows] < 0.5, **given)
    assert model.predict_proba(generator.normal(size=(500, 6)))[:, 1].std() < 0.12


def test_groups_that_copy_each_other_are_refused():
    X, y = numbers()
    with pytest.raises(ValueError, match="copies in other groups"):
        AutoBoostRegressor().fit(np.vstack([X, X]), np.tile(y, 2), groups=np.arange(400) // 200)


def test_groups_may_share_a_few_kinds_of_row():
    doses = np.random.default_rng(0).integers(20, size=1_000)
    X = np.vander(doses, 4)
    model = AutoBoostClassifier(random_state=0).fit(X, doses > 9, groups=np.arange(1_000) // 25)
    assert model.score(X, doses > 9) == 1


def test_a_gain_in_a_few_rows_is_not_taken_for_chance():
    generator = np.random.default_rng(1)
    X = generator.normal(size=(4_000, 4))
    X[:, 1] = np.arange(4_000) % 80 == 0
    for y, least in ((np.exp(2 * X[:, 0]), 0.5), (10 * X[:, 1] + 0.1 * X[:, 2], 0.95)):
        model = AutoBoostRegressor(random_state=0).fit(X[:400], y[:400])
        assert model.score(X[400:], y[400:]) > least


def test_an_own_loss_in_tiny_units_learns_as_the_plain_one_does():
    def tiny(y, scores):
        return (scores - y) / 1e6, np.full(len(y), 1e-6), (scores - y) ** 2 / 2e6

    X, y = numbers(1_600)
    own, plain = (
        rmse(AutoBoostRegressor(loss=loss, random_state=0).fit(X[:600], y[:600]), X[600:], y[600:])
        for loss in (tiny, "squared_error")
    )
    assert own < 1.3 * plain


def test_hubers_loss_learns_a_target_that_is_mostly_zero():
    X = np.random.default_rng(0).random((2_000, 3))
    y = np.where(X[:, 0] > 0.93, 5 + X[:, 1], 0)
    model = AutoBoostRegressor(loss="huber", random_state=0).fit(X[:1_000], y[:1_000])
    assert model.score(X[1_000:], y[1_000:]) > 0.6
