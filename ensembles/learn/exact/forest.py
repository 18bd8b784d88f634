"""Grow independent trees, each on its own draw of rows and features."""

import math
import threading
from collections.abc import Callable

from ensembles.learn.exact.depth_first import TreeBuilder
from ensembles.learn.exact.workspace import Problem
from ensembles.machine.compiling import Array
from ensembles.machine.threads import in_parallel, new_signals
from ensembles.model.trees import Trees, join

SECONDS_PER_VISIT = 5e-9
LONG_SECONDS = 0.2


def grow_forest(
    problem: Problem,
    seeds: Array,
    draw: Callable[[int], tuple[Array, Array]],
    n_jobs: int | None,
    on_tree: Callable[[], object],
) -> Trees:
    """Grow a tree for each seed, on the row weights and features that `draw` gives for it."""
    signals = new_signals()
    own = threading.local()

    def grow(index: int) -> Trees:
        if not hasattr(own, "grower"):
            own.grower = TreeBuilder(problem, signals)
        tree = own.grower.grow(*draw(int(seeds[index])), int(seeds[index]))
        on_tree()
        return tree

    seconds, may_be_long = expected_cost(problem, len(seeds))
    trees = in_parallel(grow, len(seeds), n_jobs, seconds, signals if may_be_long else None)
    return join(trees, n_jobs)


def expected_cost(problem: Problem, tree_count: int) -> tuple[float, bool]:
    """Guess one thread's seconds, and say whether the work may need stopping."""
    rows = problem.data.ranks.shape[1]
    limits = problem.limits
    per_level = tree_count * rows * limits.features_per_split * SECONDS_PER_VISIT
    # A lopsided tree can be as deep as it has rows.
    may_be_long = per_level * min(limits.max_depth, rows / 2) > LONG_SECONDS
    return per_level * min(limits.max_depth, math.log2(rows) + 1), may_be_long
