"""Table 2 of Breiman's "Bagging Predictors" (1996) and of his "Random Forests" (2001).

The published errors are from second-hand transcriptions, chiefly the audits in
github.com/AmirshayanHamidin/qrc-shot-wall, and were not checked against the papers themselves.
Pima diabetes and soybean are left out, since they do not ship with the package.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, RepeatedKFold

from harness.data import TABLES, Dataset
from harness.results.layout import Row
from harness.suites.experiments import experiment
from harness.suites.experiments.common.holdout import Holdout

BAGGING_MODELS = ("pruned tree", "bagging")
BAGGING_PERCENT = {"breast_cancer": (5.9, 3.7), "ionosphere": (11.2, 7.9), "glass": (30.4, 23.6)}
FOREST_MODELS = ("AdaBoost", "forest, selection", "forest, single input", "one tree")
FOREST_PERCENT = {
    "glass": (22.0, 20.6, 21.2, 36.9),
    "breast_cancer": (3.2, 2.9, 2.7, 6.3),
    "sonar": (15.6, 15.9, 18.0, 31.7),
    "vowel": (4.1, 3.4, 3.3, 30.4),
    "ionosphere": (6.4, 7.1, 7.5, 12.7),
    "vehicle": (23.2, 25.8, 26.4, 33.1),
    "german_credit_numeric": (23.5, 24.4, 26.2, 33.3),
    "letter": (3.4, 3.5, 4.7, 19.8),
    "satimage": (8.8, 8.6, 10.5, 17.2),
}
FIXED_TRAINING_ROWS = {"letter": 15_000, "satimage": 4_435}


def paper_splits(name: str, threads: int) -> Iterator[Holdout]:
    """Repeated rows stay in, as they did for Breiman.

    He held out a random tenth 100 times. Five rounds of ten folds estimate the same error with less
    noise in half the fits, since every row is tested equally often.
    """
    frame = TABLES[name].read()
    data = Dataset.from_frame(frame.drop(columns="target"), frame.target)
    splits: Any = RepeatedKFold(n_splits=10, n_repeats=5, random_state=0).split(data.X)
    if name in FIXED_TRAINING_ROWS:
        splits = [np.split(np.arange(len(data)), [FIXED_TRAINING_ROWS[name]])]
    for seed, (train, test) in enumerate(splits):
        yield Holdout(data.take(train), seed, threads, data.take(test), name)


def compared(name: str, models: tuple, errors: tuple, published: tuple) -> Iterator[Row]:
    for model, error, percent in zip(models, errors, published, strict=True):
        yield {"dataset": name, "model": model, "published": percent / 100, "error": error}


def pruned_tree(case: Holdout) -> Any:
    """Pruned to the fewest errors in ten-fold cross-validation. A tie goes to the smaller tree."""
    X, y = case.train.X, case.train.y
    tree = case.ours("DecisionTree")
    path = tree.cost_complexity_pruning_path(X, y).ccp_alphas.clip(0)
    alphas = np.unique(np.quantile(np.sqrt(path[1:] * path[:-1]), np.linspace(0, 1, 10)))
    folds = list(KFold(10, shuffle=True, random_state=case.seed).split(X))

    def misses(alpha: float) -> int:
        tree.set_params(ccp_alpha=alpha)
        return sum(
            (tree.fit(X[fit], y[fit]).predict(X[held]) != y[held]).sum() for fit, held in folds
        )

    best = min(alphas[::-1], key=misses)
    return case.fit(tree.set_params(ccp_alpha=best))


@experiment(seconds=15, means=["error"])
def breiman_bagging(threads: int) -> Iterator[Row]:
    """Breiman pruned each bagged tree against the original rows. Ours are left whole."""
    for name, published in BAGGING_PERCENT.items():
        for case in paper_splits(name, threads):
            models = pruned_tree(case), case.fit(case.ours("Bagging", n_estimators=50))
            yield from compared(name, BAGGING_MODELS, tuple(map(case.error, models)), published)


def one_tree(case: Holdout, forest: Any) -> float:
    """The mean error of ten of the forest's trees, each on the rows that it did not draw."""
    X, y = case.train.X, case.train.y
    members = zip(forest.estimators_[:10], forest.estimators_samples_, strict=False)
    return np.mean([np.delete(tree.predict(X) != y, drawn).mean() for tree, drawn in members])


def forest_errors(case: Holdout) -> tuple[float, ...]:
    single, several = (
        case.fit(case.ours("RandomForest", max_features=columns, oob_score=True))
        for columns in (1, int(np.log2(len(case.train.columns)) + 1))
    )
    selected = max(single, several, key=lambda forest: forest.oob_score_)
    # A deep tree that is given the weights soon fits every row, which ends the boosting. A forest
    # of one tree draws its rows by those weights instead.
    member = case.ours("RandomForest", n_estimators=1, max_features=1.0)
    boosted = case.fit(case.ours("AdaBoost", estimator=member, n_estimators=50))
    return case.error(boosted), case.error(selected), case.error(single), one_tree(case, selected)


@experiment(seconds=60, means=["error"])
def breiman_forests(threads: int) -> Iterator[Row]:
    """One tree's error depends on which forest is selected, and on `vowel` that is a toss-up.

    The two forests tie there, but a tree that tries one column errs far more than one that tries
    four, so the mean over the splits moves with how often each wins.
    """
    for name, published in FOREST_PERCENT.items():
        for case in paper_splits(name, threads):
            yield from compared(name, FOREST_MODELS, forest_errors(case), published)
