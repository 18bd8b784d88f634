"""`Blend`: a weighted sum of chains and trees. A single model is a blend of one chain."""

from dataclasses import dataclass

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.model.layers.chain import Chain
from ensembles.model.links import IDENTITY, linked
from ensembles.model.predict import Model
from ensembles.model.tables import Table


@dataclass(eq=False)
class Blend:
    """A prediction is `link(baseline + the trees + the sum of weight * chain)`."""

    baseline: Array
    link: int
    trees: Model | None  # their values include their weight
    chains: list[Chain]
    weights: list[float]

    def predict(self, table: Table, n_jobs: int | None = None, link: int | None = None) -> Array:
        link = self.link if link is None else link
        scores = np.empty((table.shape[0], len(self.baseline)))
        scores[:] = self.baseline
        for weight, chain in zip(self.weights, self.chains, strict=True):
            scores += weight * chain.scores(table, n_jobs)
        if self.trees:
            return self.trees.predict(table, n_jobs, scores, link)
        return scores if link == IDENTITY else linked(scores, link)

    def warm_up(self) -> None:
        for chain in self.chains:
            chain.scores(np.empty((0, chain.layers[0].shape[0])))
        if self.trees:
            self.trees.warm_up()
