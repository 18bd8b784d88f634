"""Permutation importance of one tree (Breiman, 2001)."""

from dataclasses import replace

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.model.predict import Model
from ensembles.model.tables import Table, dense


def rises_in_loss(tree: Model, table: Table, truth: Array, weights: Array, seed: int) -> Array:
    """Return how much each column's shuffling adds to the mean squared error of the outputs."""
    used = np.unique(tree.trees.features[tree.trees.branches])
    rises = np.zeros(table.shape[1])
    if not len(used) or not weights.any():
        return rises
    tree = replace(tree, trees=tree.trees.among(used))
    rows = np.array(dense(table[:, used]))
    generator = np.random.default_rng(seed)
    shares = weights / weights.sum()

    def loss() -> float:
        errors = tree.predict(rows, 1) - truth
        return np.einsum("r,ro,ro", shares, errors, errors)

    unshuffled = loss()
    for place, feature in enumerate(used):
        column = rows[:, place].copy()
        rows[:, place] = generator.permutation(column)
        rises[feature] = loss() - unshuffled
        rows[:, place] = column
    return rises
