"""Where ensembles are said to be the wrong tool: readability, few rows and dirty data."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from harness.models.contenders import CONTENDERS
from harness.results.layout import Row
from harness.suites.experiments import experiment
from harness.suites.experiments.common.holdout import Holdout, holdouts

CLASS_TABLES = ("breast_cancer", "german_credit_numeric", "magic", "spambase", "satimage", "letter")


@experiment(seconds=8, means=["error", "loss", "leaves", "fidelity"])
def readability(threads: int) -> Iterator[Row]:
    """`fidelity` is how often a tree of that size, taught the forest's answers, repeats them."""
    for case in holdouts(CLASS_TABLES, [5_000], 4, threads):
        forest = case.fit(case.contender("random forest"))
        leaves = sum(tree.get_n_leaves() for tree in forest.estimators_)
        row = case.row(classes=len(case.train.classes))
        yield row | {
            "model": "random forest",
            "error": case.error(forest),
            "loss": case.loss(forest),
            "leaves": leaves,
        }
        train, test = (replace(part, y=forest.predict(part.X)) for part in (case.train, case.test))
        taught = replace(case, train=train, test=test)
        for most in 2 ** np.arange(1, 11):
            tree = case.ours("DecisionTree", max_leaf_nodes=int(most), min_samples_leaf=3)
            fidelity = 1 - taught.error(taught.fit(tree))
            case.fit(tree)
            yield row | {
                "model": "tree",
                "most_leaves": most,
                "error": case.error(tree),
                "loss": case.loss(tree),
                "leaves": tree.get_n_leaves(),
                "fidelity": fidelity,
            }


@experiment(seconds=3, means=["disagreement"])
def tree_disagreement(threads: int) -> Iterator[Row]:
    """The share of test rows on which two trees from different bootstrap samples differ."""
    for case in holdouts(
        ("magic", "spambase", "satimage"), (25, 50, 100, 200, 500, 1_000, 3_000), 5, threads
    ):
        bagged = case.fit(case.ours("RandomForest", n_estimators=10, max_features=1.0))
        votes = [tree.predict(case.test.X) for tree in bagged.estimators_]
        yield case.row(
            disagreement=np.mean([one != other for one, other in combinations(votes, 2)])
        )


def with_gaps(case: Holdout) -> Holdout:
    """Three cells in ten go missing, in training and in use."""
    random = case.random
    return case.with_columns(
        *(
            np.where(random.uniform(size=part.X.shape) < 0.3, np.nan, part.X)
            for part in (case.train, case.test)
        )
    )


def with_leak(case: Holdout) -> Holdout:
    """A column that gives the label away in training, and is unrelated to it in use."""
    random = case.random
    labels = (case.train.y, random.permutation(case.test.y))
    return case.with_columns(
        *(
            np.column_stack([part.X, random.normal(y, 0.25)])
            for part, y in zip((case.train, case.test), labels, strict=True)
        )
    )


FAULTS: dict[str, Callable[[Holdout], Holdout]] = {
    "none": lambda case: case,
    "wrong labels": lambda case: case.with_flipped_labels(0.2)[0],
    "missing values": with_gaps,
    "leak": with_leak,
}


@experiment(seconds=12, means=["loss", "error"])
def dirty_data(threads: int) -> Iterator[Row]:
    for clean in holdouts(CLASS_TABLES[:4], [2_000], 4, threads):
        for fault, spoil in FAULTS.items():
            case = spoil(clean)
            for name in ("linear", "pruned tree", "random forest", "gradient boosting"):
                model = case.fit(case.contender(name))
                yield case.row(
                    fault=fault,
                    model=name,
                    is_ensemble=CONTENDERS[name].is_ensemble,
                    loss=case.loss(model),
                    error=case.error(model),
                )
