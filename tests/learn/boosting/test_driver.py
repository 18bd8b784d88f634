"""The loop of rounds, over a grower that only reads out a script."""

import numpy as np
import pytest

from ensembles.learn.boosting.driver import boost
from ensembles.learn.boosting.grower import Batch
from ensembles.learn.boosting.stopping import EachBatch, EachRound
from ensembles.learn.common.rows import ROLES
from ensembles.model.trees import NODE, SUMMARY, join, single_tree

LOSSES = np.array([9, 8, 7, 6, 5, 6, 7, 8, 9, 1, 1, 1.0])
SEEDS = np.arange(len(LOSSES))


class Scripted:
    """Three rounds to a batch, and two trees to a round, whose one leaf holds its seed."""

    rounds = 0

    def grow(self, seeds):
        seeds = seeds[:3]
        self.rounds += len(seeds)
        leaf = np.zeros(1, NODE), np.zeros(1, SUMMARY)
        trees = [single_tree(*leaf, np.array([[seed]]), SEEDS[:0]) for seed in seeds.repeat(2)]
        return Batch(join(trees), np.outer(LOSSES[seeds], np.ones(ROLES)))


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, 12),
        ({"stopping": EachRound(2, 0.0, 10.0, is_warm=False)}, 5),
        ({"stopping": EachRound(2, 0.0, 0.0, is_warm=True)}, 0),
        ({"stopping": EachBatch(3, 0.0)}, 6),
        ({"watch": lambda history: len(history.losses) > 3}, 6),
        ({"watch": lambda history: len(history.losses) > 3, "at_once": 1}, 4),
        ({"deadline": -1}, 3),
        ({"deadline": 7.5}, 7),
    ],
)
def test_it_returns_the_rounds_to_keep(options, kept, monkeypatch):
    grower, steps = Scripted(), []
    monkeypatch.setattr("time.perf_counter", lambda: grower.rounds)
    trees, losses = boost(grower, SEEDS, advance=lambda: steps.append(1), **options)
    assert [value for part in trees for [value] in part.values] == [*SEEDS[:kept].repeat(2)]
    assert [first for first, *_ in losses] == [*LOSSES[:kept]]
    assert len(steps) == grower.rounds
