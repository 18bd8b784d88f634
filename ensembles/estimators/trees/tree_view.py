"""`tree_`: one of our trees under the attribute names of scikit-learn's."""

from typing import Any

import numpy as np
from scipy import sparse

from ensembles.estimators.core.state import ModelState
from ensembles.machine.compiling import Array
from ensembles.model.predict import leaves_of
from ensembles.model.routing import members_of
from ensembles.model.trees import CATEGORICAL, MISSING_RIGHT, Trees

LEAF, UNDEFINED = -1, -2


class TreeView:
    """Read-only arrays with an entry for each node. The root is node 0.

    Attributes:
        children_left: The left child; -1 at a leaf.
        children_right: The right child; -1 at a leaf.
        feature: The column that is split; -2 at a leaf.
        threshold: Rows at or below it go left; -2 at a leaf, and NaN for a categorical split.
        missing_go_to_left: The side of missing values, and of levels that are not in `levels`.
        levels: By categorical node, the levels that go the other way from missing values.
        value: Predictions, as [node, output, class].
        impurity: The criterion's value.
        n_node_samples: How many training rows reached the node.
        weighted_n_node_samples: Their total weight.
    """

    def __init__(self, state: ModelState) -> None:
        tree, columns = state.model.trees, state.columns
        self._tree, self._columns = tree, columns
        self._describe_splits()
        self.impurity = tree.summaries["impurity"]
        self.n_node_samples = tree.summaries["rows"].astype(np.intp)
        self.weighted_n_node_samples = tree.summaries["cover"]
        self.value = _by_output(state)
        self.node_count, self.n_outputs, self.max_n_classes = self.value.shape
        self.n_features = columns.count
        self.n_leaves = (self.node_count + 1) // 2
        self.n_classes = np.array(state.class_counts or [1] * self.n_outputs)
        self.max_depth = int(tree.depths().max())
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    def _describe_splits(self) -> None:
        tree = self._tree
        rules, thresholds = tree.nodes["rule"], tree.nodes["threshold"]
        is_leaf = tree.nodes["jump"] == 0
        is_categorical = rules & CATEGORICAL > 0
        self.children_left = np.where(is_leaf, LEAF, tree.left_of(np.arange(len(rules))))
        self.children_right = np.where(is_leaf, LEAF, self.children_left + 1)
        self.feature = np.where(is_leaf, UNDEFINED, tree.features)
        self.threshold = np.select([is_leaf, is_categorical], [UNDEFINED, np.nan], thresholds)
        self.missing_go_to_left = (~is_leaf & (rules & MISSING_RIGHT == 0)).astype(np.uint8)
        self.levels = self._levels_at(np.flatnonzero(is_categorical))

    def _levels_at(self, nodes: Array) -> dict[int, list[Any]]:
        names = {feature: list(levels) for feature, levels in self._columns.levels.items()}
        starts = self._tree.nodes["threshold"][nodes].astype(np.intp)
        places, codes = members_of(self._tree.level_sets, starts)
        levels: dict[int, list[Any]] = {node: [] for node in nodes.tolist()}
        for node, code in zip(nodes[places].tolist(), codes.tolist(), strict=True):
            levels[node].append(names[self.feature[node]][code])
        return levels

    def apply(self, X: Any) -> Array:
        """Return the node at which each row ends."""
        return leaves_of(self._tree, self._columns.encode(X, "tree_"))[:, 0]

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """Return a [row, node] matrix with a 1 at each node that the row passes."""
        return paths_to(self._tree, self.apply(X)[:, None])

    def predict(self, X: Any) -> Array:
        """Return the `value` of each row's leaf, without the output axis if there is one output."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """Return the impurity that each column's splits remove: as shares, or per unit weight."""
        gains = np.bincount(self._tree.features, self._tree.gains(), self.n_features)
        return gains / ((gains.sum() or 1) if normalize else self.weighted_n_node_samples[0])


def paths_to(trees: Trees, leaves: Array) -> sparse.csr_matrix:
    """Mark the nodes above `leaves`, which are given as [row, tree], by climbing from them."""
    nodes = (leaves + trees.roots[:-1]).ravel()
    parents = trees.parents()
    ends = np.cumsum(trees.depths()[nodes] + 1)
    starts = np.append(0, ends[trees.tree_count - 1 :: trees.tree_count])
    visited, places = np.empty(starts[-1], np.intp), ends - 1
    while len(nodes):
        visited[places] = nodes
        has_parent = parents[nodes] >= 0
        nodes, places = parents[nodes[has_parent]], places[has_parent] - 1
    shape = len(leaves), len(trees.nodes)
    return sparse.csr_matrix((np.ones_like(visited), visited, starts), shape)


def _by_output(state: ModelState) -> Array:
    values, counts = state.model.trees.values, state.class_counts
    if not counts:
        return values[:, :, None]
    if counts == [2]:
        values = np.hstack([1 - values, values])
    shares = np.zeros((len(values), len(counts), max(counts)))
    for output, some in enumerate(state.by_output(values)):
        shares[:, output, : some.shape[1]] = some
    return shares
