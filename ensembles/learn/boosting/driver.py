"""The one loop of rounds. It belongs to Python, which gets control back after each batch."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from ensembles.learn.boosting.grower import MOST_ROUNDS, Grower
from ensembles.learn.boosting.stopping import Stopping
from ensembles.learn.common.rows import VALIDATION
from ensembles.machine.compiling import Array
from ensembles.model.trees import Trees


class History(NamedTuple):
    trees: list[Trees]  # by batch
    losses: list[Array]  # by round, then by role


def boost(
    grower: Grower,
    seeds: Array,
    stopping: Stopping | None = None,
    deadline: float = math.inf,
    watch: Callable[[History], bool] = lambda _: False,
    at_once: int = MOST_ROUNDS,
    advance: Callable[[], object] = lambda: None,
) -> History:
    """Run a round for each seed, and return those up to the one that `stopping` found best.

    `advance` follows each round. `watch` follows each batch, and True ends the run. The first batch
    runs however late it is, and each tells how many rounds there is still time for.
    """
    history, count = History([], []), at_once
    while count > 0 and (done := len(history.losses)) < len(seeds):
        start = time.perf_counter()
        trees, losses = grower.grow(seeds[done : done + count])
        history.trees.append(trees)
        for round_losses in losses:
            history.losses.append(round_losses)
            advance()
        has_run_out = stopping is not None and stopping.has_run_out(losses[:, VALIDATION])
        if watch(history) or has_run_out:
            break
        if deadline < math.inf and (now := time.perf_counter()) > start:
            count = min(at_once, int((deadline - now) * len(losses) / (now - start)))
    if stopping is not None and stopping.best < len(history.losses):
        _shorten(history, stopping.best)
    return history


def _shorten(history: History, rounds: int) -> None:
    total = sum(trees.tree_count for trees in history.trees)
    spare = total - total // len(history.losses) * rounds
    del history.losses[rounds:]
    while spare > 0:
        last = history.trees.pop()
        if (spare := spare - last.tree_count) < 0:
            history.trees.append(last.between(0, -spare))
