"""Minimal cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984)."""

import heapq

import numpy as np

from ensembles.machine.compiling import Array, kernel
from ensembles.model.routing import make_leaf
from ensembles.model.trees import Trees, single_tree


def prune(tree: Trees, alpha: float) -> tuple[Trees, Array]:
    """Cut branches that gain at most `alpha` a split. Also return where each node's rows end."""
    nodes = tree.nodes.copy()
    heirs = np.arange(len(tree.nodes))
    # The margin lets an alpha from `pruning_path` take effect in spite of rounding.
    _cut_branches(nodes, tree.merits() / tree.summaries["cover"][0] - alpha * (1 + 1e-10), heirs)
    is_kept = heirs == np.arange(len(heirs))
    numbers = np.cumsum(is_kept) - 1
    branches = np.flatnonzero(is_kept & (nodes["jump"] > 0))
    nodes["jump"][branches] = numbers[tree.left_of(branches)] - numbers[branches]
    kept = nodes[is_kept], tree.summaries[is_kept], tree.values[is_kept]
    return single_tree(*kept, tree.level_sets, int(tree.outputs[0])), numbers[heirs]


@kernel
def _cut_branches(nodes: Array, worth: Array, heirs: Array) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        left = node + nodes[node].jump
        worth[node] = max(worth[node] + worth[left] + worth[left + 1], 0.0) if left > node else 0.0
    for node in range(len(nodes)):
        left = node + nodes[node].jump
        if left > node and (heirs[node] != node or worth[node] == 0):
            heirs[left] = heirs[left + 1] = heirs[node]
            make_leaf(nodes[node])


def pruning_path(tree: Trees) -> tuple[Array, Array]:
    """Return the alphas at which the pruned tree shrinks, and its total impurity from each on."""
    cover = tree.summaries["cover"]
    jumps = tree.nodes["jump"].tolist()
    merits, gains = (tree.merits() / cover[0]).tolist(), (tree.gains() / cover[0]).tolist()
    # By node, the branches under it that would be cut as one: -alpha, merit, gain and splits.
    links: dict[int, list[tuple[float, float, float, int]]] = {}
    for node in reversed(tree.branches.tolist()):
        few, heap = sorted((links.pop(node + jumps[node] + side, []) for side in (0, 1)), key=len)
        for link in few:
            heapq.heappush(heap, link)
        merit, gain, splits = merits[node], gains[node], 1
        while heap and -heap[0][0] >= merit / splits:
            _, more_merit, more_gain, more_splits = heapq.heappop(heap)
            merit, gain, splits = merit + more_merit, gain + more_gain, splits + more_splits
        heapq.heappush(heap, (-merit / splits, merit, gain, splits))
        links[node] = heap
    negated, _, lost, _ = np.array([(0, 0, 0, 0), *sorted(links.get(0, []), reverse=True)], float).T
    is_leaf = tree.nodes["jump"] == 0
    unpruned = cover[is_leaf] @ tree.summaries["impurity"][is_leaf] / cover[0]
    return np.abs(negated), unpruned + np.cumsum(lost)
