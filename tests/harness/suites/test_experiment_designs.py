"""The experiments' shared parts, and those results that arithmetic fixes in advance."""

import numpy as np
import pandas as pd
import pytest

from harness.measure.experiment import Experiment
from harness.suites.experiments import (
    averaging,
    boosting,
    breiman,
    houses,
    limits,
    pictures,
    stacking,
)
from harness.suites.experiments.common.holdout import at_steps, holdouts


def table(experiment):
    return pd.DataFrame(experiment(1))


@pytest.fixture
def case():
    return next(holdouts(["magic"], [300], repeats=1, threads=1))


def test_averaging_merges_repeats_and_keeps_rows_with_gaps():
    rows = [{"model": "a", "loss": 1}, {"model": "a", "loss": 3}, {"model": None, "loss": 5}]
    means = pd.DataFrame(Experiment(lambda threads: rows, 1, 1, means=["loss"]).run())
    assert means[["loss", "repeats"]].to_numpy().tolist() == [[2, 2], [5, 1]]
    assert means.loss_se[0] == pytest.approx(1)


@pytest.mark.parametrize("source", ["sonar", "friedman1"])
def test_no_training_row_is_tested(source):
    for each in holdouts([source], [1_000], repeats=2, threads=1):
        assert not set(map(bytes, each.train.X)) & set(map(bytes, each.test.X))


def test_steps_count_from_one_and_reach_the_last():
    steps = dict(at_steps(range(100), 100))
    assert (steps[1], steps[100]) == (0, 99)


def test_correlation_is_recovered_from_members_with_a_known_one():
    random = np.random.RandomState(0)
    outputs = random.normal(size=(200, 1, 50)) + random.normal(0, 3**0.5, (200, 8, 50))
    assert averaging.variance_and_correlation(outputs) == pytest.approx((4, 0.25), rel=0.05)


def test_flipping_changes_that_share_of_training_labels_only(case):
    noisy, is_flipped = case.with_flipped_labels(0.2)
    assert np.array_equal(noisy.train.y != case.train.y, is_flipped)
    assert is_flipped.sum() == 60
    assert noisy.test is case.test


def test_a_leak_tells_the_label_in_training_only(case):
    leaky = limits.with_leak(case)
    train, test = (np.corrcoef(part.X[:, -1], part.y)[0, 1] for part in (leaky.train, leaky.test))
    assert train > 0.8
    assert abs(test) < 0.1


def test_only_in_sample_features_let_a_member_recite_the_labels(case):
    tree = [case.contender("full tree")]
    leaky, honest = (stacking.second_level(case, tree, in_sample=leak) for leak in (True, False))
    assert np.array_equal(leaky.train.X[:, 0], case.train.y)
    assert np.mean(honest.train.X[:, 0] != case.train.y) > 0.1


def test_adaboost_s_loss_is_the_product_of_its_normalisers():
    rounds = table(boosting.exponential_loss)
    np.testing.assert_allclose(rounds.exponential_loss, rounds.normaliser_product)


def test_boosted_house_prices_match_the_calculation_by_hand():
    prices = table(houses.houses_prices)
    misses = prices.residual.abs().groupby(prices.trees).mean()
    by_hand = [100397.68, 70347.532, 55756.4524, 42902.67268, 37095.078415, 32758.0368805]
    np.testing.assert_allclose(misses, by_hand)


def test_a_missed_house_s_weight_doubles():
    votes = table(houses.houses_votes).query("method == 'doubling'")
    first, second = (votes[votes.tree == tree].set_index("house") for tree in (1, 2))
    assert list(first.index[first.prediction != first.band]) == [0, 6, 9]
    assert list(second.index[second.weight == 2]) == [0, 6, 9]


def test_the_recorded_nodes_give_the_recorded_votes():
    nodes = table(houses.houses_trees).set_index(["method", "tree", "node"])
    for vote in table(houses.houses_votes).itertuples():
        node = nodes.loc[vote.method, vote.tree, 0]
        while pd.notna(node.column):
            goes_left = houses.HOUSES[node.column][vote.house] <= node.threshold
            node = nodes.loc[vote.method, vote.tree, node.left if goes_left else node.right]
        assert node.value == vote.prediction


def test_trees_go_flat_beyond_their_rows():
    beyond = table(pictures.extrapolation).query("x > 1")
    assert beyond["random forest"].nunique() == beyond["gradient boosting"].nunique() == 1
    np.testing.assert_allclose(beyond.linear, beyond.truth, atol=0.5)


def test_a_surface_s_pixels_lie_under_the_rows_that_made_it():
    surfaces = table(pictures.surfaces).query("noise == 0 and model == 'random forest'")
    lines = surfaces.pixels.iloc[-1].split()
    X, y, _ = pictures.moons(noise=0)
    shades = np.array([lines[up][across] for across, up in (X * pictures.PIXELS).astype(int)])
    assert np.mean((shades > "m") == y) > 0.9


def test_breiman_s_splits_keep_every_row():
    splits = list(breiman.paper_splits("glass", threads=1))
    assert {len(each.train) + len(each.test) for each in splits} == {214}
    [fixed] = breiman.paper_splits("satimage", threads=1)
    assert (len(fixed.train), len(fixed.test)) == (4_435, 2_000)
