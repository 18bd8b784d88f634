"""Repeats, steps, signs and advice, on cases whose answers are known."""

import numpy as np
import pandas as pd
import pytest

from harness.analyse import choosing, signs
from harness.analyse.cell import Cell, repeats_needed
from harness.analyse.grid import Grid
from harness.analyse.steps import steps
from harness.data.splits import Repeats
from harness.results.study import CHOICES, OWN
from tests.harness.made_up import case, grid_cases

SINGLES = {"a": 1.0, "b": 1.01, "c": 3.0}


def row(model, repeat, loss, pull=0.0, **changes):
    is_ensemble = model not in SINGLES
    pulls = f"{pull * is_ensemble} {-pull * is_ensemble} " * 5
    facts = {"is_ensemble": is_ensemble, "block_influence": pulls, "n_train": 4_000}
    return case(model=model, repeat=repeat, loss=loss) | facts | changes


def raced(losses, pull, limits=Repeats(1, 1, 5), own=()):  # noqa: B008
    """`losses` maps a model to its loss, or to a list of them by repeat."""
    done = []
    while True:
        needed = repeats_needed(losses, done, limits)
        new = [
            row(model, at, np.resize(losses[model], 5)[at], pull)
            | ({"family": OWN} if model in own else {})
            for model, count in needed.items()
            for at in range(count)
        ]
        if len(new) == len(done):
            return needed
        done = new


def test_only_the_leaders_of_an_open_contest_get_more_repeats():
    losses = SINGLES | {"x": 0.99, "y": 1.0, "z": 2.0}
    assert raced(losses, 0.1) == {"a": 5, "b": 5, "c": 1, "x": 5, "y": 5, "z": 1}
    assert set(raced(losses, 0.001).values()) == {1}
    assert raced(losses, 0.001, Repeats(2, 3, 5)) == dict(zip(losses, (3, 3, 2) * 2, strict=True))
    assert raced(losses, 0.1, own=["z"])["z"] == 5


def test_clearing_zero_is_no_reason_to_stop_but_an_overwhelming_gain_is():
    barely = SINGLES | {"x": 0.85}
    assert Cell.of(row(it, 0, barely[it], 0.1) for it in barely).contest(["x"]).gain.low > 0
    assert raced(barely, 0.1)["x"] > 1
    assert raced(SINGLES | {"x": 0.3}, 0.1)["x"] == 1


def test_a_model_whose_leaders_were_lucky_comes_back():
    losses = SINGLES | {"x": [0.9, 1.5, 1.5, 1.5, 1.5], "y": [0.9, 1.5, 1.5, 1.5, 1.5], "z": 0.95}
    assert raced(losses, 0.1)["z"] == 5


def test_a_model_that_ran_only_an_easy_split_does_not_look_the_best():
    cases = [row(model, at, loss) for model in "ax" for at, loss in enumerate((1, 2, 2))]
    cell = Cell.of([*cases, row("b", 0, 1.2)])
    assert cell.losses["b"] / cell.losses["a"] == pytest.approx(1.2)


def test_a_model_that_is_clearly_behind_does_not_widen_the_interval():
    def low(**others):
        losses = SINGLES | {"x": 0.9} | others
        cell = Cell.of(
            row(model, 0, loss, 0.1 + (model == "y") / 20) for model, loss in losses.items()
        )
        return cell.contest(cell.ensembles).gain.low

    assert low(y=2) == low() > low(y=0.901)


def test_summaries_over_tables_use_only_the_repeats_that_every_model_ran():
    cases = pd.DataFrame([row("a", 0, 1), row("b", 0, 1), row("a", 1, 9)])
    assert Grid(cases).shared.cases["repeat"].tolist() == [0, 0]


def test_generators_are_kept_apart_from_real_tables():
    cases = pd.DataFrame(grid_cases()).replace({"dataset": {"straight": "friedman1"}})
    assert set(Grid(cases).real.contests.dataset) == {"curved"}


def test_each_step_is_set_against_the_constant_and_the_linear_model():
    names = {"pruned tree": "constant", "boosting": "gradient boosting"}
    ladder = steps(Grid(pd.DataFrame(grid_cases()).replace({"model": names})))
    step = ladder.set_index(["band", "step"]).loc[10_000, "gradient boosting"]
    assert step[["of_constant", "of_linear"]].tolist() == pytest.approx([0.545, 0.5], abs=0.01)


def test_a_true_sign_is_found_and_noise_earns_nothing_when_left_out():
    facts = pd.DataFrame(np.random.default_rng(0).uniform(size=(60, 5)), columns=signs.FACTS)
    facts["wins"] = facts.noise < 0.5
    best = signs.best_signs(facts)[0]
    assert best == ("noise", pytest.approx(0.5, abs=0.05), False)
    right = signs.left_out(facts)
    assert right.noise > 0.95
    assert right.drop(["noise", "vote"]).max() < 0.7


def test_the_chooser_follows_the_task_and_never_sees_the_table_that_it_is_scored_on():
    def best(number):
        return "splines" if number == 0 else "AutoBoost" if number % 2 else "linear"

    shape = {"n_columns": 8, "n_categorical": 0, "task": ""}
    cases = [
        case(f"table {number}", model, loss=1 if model == best(number) else 1.5)
        | shape
        | {"n_classes": number % 2 * 2}
        for number in range(30)
        for model in CHOICES
    ]
    regrets = choosing.left_out(choosing.measurements(Grid(pd.DataFrame(cases))))
    assert regrets.chooser.loc["table 0"].item() == pytest.approx(0.5)
    assert regrets.chooser.sum() == pytest.approx(0.5)
