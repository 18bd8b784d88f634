"""The single models and the ensembles. A builder's docstring is its entry on the method page."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn import neighbors
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import KFold
from sklearn.svm import SVR

import ensembles
from ensembles import Encoded
from harness.data import Dataset
from harness.models.kernel import SupportVectors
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
    most_rows: int | None = None

    @property
    def description(self) -> str:
        return self.build.__doc__ or ""

    def obstacle(self, n_train: int) -> str | None:
        if self.most_rows and n_train > self.most_rows:
            return f"too slow above {self.most_rows:,} rows"
        return None

    def trial(self, setup: Setup) -> Trial:
        model, train = self.build(setup), setup.train
        return Trial(partial(model.fit, train.X, train.y, **setup.structure_for(model)))


CONTENDERS: dict[str, Contender] = {}


def contender(
    name: str, family: str, *, is_ensemble: bool, most_rows: int | None = None
) -> Callable[[Builder], Builder]:
    def register(build: Builder) -> Builder:
        CONTENDERS[name] = Contender(name, family, is_ensemble, build, most_rows)
        return build

    return register


single = partial(contender, is_ensemble=False)
ensemble = partial(contender, is_ensemble=True)


@single("constant", "constant")
def constant(setup: Setup) -> Any:
    """Predicts the mean, or the share of each class."""
    return setup.trees("DecisionTree", min_samples_split=10**9)


def encoded_width(data: Dataset, knots: int = 0) -> int:
    """About how many columns a linear model gets."""
    numbers = (len(data.columns) - len(data.levels)) * (1 + knots)
    return numbers + sum(1 + min(len(levels), Encoded.MOST_LEVELS) for levels in data.levels)


def logistic(setup: Setup, knots: int = 0) -> LogisticRegression:
    # Under a weak penalty L-BFGS needs hundreds of steps, where Newton's method needs ten.
    is_narrow = encoded_width(setup.train, knots) <= MOST_NEWTON_COLUMNS
    solver = "newton-cholesky" if is_narrow and setup.train.task == "binary" else "lbfgs"
    return LogisticRegression(solver=solver, max_iter=3000)


def penalised(setup: Setup, knots: int = 0) -> Any:
    blocks = setup.train.blocks
    if not setup.train.classes and blocks:  # Ridge's own tuning leaves out one row at a time.
        return Tuned(Ridge(), {"alpha": np.logspace(4, -3, 8).tolist()}, 20_000, blocks)
    if not setup.train.classes:
        return RidgeCV(alphas=np.logspace(-6, 5, 23))
    # The penalty acts as a prior, so its best value hardly moves with more rows.
    costs = [1 / penalty for penalty in (300, 30, 5, 1, 0.1, 0.01)]
    return Tuned(logistic(setup, knots), {"C": costs}, 5_000, blocks)


@single("linear", "linear")
def linear(setup: Setup) -> Any:
    """Ridge or logistic regression, with a tuned penalty."""
    return Encoded(penalised(setup), setup.train.categorical)


@single("splines", "linear")
def splines(setup: Setup) -> Any:
    """The same on linear splines of each column: curves, but no interactions."""
    return Encoded(penalised(setup, knots=6), setup.train.categorical, knots=6)


@single("nearest neighbours", "neighbours")
def nearest_neighbours(setup: Setup) -> Any:
    """Weighted by distance, with the number of neighbours tuned."""
    counts = [count for count in (150, 50, 20, 10, 5, 3, 1) if count <= len(setup.train) / 2]
    model = setup.pick(neighbors, "KNeighbors")(weights="distance", algorithm="brute")
    return Encoded(Tuned(model, {"n_neighbors": counts}, 20_000), setup.train.categorical)


@single("support vectors", "kernel", most_rows=10_000)
def support_vectors(setup: Setup) -> Any:
    """An RBF support vector machine with tuned width and cost, calibrated on held-out rows."""
    train = setup.train
    tuner: type[Tuned]
    if train.classes:
        tuner, model, unit = Calibrated, SupportVectors(decision_function_shape="ovo"), 1.0
    else:
        unit = train.y.std()
        tuner, model = Tuned, SVR(epsilon=0.1 * unit)
    # A high cost makes the solver crawl on anything but a small table.
    costs = (0.3, 3, 30, 300) if len(train) <= 200 else (1, 10)
    grid = {
        "gamma": [width / len(train.columns) for width in (0.03, 0.3, 1.5)],
        "C": [cost * unit for cost in costs],
    }
    return Encoded(tuner(model, grid, most_rows=2_500), train.categorical)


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
    return Tuned(setup.trees("DecisionTree"), grid, blocks=setup.train.blocks)


@single("readable tree", "tree")
def readable_tree(setup: Setup) -> Any:
    """At most 16 leaves, with their number tuned."""
    tree = setup.trees("DecisionTree", min_samples_leaf=3)
    return Tuned(tree, {"max_leaf_nodes": (2, 4, 8, 16)}, 20_000, setup.train.blocks)


@single("full tree", "tree")
def full_tree(setup: Setup) -> Any:
    """Grown until every leaf is pure."""
    return setup.trees("DecisionTree")


def deep_leaf_size(setup: Setup) -> int:
    """Leaves of one row, until a forest of them would fill gigabytes."""
    return 1 + len(setup.train) // 25_000


@ensemble("bagging", "bagging")
def bagging(setup: Setup) -> Any:
    """50 deep trees on bootstrap samples."""
    tree = setup.trees("DecisionTree", min_samples_leaf=deep_leaf_size(setup))
    return setup.pick(ensembles, "Bagging")(
        tree, n_estimators=50, random_state=setup.seed, n_jobs=setup.threads
    )


@ensemble("random forest", "forest")
def random_forest(setup: Setup) -> Any:
    """100 deep trees. A split sees the square root of the columns, or half for regression."""
    columns = "sqrt" if setup.train.classes else 0.5
    return setup.trees("RandomForest", max_features=columns, min_samples_leaf=deep_leaf_size(setup))


@ensemble("extra trees", "forest")
def extra_trees(setup: Setup) -> Any:
    """100 deep trees with random thresholds."""
    return setup.trees("ExtraTrees", min_samples_leaf=deep_leaf_size(setup))


@ensemble("AdaBoost", "AdaBoost")
def adaboost(setup: Setup) -> Any:
    """50 trees of depth 3 or 9, whichever validates better, calibrated on held-out rows."""
    model = setup.pick(ensembles, "AdaBoost")(setup.trees("DecisionTree"), random_state=setup.seed)
    tuner = Calibrated if setup.train.classes else Tuned
    return tuner(model, {"estimator__max_depth": (3, 9)}, 10_000, setup.train.blocks)


@ensemble("gradient boosting", "boosting")
def gradient_boosting(setup: Setup) -> Any:
    """Up to 1,000 rounds at depth 6 and rate 0.1, on sampled rows and columns, stopped early."""
    return setup.trees(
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
    return setup.trees("AutoBoost")


def forest_and_boosting(setup: Setup) -> list[tuple[str, Any]]:
    return [("forest", random_forest(setup)), ("boosting", gradient_boosting(setup))]


@ensemble("even blend", "blend")
def even_blend(setup: Setup) -> Any:
    """The mean of the random forest and gradient boosting."""
    options = {"voting": "soft"} if setup.train.classes else {}
    return setup.pick(ensembles, "Voting")(forest_and_boosting(setup), **options)


@ensemble("stacking", "stacking")
def stacking(setup: Setup) -> Any:
    """The forest, boosting and a linear model, with non-negative weights learned out of fold."""
    # Tuning the logistic member inside every fold would cost more than the rest of the stack.
    blocks, members = setup.train.blocks, dict(forest_and_boosting(setup))
    plain = Encoded(logistic(setup) if setup.train.classes else Ridge(), setup.train.categorical)
    members["linear"] = plain if setup.train.classes or blocks else linear(setup)
    if blocks:  # Inside a fold a member cannot tell which rows belong together, so none may tune.
        fixed = {"n_estimators": 150, "n_iter_no_change": None}
        members["boosting"].set_params(**fixed)
    folds = 5 if len(setup.train) <= 100 else 3 if len(setup.train) < 10_000 else 2
    return setup.pick(ensembles, "Stacking")(
        list(members.items()),
        final_estimator="non_negative",
        cv=blocks or KFold(folds, shuffle=True, random_state=setup.seed),
    )
