"""Runs cases against a deadline, and predicts what the next would take."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from harness.errors import InputError
from harness.measure.fold import HELD_OUT, Fold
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
        seconds: float | None = None,
    ) -> list[Row]:
        """Measure each model on each fold. A case that takes more than `seconds` is stopped."""
        cases = [self.fold(model, size, fold) for fold in folds for model in models]
        share = 1 / min(self.workers.count, len(cases))  # Of a case's time, in time on the clock.
        new = [case for case in cases if not self.recall(case, share)]
        patience = (
            max(self.left, TIMEOUT_SECONDS) if seconds is None else round(max(seconds, 0.1), 1)
        )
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

    def has_run(self, model: Contender, size: int, fold: int) -> bool:
        return key_of(self.fold(model, size, fold).describe()) in self.rows

    def has_failed(self, model: Contender, size: int) -> bool:
        cases = (row for row in self.rows.values() if row["n_train"] == size)
        return any(row["model"] == model.name and row["status"] != "ok" for row in cases)

    def latest_loss(self, model: Contender) -> float:
        """Nothing, if it has none."""
        own = (row for row in reversed(self.rows.values()) if row["model"] == model.name)
        return next((row["loss"] for row in own if row["status"] == "ok"), 0.0)

    def held_out(self, model: Contender, size: int, folds: int) -> list[NDArray]:
        """Each fold's predictions. No folder keeps them, so a recalled case is run again."""
        cases = [self.fold(model, size, fold) for fold in range(folds)]
        rows = [self.rows[key_of(case.describe())] for case in cases]
        for case, row in zip(cases, rows, strict=True):
            if HELD_OUT not in row:
                row[HELD_OUT] = self.unrecorded(case)[0][HELD_OUT]
        return [row[HELD_OUT] for row in rows]

    def unrecorded(self, job: Fold) -> list[Row]:
        ((_, outcome),) = self.workers.run([self.announce(job)], max(self.left, TIMEOUT_SECONDS))
        if outcome.rows is None:
            raise InputError(
                f"cannot examine the {job.model.name!r} model: {outcome.reason}. Finished cases "
                "are kept, and --choose names another model."
            )
        return outcome.rows

    def cut(self, model: Contender, size: int, reason: str) -> None:
        """Record its first missing fold as skipped, so that those that finished are kept."""
        case = self.fold(
            model, size, next(it for it in count() if not self.has_run(model, size, it))
        )
        identity = f"{self.store.info.fingerprint}-cut"
        row = case.describe() | {"status": "skipped", "reason": reason, "identity": identity}
        self.store.add(CASES, [row])
        self.rows[key_of(row)] = row

    def estimate(self, model: Contender, size: int) -> float:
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
        fitting = row["fit_seconds"] * ratio ** (GROWTH if ratio > 1 else 0.7)
        return fitting + max(row["case_seconds"] - row["fit_seconds"] - row["warm_up_seconds"], 0)
