"""Runs cases against a deadline, and predicts what the next would take."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd
from tqdm import tqdm

from harness.measure.fold import Fold
from harness.measure.runner import TIMEOUT_SECONDS, identity_of, run_and_store
from harness.measure.workers import Workers
from harness.models.contenders import Contender
from harness.results.layout import CASES, Row, key_of
from harness.results.store import Store

GROWTH = 1.1  # Fitting time grows as this power of the rows.


@dataclass
class Budget:
    fold: Callable[[Contender, int, int], Fold]
    store: Store
    workers: Workers
    deadline: float
    progress: tqdm
    overhead_rows: float = 0  # Any fit also costs about as much as this many more rows would.
    rows: dict[tuple, Row] = field(default_factory=dict)

    def __post_init__(self) -> None:
        earlier = self.store.cases.loc[lambda cases: cases.status == "ok"]
        self._earlier = {row["identity"]: row for row in earlier.to_dict("records")}

    @property
    def left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def cases(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows.values(), columns=self.store.columns)

    def run(
        self,
        models: Sequence[Contender],
        size: int,
        folds: Iterable[int] = (0,),
        *,
        whatever_it_takes: bool = False,
    ) -> list[Row]:
        """Measure each model on each fold, side by side if there are several workers."""
        cases = [self.fold(model, size, fold) for fold in folds for model in models]
        share = 1 / min(self.workers.count, len(cases))  # Of a case's time, in time on the clock.
        new = [case for case in cases if not self.recall(case, share)]
        patience = round(max(self.left, TIMEOUT_SECONDS if whatever_it_takes else 0.1), 1)
        for _, (row,) in run_and_store(map(self.announce, new), self.workers, self.store, patience):
            self.deadline += share * row.get("compile_seconds", 0)
            self.rows[key_of(row)] = row
        return [self.rows[key_of(case.describe())] for case in cases]

    def recall(self, case: Fold, share: float) -> bool:
        """Say whether this run or an earlier one has measured it."""
        key, identity = key_of(case.describe()), identity_of(case, self.store)
        if self.rows.get(key, {}).get("identity") == identity:
            return True
        if row := self._earlier.get(identity):
            # Charged all the same, so that a resumed run follows the plan of an unbroken one.
            self.deadline -= share * row["case_seconds"]
            self.rows[key] = row
        return row is not None

    def announce(self, case: Fold) -> Fold:
        self.progress.set_postfix_str(f"{case.model.name}, {case.n_train:,} rows", refresh=False)
        self.progress.update(max(self.progress.total - max(self.left, 0) - self.progress.n, 0))
        return case

    def waves(self, folds: int) -> list[range]:
        """The folds, in groups that can run at once."""
        width = self.workers.count
        return [range(folds)[first : first + width] for first in range(0, folds, width)]

    def run_folds(self, model: Contender, size: int, folds: int, spare: float = 0) -> bool:
        """Run them until one fails. Return False as soon as the rest would eat into `spare`."""
        waves = self.waves(folds)
        for done, wave in enumerate(waves):
            is_new = key_of(self.fold(model, size, wave[-1]).describe()) not in self.rows
            if is_new and self.estimate(model, size) * (len(waves) - done) > self.left - spare:
                return False
            if any(row["status"] != "ok" for row in self.run([model], size, wave)):
                break
        return True

    def cut(self, model: Contender, size: int, reason: str) -> None:
        case = self.fold(model, size, 0)
        identity = f"{self.store.info.fingerprint}-cut"
        row = case.describe() | {"status": "skipped", "reason": reason, "identity": identity}
        self.store.add(CASES, [row])
        self.rows[key_of(row)] = row

    def estimate(self, model: Contender, size: int, growth: float = GROWTH) -> float:
        """Seconds for one fold, from the nearest size measured. Nothing, if there is none."""
        rows = [
            row
            for row in self.rows.values()
            if row["model"] == model.name and row["status"] == "ok"
        ]
        if not rows:
            return 0.0
        # The latest of them, since a worker's first cases also load code.
        row = min(reversed(rows), key=lambda row: max(row["n_train"] / size, size / row["n_train"]))
        ratio = (size + self.overhead_rows) / (row["n_train"] + self.overhead_rows)
        fitting = row["fit_seconds"] * ratio ** (growth if ratio > 1 else 0.7)
        return fitting + max(row["case_seconds"] - row["fit_seconds"] - row["warm_up_seconds"], 0)
