"""The autoboost suite: AutoBoost against its peers' defaults, and against searches for more."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

import ensembles
from harness.data import TABLES
from harness.measure.case import Case, Timing
from harness.models.needs import Needs
from harness.models.peers import peer_model
from harness.models.trial import Setup, Trial
from harness.results.layout import AUTOBOOST, REFERENCE, Row
from harness.suites.races.boosting import peer, peer_trial
from harness.suites.races.entrant import Builder, Entrant, RaceSetup, Work

# These played no part in choosing AutoBoost's defaults. Each has its number of splits.
SET_ASIDE = {
    "glass": 5, "tecator": 5, "ionosphere": 5, "vehicle": 5, "vowel": 5, "concrete": 5,
    "spambase": 3, "satimage": 3, "magic": 3, "diamonds": 2, "flights_delay": 1,
}  # fmt: skip
MOST_TRAINING_ROWS, MOST_TEST_ROWS = 120_000, 20_000
FIVE_FOLD_ROWS, MOST_ROUNDS, PATIENCE = 2_500, 2_000, 30
TIMING = Timing(seconds_per_timing=0.05, settle_seconds=0.1)


def our_model(setup: Setup) -> Any:
    return setup.pick(ensembles, "AutoBoost")(random_state=setup.seed, n_jobs=setup.threads)


def autoboost(setup: RaceSetup) -> Trial:
    """No settings."""
    return setup.trial(our_model(setup))


def drawn_settings(library: str, random: np.random.Generator) -> dict[str, Any]:
    def between(low: float, high: float) -> float:
        return math.exp(random.uniform(math.log(low), math.log(high)))

    shared = {
        "learning_rate": between(0.02, 0.2),
        "subsample": random.uniform(0.6, 1),
        "colsample_bytree": random.uniform(0.4, 1),
        "reg_lambda": between(0.01, 10),
    }
    if library == "XGBoost":
        return shared | {
            "max_depth": int(random.integers(3, 11)),
            "min_child_weight": between(0.1, 10),
        }
    leaves = {"num_leaves": round(between(6, 128)), "min_child_samples": round(between(2, 50))}
    return shared | leaves | {"subsample_freq": 1, "extra_trees": random.random() < 0.5}


@dataclass
class Search:
    """Tries the defaults, then random settings until time is up, and refits the best."""

    library: str
    setup: RaceSetup = field(repr=False)
    seconds: float

    def fit(self, X: Any, y: np.ndarray) -> Any:
        deadline = time.perf_counter() + self.seconds
        random = np.random.default_rng(self.setup.seed)
        tried = [self.tried({"learning_rate": 0.1}, X, y)]
        while time.perf_counter() < deadline:
            tried.append(self.tried(drawn_settings(self.library, random), X, y))
        _, best = min(tried, key=lambda attempt: attempt[0])
        return peer_model(self.library, self.setup, **best).fit(X, y)

    def tried(
        self, settings: dict[str, Any], X: Any, y: np.ndarray
    ) -> tuple[float, dict[str, Any]]:
        """Return the validation loss, and the settings with the rounds that it chose."""
        splitter = (StratifiedKFold if self.setup.train.classes else KFold)(5)
        folds = islice(splitter.split(X, y), 5 if len(y) <= FIVE_FOLD_ROWS else 1)
        loss, rounds = np.mean([self.stopped(settings, X, y, *fold) for fold in folds], axis=0)
        return loss, settings | {"n_estimators": math.ceil(1.1 * rounds)}

    def stopped(
        self, settings: dict[str, Any], X: Any, y: np.ndarray, fit: Any, test: Any
    ) -> tuple[float, int]:
        stopping = {"n_estimators": MOST_ROUNDS, "early_stopping_rounds": PATIENCE}
        model = peer_model(self.library, self.setup, **settings, **stopping)
        if self.library == "XGBoost":
            model.fit(X.take(fit, 0), y[fit], eval_set=[(X.take(test, 0), y[test])], verbose=False)
        else:
            model.fit(X.take(fit, 0), y[fit], eval_X=X.take(test, 0), eval_y=y[test])
        [[losses]] = (scores.values() for scores in model.evals_result_.values())
        return min(losses), int(np.argmin(losses)) + 1


def searched(library: str, multiple: int, setup: RaceSetup) -> Trial:
    start = time.perf_counter()
    autoboost(setup).fit()
    seconds = multiple * (time.perf_counter() - start)
    return peer_trial(library, setup, Search(library, setup, seconds))


def entrants() -> Iterator[tuple[Entrant, bool]]:
    """Each with whether it is a search, which runs on fewer splits."""

    def entrant(name: str, build: Builder, *needs: str) -> Entrant:
        return Entrant(name, "boosting", build, Work(), Needs.of(*needs))

    yield entrant(AUTOBOOST, autoboost), False
    yield entrant(REFERENCE, partial(peer, REFERENCE), "catboost"), False
    for library in ("LightGBM", "XGBoost"):
        yield entrant(library, partial(peer, library), library.lower()), False
        for multiple in (1, 10):
            name = f"{library}, {multiple}× search"
            yield entrant(name, partial(searched, library, multiple), library.lower()), True


def untuned_cases(threads: int) -> Iterator[Case]:
    for name, repeats in SET_ASIDE.items():
        rows = len(TABLES[name].load())
        n_train = min(rows - rows // 4, MOST_TRAINING_ROWS)
        n_test = min(rows // 4, MOST_TEST_ROWS)
        for repeat in range(repeats):
            for entrant, is_search in entrants():
                if not is_search or repeat < max(1, repeats - 2):
                    yield Case(
                        name, TABLES[name], entrant, n_train, n_test, repeat, threads, TIMING
                    )


def reliability(threads: int) -> Iterator[Row]:
    """How often a class is right, by the probability that AutoBoost gives it."""
    for name in ("spambase", "magic", "satimage", "vehicle"):
        data = TABLES[name].load()
        chances, hits = [], []
        for fit, test in KFold(3, shuffle=True, random_state=0).split(data.X):
            model = our_model(Setup(data, 0, threads)).fit(data.X[fit], data.y[fit])
            chances.append(model.predict_proba(data.X[test]).ravel())
            hits.append((data.y[test, None] == model.classes_).ravel())
        stated = np.concatenate(chances)
        happened = np.concatenate(hits)
        for tenth in range(10):
            is_in = np.minimum(stated * 10, 9).astype(int) == tenth
            shares = {"stated": stated[is_in].mean(), "observed": happened[is_in].mean()}
            yield {"dataset": name, "count": int(is_in.sum())} | shares
