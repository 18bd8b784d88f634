"""The one writer of a run's folder.

A case is one appended line, and every other write replaces a whole file at once. So a kill or a
full disk can cost only the case in hand.
"""

import csv
import io
import json
import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

import filelock
import pandas as pd

from ensembles.io.replacing import replacing
from harness.errors import InputError
from harness.results.layout import (
    CASES,
    COLUMNS,
    INFO,
    KEY,
    ORIGIN,
    REPORT,
    REPORT_MARK,
    SETTLED,
    SHAPE,
    Row,
    RunInfo,
)
from harness.results.reading import one_line, read_cases, read_experiment, read_info
from harness.results.study import EXTRA_COLUMNS, SUITE

LOCK = ".ensembles.lock"


def cell(value: object) -> object:
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return int(value) if value.is_integer() else f"{value:.7g}"
    return value


def csv_lines(rows: Iterable[Iterable]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue()


class Store:
    """Open one with `open_store`, which holds the folder's lock.

    A run that plans as it goes has no `planned_keys` until it ends.
    """

    def __init__(self, folder: Path, info: RunInfo, planned_keys: Collection[tuple] | None) -> None:
        self.folder = folder
        self.info = info
        self._planned_keys = planned_keys
        self.columns = [*COLUMNS, *ORIGIN, *(EXTRA_COLUMNS if info.suite == SUITE else SHAPE)]
        self._check_ownership()
        if not (folder / INFO).exists():
            self._write_info(info)
        self._changed = False
        self.tidy()

    @property
    def cases(self) -> pd.DataFrame:
        exists = (self.folder / CASES).exists()
        return (self._read(CASES) if exists else pd.DataFrame()).reindex(columns=self.columns)

    @property
    def current(self) -> list[Row]:
        """The cases from this code on this machine."""
        rows = self.cases.to_dict("records")
        return [row for row in rows if row["identity"].startswith(self.info.fingerprint)]

    def expect(self, planned: int) -> None:
        """Say how many cases a whole run now has. The next new row records it."""
        self.info, self._changed = replace(self.info, planned=planned), False

    def keep_only(self, keys: Collection[tuple]) -> None:
        self._planned_keys = keys
        self.tidy()

    def conclude(self, keys: Collection[tuple], study: dict) -> None:
        self._write_info(replace(self.info, planned=len(keys), study=study))
        self.keep_only(keys)

    def finished(self, tables: Iterable[str]) -> set[str]:
        """The identities of the jobs that these tables already settle."""
        stored = [self._read(table) for table in tables if (self.folder / table).exists()]
        return {key for rows in stored for key in rows.identity[rows.status.isin(SETTLED)]}

    def add(self, table: str, rows: list[Row]) -> None:
        if not self._changed:  # A run that measures nothing keeps the date of the one that did.
            self._write_info(self.info)
            self._changed = True
        rows = [row | {"reason": one_line(row["reason"])} for row in rows]
        if table == CASES:
            with (self.folder / CASES).open("a", encoding="utf-8", newline="") as file:
                file.write(csv_lines([row.get(name) for name in self.columns] for row in rows))
        else:
            self._write_table(table, pd.DataFrame(rows))

    def tidy(self) -> None:
        """Leave one row for each planned case, and no half-written line."""
        cases = self.cases
        if self._planned_keys is not None:
            cases = cases.loc[pd.MultiIndex.from_frame(cases[KEY]).isin(self._planned_keys)]
        self._write_table(CASES, cases)
        self._write_info(replace(read_info(self.folder, self.info.suite), recorded=len(cases)))

    def write(self, name: str, text: str) -> None:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft:
            draft.write(text.encode())

    def _read(self, table: str) -> pd.DataFrame:
        if table == CASES:
            return read_cases(self.folder, self.info.suite)
        return read_experiment(self.folder, self.info.suite, table)

    def _write_table(self, name: str, table: pd.DataFrame) -> None:
        self.write(name, csv_lines([table.columns, *table.itertuples(index=False)]))

    def _write_info(self, info: RunInfo) -> None:
        self.write(INFO, json.dumps(asdict(info), indent=2) + "\n")

    def _check_ownership(self) -> None:
        """A file that we cannot read as one of ours is never overwritten."""
        if (self.folder / INFO).exists():
            held = read_info(self.folder, self.info.suite).suite
            if held != self.info.suite:
                raise InputError(f"{self.folder} holds the {held} suite. Choose another --out.")
        if (self.folder / CASES).exists():
            self._read(CASES)
        report = self.folder / REPORT
        if report.exists() and REPORT_MARK.encode() not in report.read_bytes():
            raise InputError(f"{report} is not one of our reports. Move it, or change --out.")


@contextmanager
def open_store(
    folder: Path, info: RunInfo, planned_keys: Collection[tuple] | None
) -> Iterator[Store]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / LOCK, blocking=False):
            store = Store(folder, info, planned_keys)
            try:
                yield store
            finally:
                with suppress(OSError):  # Readers cope with an untidy table.
                    store.tidy()
    except filelock.Timeout:
        raise InputError(
            f"another run is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror or error}. Finished cases are kept. Put "
            "that right and run the same command again, or choose another --out."
        ) from None
