"""Splits of any real table, bundled or packaged."""

from collections.abc import Iterator

from harness.data import TABLES, Dataset
from harness.data.folds import rotating_split
from harness.suites.experiments.common.holdout import Holdout
from harness.suites.tables.packaged import PACKAGED

PARTS, MOST_TEST_ROWS = 3, 4_000


def real(name: str) -> Dataset:
    return (TABLES[name] if name in TABLES else PACKAGED[name]).load()


def samples(tables: dict[str, Dataset], rows: int, repeats: int, threads: int) -> Iterator[Holdout]:
    for name, data in tables.items():
        for repeat in range(repeats):
            train, test = rotating_split(data, rows, MOST_TEST_ROWS, PARTS, repeat)
            yield Holdout(data.take(train), repeat, threads, data.take(test), name)
