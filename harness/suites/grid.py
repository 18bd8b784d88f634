"""The grid's design: each table's sizes and splits, and which cases the results so far ask for."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

from harness.analyse.cell import repeats_needed
from harness.data import Dataset, Source
from harness.data.folds import outer_folds
from harness.data.splits import FOLDS, Repeats
from harness.errors import InputError
from harness.measure.case import Case, Draw
from harness.models.contenders import Contender
from harness.models.rivals import WrongTaskError, rival_of
from harness.results.layout import UNREADABLE, Row

# Training rows, and the most repeats. A table gets the small sizes and one large one.
SMALL_SIZES = {100: 3, 1_000: 2}
LARGE_SIZES = {10_000: 3, 40_000: 2, 1_000_000: 1}
ROOM, ROOM_IN_TIME = 1.4, 2  # A table has this many rows for each that it trains on.
FEWEST_TEST_ROWS, MOST_TEST_ROWS = 3_000, 10_000  # If it can spare them.
SCREENING_ROWS = 600  # That every model is tested on, before the leaders are picked.
# At its defaults it can take longer than all the other models together.
SLOW_PEER, SLOW_PEER_ROWS = "CatBoost", 40_000


class Entry(NamedTuple):
    """What planning must know of a table, which it need not load."""

    source: Source
    rows: int
    in_time_order: bool = False
    most_parts: int = FOLDS
    most_train: float = math.inf

    @classmethod
    def of(cls, source: Source, data: Dataset, most_train: float = math.inf) -> Entry:
        return cls(source, len(data), data.in_time_order, len(outer_folds(data)), most_train)

    @property
    def largest(self) -> tuple[int, int, int]:
        """Training rows, parts and most repeats. A small table is cross-validated whole."""
        room = ROOM_IN_TIME if self.in_time_order else ROOM
        size = max((it for it in LARGE_SIZES if it * room <= self.rows), default=0)
        if self.in_time_order:  # Each part is a period of the second half.
            parts = 2 * self.most_parts
        else:
            parts = math.ceil(self.rows / (self.rows - size)) if size else self.most_parts
        whole = self.rows * (parts - 1) // parts
        return size or whole, parts, min(LARGE_SIZES.get(size, FOLDS), self.most_parts)

    def cases(self, models: Sequence[Contender], threads: int) -> Iterator[Draw]:
        largest, parts, most = self.largest
        sizes = {size: count for size, count in SMALL_SIZES.items() if size * ROOM <= largest}
        for size, count in (sizes | {largest: most}).items():
            n_test = min(self.rows // parts, max(FEWEST_TEST_ROWS, 2 * size), MOST_TEST_ROWS)
            first = math.ceil(SCREENING_ROWS / min(n_test, 3 * size))
            # One period shows no drift, and one part is too little of a small table.
            least = 2 if self.in_time_order or size not in LARGE_SIZES else 1
            repeats = Repeats(min(first, count), least, count)
            draw = partial(Draw, self.source.name, self.source, parts=parts, repeats=repeats)
            has_time = largest == size <= SLOW_PEER_ROWS
            for repeat, model in product(range(count), models):
                if size <= self.most_train and (has_time or model.name != SLOW_PEER):
                    yield draw(model, size, n_test, repeat, threads)


@dataclass(frozen=True)
class Unreadable:
    """In place of a file, so that the results say why it is missing from them."""

    name: str
    reason: str

    def load(self) -> Dataset:
        raise InputError(self.reason)

    def case(self, threads: int) -> Case:
        return Case(
            self.name, self, Contender(UNREADABLE, "constant", False, str), 0, 0, 0, threads
        )


def own_models(against: Sequence[str], source: Source) -> Iterator[Contender]:
    """Those that suit this table's task."""
    for name in against:
        with suppress(WrongTaskError):
            yield rival_of(name, source.load())


def grid_cases(
    entries: Iterable[Entry], models: Sequence[Contender], against: Sequence[str], threads: int
) -> list[Case]:
    """All that may be needed. The largest come first, so that no worker waits for a last one."""
    cases: list[Case] = []
    for entry in entries:
        every = {it.name.lower(): it for it in (*models, *own_models(against, entry.source))}
        cases += entry.cases([*every.values()], threads)
    names = {case.model.name.lower() for case in cases}
    if cases and (unused := [name for name in against if name.lower() not in names]):
        raise InputError(
            f"{unused[0]} suits no table: classes need a classifier with predict_proba, and "
            "numbers a regressor."
        )
    return sorted(cases, key=lambda case: -case.n_train)


def needed(cases: Sequence[Case], done: Iterable[Row]) -> list[Case]:
    by_cell, results = defaultdict(list), defaultdict(list)
    for case in cases:
        by_cell[case.dataset, case.n_train].append(case)
    for row in done:
        results[row["dataset"], row["n_train"]].append(row)
    chosen: list[Case] = []
    for key, cell in by_cell.items():
        limits = cell[0].repeats if isinstance(cell[0], Draw) else Repeats()
        counts = repeats_needed((case.model.name for case in cell), results[key], limits)
        chosen += (case for case in cell if case.repeat < counts[case.model.name])
    return chosen
