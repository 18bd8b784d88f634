"""Bagging and boosting on ten houses, small enough to follow by hand.

The table and the five samples are from Jorge Martín Lasaosa's article on tree ensembles
(github.com/jomartla/medium_articles).
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import ensembles
from harness.results.layout import Row
from harness.suites.experiments import experiment

HOUSES = pd.DataFrame(
    [
        (100, 1, 0, 2, 125_337, "medium"),
        (50, 0, 0, 1, 26_251, "low"),
        (75, 0, 1, 2, 69_753, "low"),
        (120, 1, 0, 3, 95_464, "low"),
        (230, 1, 1, 4, 375_393, "high"),
        (175, 0, 0, 3, 205_922, "high"),
        (80, 0, 0, 3, 111_374, "medium"),
        (90, 1, 0, 3, 58_107, "low"),
        (350, 0, 1, 6, 387_207, "high"),
        (275, 1, 1, 4, 192_316, "medium"),
    ],
    columns=["area", "garage", "garden", "rooms", "price", "band"],
)
SAMPLES = np.array(
    [
        [6, 0, 2, 2, 7, 6, 8],
        [0, 4, 0, 2, 5, 0, 1],
        [6, 5, 2, 5, 8, 0, 8],
        [6, 3, 1, 9, 3, 0, 0],
        [8, 6, 8, 7, 5, 9, 3],
    ]
)
COLUMNS = list(HOUSES)[:4]
X, PRICES, BANDS = (
    HOUSES[COLUMNS].to_numpy(float),
    HOUSES.price.to_numpy(),
    HOUSES.band.to_numpy(str),
)
EVERY_HOUSE = np.arange(len(HOUSES))
TREES = 5


class Voter(NamedTuple):
    tree: Any
    weights: NDArray  # Of the houses that it was given.
    vote_weight: float = 1.0


def band_tree(depth: int) -> Any:
    return ensembles.DecisionTreeClassifier(max_depth=depth, random_state=0)


def bagging(houses: NDArray) -> Iterator[Voter]:
    for sample in SAMPLES:
        counts = np.bincount(sample, minlength=len(HOUSES))[houses]
        yield Voter(band_tree(3).fit(X[houses], BANDS[houses], counts), counts)


def doubling(houses: NDArray) -> Iterator[Voter]:
    """The simplest boosting: a house's weight doubles when the latest tree misses it."""
    weights = np.ones(len(houses))
    for _ in range(TREES):
        tree = band_tree(2).fit(X[houses], BANDS[houses], weights)
        yield Voter(tree, weights)
        weights = weights * np.where(tree.predict(X[houses]) == BANDS[houses], 1, 2)


def adaboost(houses: NDArray) -> Iterator[Voter]:
    model = ensembles.AdaBoostClassifier(band_tree(2), n_estimators=TREES, random_state=0)
    weights = model.fit(X[houses], BANDS[houses]).staged_sample_weights(X[houses], BANDS[houses])
    return map(Voter, model.estimators_, weights, model.estimator_weights_, strict=False)


METHODS: dict[str, Callable[[NDArray], Iterator[Voter]]] = {
    "bagging": bagging,
    "doubling": doubling,
    "AdaBoost": adaboost,
}


def vote(voters: list[Voter]) -> NDArray:
    """For every house. A tie goes to the band that is first in the alphabet."""
    bands = np.unique(BANDS)
    tally = np.sum(
        [voter.vote_weight * (voter.tree.predict(X)[:, None] == bands) for voter in voters], axis=0
    )
    return bands[tally.argmax(axis=1)]


def price_model(houses: NDArray) -> Any:
    model = ensembles.GradientBoostingRegressor(
        max_depth=2, learning_rate=0.3, n_estimators=TREES, random_state=0
    )
    return model.fit(X[houses], PRICES[houses])


def staged_prices(houses: NDArray) -> list[NDArray]:
    """For every house, after 0 to 5 trees."""
    return [np.full(len(HOUSES), PRICES[houses].mean()), *price_model(houses).staged_predict(X)]


def without(house: int) -> NDArray:
    return np.delete(EVERY_HOUSE, house)


@experiment(seconds=1)
def houses_prices(threads: int) -> Iterator[Row]:
    """`held_out` is the prediction of a model that never saw the house."""
    fitted = staged_prices(EVERY_HOUSE)
    for house, facts in enumerate(HOUSES.to_dict("records")):
        for trees, held_out in enumerate(staged_prices(without(house))):
            prediction = fitted[trees][house]
            yield {
                "house": house,
                **facts,
                "trees": trees,
                "prediction": prediction,
                "residual": PRICES[house] - prediction,
                "held_out": held_out[house],
            }


@experiment(seconds=1)
def houses_votes(threads: int) -> Iterator[Row]:
    """`vote` is that of the trees so far, and `held_out` the same had they never seen the house."""
    for name, method in METHODS.items():
        voters = list(method(EVERY_HOUSE))
        for house in range(len(HOUSES)):
            blind = list(method(without(house)))
            for count, voter in enumerate(voters, start=1):
                yield {
                    "method": name,
                    "house": house,
                    "band": BANDS[house],
                    "tree": count,
                    "weight": voter.weights[house],
                    "say": voter.vote_weight,
                    "prediction": voter.tree.predict(X)[house],
                    "vote": vote(voters[:count])[house],
                    "held_out": vote(blind[:count])[house],
                }


def nodes_of(model: Any) -> Iterator[Row]:
    tree = model.tree_
    for node, value in enumerate(tree.value[:, 0]):
        row = {
            "node": node,
            "value": model.classes_[value.argmax()] if len(value) > 1 else round(value[0]),
        }
        if tree.children_left[node] >= 0:
            row |= {
                "column": COLUMNS[tree.feature[node]],
                "threshold": tree.threshold[node],
                "left": tree.children_left[node],
                "right": tree.children_right[node],
            }
        yield row


@experiment(seconds=1)
def houses_trees(threads: int) -> Iterator[Row]:
    """Every node of every tree. A house goes left if its column is at most the threshold."""
    trees = {
        name: [voter.tree for voter in method(EVERY_HOUSE)] for name, method in METHODS.items()
    }
    trees["gradient boosting"] = list(price_model(EVERY_HOUSE).estimators_[:, 0])
    for name, members in trees.items():
        for count, tree in enumerate(members, start=1):
            yield from ({"method": name, "tree": count} | node for node in nodes_of(tree))
