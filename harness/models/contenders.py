"""The one list of models that `bench` and `compare` measure.

A builder's docstring is its entry on the method page. Where time is short, `compare` tries the
models that it can do without in this order.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold

import ensembles
from ensembles import Encoded
from harness.data import Dataset
from harness.models.trial import Setup, Trial
from harness.models.tuning import Calibrated, Tuned

MOST_NEWTON_COLUMNS = 200

Builder = Callable[[Setup], Any]


@dataclass(frozen=True)
class Contender:
    name: str
    family: str
    is_ensemble: bool
    build: Builder = field(repr=False)

    @property
    def description(self) -> str:
        return self.build.__doc__ or ""

    def obstacle(self, n_train: int) -> str | None:
        return None

    def trial(self, setup: Setup) -> Trial:
        model, train = self.build(setup), setup.train
        return Trial(partial(model.fit, train.X, train.y, **setup.options_for(model)))


CONTENDERS: dict[str, Contender] = {}


def contender(name: str, family: str, *, is_ensemble: bool) -> Callable[[Builder], Builder]:
    def register(build: Builder) -> Builder:
        CONTENDERS[name] = Contender(name, family, is_ensemble, build)
        return build

    return register


single = partial(contender, is_ensemble=False)
ensemble = partial(contender, is_ensemble=True)


@single("constant", "constant")
def constant(setup: Setup) -> Any:
    """Predicts the mean, or the share of each class."""
    return setup.ours("DecisionTree", min_samples_split=10**9)


def encoded_width(data: Dataset) -> int:
    """About how many columns a linear model gets."""
    numbers = len(data.columns) - len(data.levels)
    return numbers + sum(1 + min(len(levels), Encoded.MOST_LEVELS) for levels in data.levels)


def logistic(setup: Setup) -> LogisticRegression:
    # Under a weak penalty L-BFGS needs hundreds of steps, where Newton's method needs ten.
    is_narrow = encoded_width(setup.train) <= MOST_NEWTON_COLUMNS
    solver = "newton-cholesky" if is_narrow and setup.train.task == "binary" else "lbfgs"
    return LogisticRegression(solver=solver, max_iter=3000)


@single("linear", "linear")
def linear(setup: Setup) -> Any:
    """Ridge or logistic regression, with a tuned penalty."""
    return setup.ours("Linear")


@single("splines", "linear")
def splines(setup: Setup) -> Any:
    """The same on a smooth curve of each column: curves, but no interactions."""
    return setup.ours("Spline")


@single("nearest neighbours", "neighbours")
def nearest_neighbours(setup: Setup) -> Any:
    """In a learned metric, with their number and their weighting tuned."""
    return setup.ours("Neighbors")


@single("kernel machine", "kernel")
def kernel_machine(setup: Setup) -> Any:
    """Kernel ridge regression in a learned metric, with its kernel and its penalty tuned."""
    return setup.ours("Kernel")


@single("neural network", "network")
def neural_network(setup: Setup) -> Any:
    """One network of three hidden layers, with the length of its training tuned."""
    return setup.ours("Network")


def impurity(setup: Setup) -> float:
    y = setup.train.y
    return float(1 - np.sum((np.bincount(y) / len(y)) ** 2) if setup.train.classes else y.var())


@single("pruned tree", "tree")
def pruned_tree(setup: Setup) -> Any:
    """Cost-complexity pruning and the leaf size, both tuned."""
    # A split of pure noise removes a few times impurity / rows, which sets the scale.
    multiples = np.array([16, 8, 4, 2, 1, 0.4, 0.1, 0.02])
    alphas = list(multiples * impurity(setup) / len(setup.train))
    grid = {"min_samples_leaf": (1, 5), "ccp_alpha": alphas}
    return Tuned(setup.ours("DecisionTree"), grid, blocks=setup.train.blocks)


@single("readable tree", "tree")
def readable_tree(setup: Setup) -> Any:
    """At most 16 leaves, with their number tuned."""
    tree = setup.ours("DecisionTree", min_samples_leaf=3)
    return Tuned(tree, {"max_leaf_nodes": (2, 4, 8, 16)}, 20_000, setup.train.blocks)


@single("full tree", "tree")
def full_tree(setup: Setup) -> Any:
    """Grown until every leaf is pure."""
    return setup.ours("DecisionTree")


def deep_leaf_size(setup: Setup) -> int:
    """Leaves of one row, until a forest of them would fill gigabytes."""
    return 1 + len(setup.train) // 25_000


@ensemble("random forest", "forest")
def random_forest(setup: Setup) -> Any:
    """100 deep trees. A split sees the square root of the columns, or half for regression."""
    columns = "sqrt" if setup.train.classes else 0.5
    return setup.ours("RandomForest", max_features=columns, min_samples_leaf=deep_leaf_size(setup))


@ensemble("extra trees", "forest")
def extra_trees(setup: Setup) -> Any:
    """100 deep trees with random thresholds."""
    return setup.ours("ExtraTrees", min_samples_leaf=deep_leaf_size(setup))


@ensemble("gradient boosting", "boosting")
def gradient_boosting(setup: Setup) -> Any:
    """Up to 1,000 rounds at depth 6 and rate 0.1, on sampled rows and columns, stopped early."""
    return setup.ours(
        "GradientBoosting",
        n_estimators=1_000,
        max_depth=6,
        min_samples_leaf=int(np.clip(len(setup.train) // 25, 2, 20)),
        l2_regularization=1.0,
        subsample=0.8,
        max_features=0.5,
        n_iter_no_change=15,
        validation_fraction=0.2 if len(setup.train) < 2_000 else 0.1,
        tol=1e-5 if setup.train.classes else 0.0,  # Any other would depend on the unit.
    )


@ensemble("AutoBoost", "boosting")
def autoboost(setup: Setup) -> Any:
    """Unlike boosted members, each averaged over folds, with no settings."""
    return setup.ours("AutoBoost")


@ensemble("AutoEnsemble", "blend")
def autoensemble(setup: Setup) -> Any:
    """AutoBoost and the five smooth single models, weighed on shared folds, with no settings."""
    return setup.ours("AutoEnsemble")


def forest_and_boosting(setup: Setup) -> list[tuple[str, Any]]:
    return [("forest", random_forest(setup)), ("boosting", gradient_boosting(setup))]


@ensemble("even blend", "blend")
def even_blend(setup: Setup) -> Any:
    """The mean of the random forest and gradient boosting."""
    options = {"voting": "soft"} if setup.train.classes else {}
    return setup.pick(ensembles, "Voting")(forest_and_boosting(setup), **options)


@ensemble("bagging", "bagging")
def bagging(setup: Setup) -> Any:
    """50 deep trees on bootstrap samples."""
    tree = setup.ours("DecisionTree", min_samples_leaf=deep_leaf_size(setup))
    return setup.pick(ensembles, "Bagging")(
        tree, n_estimators=50, random_state=setup.seed, n_jobs=setup.threads
    )


@ensemble("stacking", "stacking")
def stacking(setup: Setup) -> Any:
    """The forest, boosting and a linear model, with non-negative weights learned out of fold."""
    # Tuning the logistic member inside every fold would cost more than the rest of the stack.
    blocks, members = setup.train.blocks, dict(forest_and_boosting(setup))
    plain = Encoded(logistic(setup) if setup.train.classes else Ridge(), setup.train.categorical)
    is_plain = (setup.train.classes or blocks) and setup.train.weights is None
    members["linear"] = plain if is_plain else linear(setup)
    if blocks:  # Inside a fold a member cannot tell which rows belong together, so none may tune.
        fixed = {"n_estimators": 150, "n_iter_no_change": None}
        members["boosting"].set_params(**fixed)
    if blocks and blocks.in_time_order:  # The earliest rows may all be of one class.
        later = (edge for edge in blocks.edges[1:] if np.ptp(setup.train.y[:edge]))
        blocks = replace(blocks, edges=(0, *later))
    folds = 5 if len(setup.train) <= 100 else 3 if len(setup.train) < 10_000 else 2
    return setup.pick(ensembles, "Stacking")(
        list(members.items()),
        final_estimator="non_negative",
        cv=blocks or KFold(folds, shuffle=True, random_state=setup.seed),
    )


@ensemble("AdaBoost", "AdaBoost")
def adaboost(setup: Setup) -> Any:
    """50 trees of depth 3 or 9, whichever validates better, calibrated on held-out rows."""
    model = setup.pick(ensembles, "AdaBoost")(setup.ours("DecisionTree"), random_state=setup.seed)
    tuner = Calibrated if setup.train.classes else Tuned
    return tuner(model, {"estimator__max_depth": (3, 9)}, 10_000, setup.train.blocks)
