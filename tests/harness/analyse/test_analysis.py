import numpy as np
import pandas as pd
import pytest

from harness.analyse.grid import Grid, overtaking_size, unbeaten
from harness.analyse.paired import Gain, Scores, paired_gain
from harness.analyse.races import family_speedups, standings
from harness.data import GENERATORS, nested_split
from harness.models.scores import block_influence
from harness.suites import coverage
from tests.harness.made_up import case, grid_cases, race_cases


def simulated_gain(random, rows, n_train, n_test, repeats):
    """Two models with the same true loss, on a table whose rows each favour one of them."""
    splits = [nested_split(rows, n_train, n_test, each) for each in range(repeats)]
    models = []
    for errors, harms in random.gamma(
        4, size=(2, 2, rows)
    ):  # As a test row, and as a training row.
        tests = [errors[split.test] for split in splits]
        losses = np.mean(tests, axis=1) * [harms[split.train].mean() for split in splits]
        log_losses = np.log(losses) + random.normal(0, 0.02, repeats)
        pulls = np.array([block_influence(test, 1) for test in tests])
        models.append(Scores(np.arange(repeats), log_losses, pulls, n_train, n_test, rows))
    return paired_gain(*models)


@pytest.mark.parametrize("design", [(200, 100, 50, 10), (4_000, 100, 1_000, 5)])
def test_intervals_cover_the_truth_although_repeats_share_rows(design):
    random = np.random.default_rng(0)
    gains = [simulated_gain(random, *design) for _ in range(300)]
    assert 0.92 <= np.mean([gain.low <= 0 <= gain.high for gain in gains]) <= 0.995


def test_the_coverage_experiment_brackets_a_known_gain(monkeypatch):
    monkeypatch.setattr(coverage, "FRESH_DRAWS", 20)
    design = coverage.Design("linear_truth", "linear", 2_000, 50, 500, 2, 4, 4)
    gain, _ = coverage.measured_gain(design, GENERATORS["linear_truth"].draw(2_000, seed=0))
    assert gain.low < coverage.true_gain(design, iter(range(1, 99))) < gain.high < 0


def scores(*losses):
    return Scores.of([case(repeat=at, loss=loss) for at, loss in enumerate(losses)])


def test_choosing_among_models_widens_only_the_flattered_side():
    model, baseline = scores(0.8, 0.7, 0.9, 0.8), scores(1, 1, 1, 1)
    plain, chosen = paired_gain(model, baseline), paired_gain(model, baseline, models=7)
    assert chosen.low < plain.low
    assert (chosen.estimate, chosen.high) == (plain.estimate, plain.high)
    assert paired_gain(model, baseline, baselines=7).high > plain.high


def test_one_shared_repeat_has_an_interval_that_grows_as_the_training_rows_shrink():
    def gain(n_train):
        pair = (case(model=name, n_train=n_train, loss=len(name)) for name in ("trees", "a line"))
        return paired_gain(*(Scores.of([each]) for each in pair))

    many, few = gain(4_000), gain(10)
    assert many.estimate == few.estimate == pytest.approx(1 / 6)
    assert (many.verdict, few.conclusion) == ("helps", "too_little_evidence")


def test_two_perfect_models_tie():
    assert paired_gain(scores(0, 0, 0), scores(0, 0, 0)) == (0, 0, 0)


@pytest.mark.parametrize(
    ("gain", "verdict"),
    [
        (Gain(0.05, 0.01, 0.09), "helps"),
        (Gain(0.005, 0.004, 0.006), "no_clear_gain"),
        (Gain(0.05, -0.01, 0.11), "no_clear_gain"),
        (Gain(-0.05, -0.09, -0.01), "hurts"),
    ],
)
def test_verdicts(gain, verdict):
    assert gain.verdict == verdict


def test_the_grid_finds_where_an_ensemble_overtakes():
    contests = Grid(pd.DataFrame(grid_cases())).contests
    assert contests.verdict.tolist() == ["no_clear_gain", "helps", "helps", "hurts"]
    assert contests.ensemble.tolist() == ["forest", "forest", "boosting", "forest"]
    assert contests.gain[2] == pytest.approx(0.5, abs=0.01)
    assert [overtaking_size(rows) for _, rows in contests.groupby("dataset")] == [1_000, None]


def test_a_lead_that_is_lost_again_is_no_overtaking():
    verdicts = ["helps", "hurts", "helps", "helps"]
    assert overtaking_size(pd.DataFrame({"n_train": [1, 2, 3, 4], "verdict": verdicts})) == 3


def test_the_summary_is_of_the_largest_sizes():
    largest = Grid(pd.DataFrame(grid_cases())).at_largest
    forest = largest.overall.set_index("model").loc["forest"]
    assert forest.gain == pytest.approx((0.3 - 1) / 2, abs=0.01)
    assert (forest.wins, forest.ties, forest.losses) == (1, 0, 1)
    assert largest.cost_ratios.latency_p50_us == pytest.approx(np.sqrt(20 * 40) / 2)


def test_unbeaten_models():
    loss, cost = [1, 2, 2, 3, 1], [9, 5, 6, 1, 9]
    assert unbeaten(np.array(loss), np.array(cost)).tolist() == [True, True, False, True, True]


def test_a_speedup_is_over_the_fastest_peer_and_counts_only_at_equal_loss():
    races = standings(pd.DataFrame(race_cases()))
    fits = races[races.measure == "fit"].set_index("dataset")
    assert fits.speedup.to_dict() == {"won": 3, "lost": 0.5, "sloppy": 50}
    assert fits.counts.to_dict() == {"won": True, "lost": True, "sloppy": False}
    assert fits.low["won"] == pytest.approx(3 * 0.9 / 1.5)
    assert family_speedups(races).set_index("measure").speedup["fit"] == pytest.approx(np.sqrt(1.5))
