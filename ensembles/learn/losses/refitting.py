"""Set a tree's values after it is grown, for losses whose best step is a quantile."""

import numpy as np

from ensembles.learn.common.limits import child_bounds
from ensembles.machine.compiling import Array, kernel
from ensembles.model.trees import FLAG_BITS, Trees


def quantiles_by_group(
    values: Array, weights: Array, groups: Array, level: float, count: int
) -> Array:
    """Return each group's weighted quantile: midway between two values where both are one."""
    order = np.argsort(values)
    order = order[np.argsort(groups[order].astype(np.min_scalar_type(count)), kind="stable")]
    totals = np.bincount(groups, weights, count)
    sizes = np.bincount(groups, minlength=count)
    # Each group's weights are made to sum to one, so that a light group keeps its precision.
    running = np.cumsum(weights[order] / totals[groups[order]])
    ends = np.cumsum(sizes)
    goals = np.append(0, running)[ends - sizes] + level
    places = np.searchsorted(running, [goals - 1e-10, goals + 1e-10])
    return values[order[np.clip(places, ends - sizes, ends - 1)]].mean(axis=0)


def quantile(values: Array, weights: Array, level: float) -> float:
    return float(quantiles_by_group(values, weights, np.zeros(len(values), np.intp), level, 1)[0])


def settle(tree: Trees, monotone: Array, steps: Array) -> None:
    """Give each branch the mean of its leaves' new steps, then restore any monotone order."""
    _settle(tree.nodes, tree.summaries, monotone, steps, np.empty((len(steps), 2)))


@kernel
def _settle(nodes: Array, summaries: Array, monotone: Array, steps: Array, bounds: Array) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node].jump:
            left = node + nodes[node].jump
            share = summaries[left].cover / summaries[node].cover
            steps[node] = steps[left] * share + steps[left + 1] * (1 - share)
    bounds[0, 0], bounds[0, 1] = -np.inf, np.inf
    for node in range(len(nodes)):
        lower = bounds[node, 0]
        upper = bounds[node, 1]
        left = node + nodes[node].jump
        steps[node] = min(max(steps[node], lower), upper)
        for side in range(2 * (left > node)):
            middle = min(max((steps[left] + steps[left + 1]) / 2, lower), upper)
            direction = monotone[nodes[node].rule >> FLAG_BITS]
            bounds[left + side, 0], bounds[left + side, 1] = child_bounds(
                lower, upper, middle, direction, side == 1
            )
