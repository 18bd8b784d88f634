"""Reads a run's folder, and says what to do when it cannot."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args

import pandas as pd

from harness.errors import InputError
from harness.results.layout import (
    BOOKKEEPING,
    CASES,
    COLUMNS,
    FORMAT,
    INFO,
    KEY,
    ORIGIN,
    OWN_TABLES,
    SETTLED,
    RunInfo,
    Status,
    experiment_table,
    machine_name,
)
from harness.results.study import SUITE

HALF_A_TICK = 1 / 128  # Of Windows' CPU clock, in seconds.


def command(folder: Path, suite: str) -> str:
    place = f'"{folder}"' if " " in str(folder) else folder
    verb = {SUITE: "compare …", OWN_TABLES: "bench --data …"}.get(suite, f"bench --suite {suite}")
    return f"`ensembles {verb} --out {place}`"


@contextmanager
def explaining(path: Path, remake: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{path} is missing. {remake} makes it.") from None
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{path} is damaged, or is not ours ({one_line(str(error))}). "
            f"Move it away, and {remake} makes it again."
        ) from None


def one_line(text: str) -> str:
    return " ".join(text.split())[:300]


def read_info(folder: Path, suite: str) -> RunInfo:
    path = folder / INFO
    remake = command(folder, suite)
    with explaining(path, remake):
        fields = json.loads(path.read_text("utf-8"))
        if fields["format"] > FORMAT:
            raise InputError(
                f"{path} has format {fields['format']}, and this version reads format {FORMAT}. "
                f"Upgrade ensembles-lab, or move the folder away and run {remake}."
            )
        return RunInfo(**fields)


def parse_table(content: bytes, types: dict[str, str]) -> pd.DataFrame:
    # A last line with no end is an append that a kill or a full disk cut short.
    whole_lines = io.BytesIO(content[: content.rfind(b"\n") + 1])
    dtypes = types | dict.fromkeys(ORIGIN, "str")
    table = pd.read_csv(whole_lines, dtype=dtypes, keep_default_na=False, na_values=[""])
    if missing := [name for name in types if name not in table]:
        raise ValueError(f"it has no column {missing[0]}")
    if table.identity.isna().any() or not table.status.isin(get_args(Status)).all():
        raise ValueError("a row lacks its status or its identity")
    return table.reindex(columns=table.columns.union(ORIGIN, sort=False))


def read_cases(folder: Path, suite: str) -> pd.DataFrame:
    with explaining(folder / CASES, command(folder, suite)):
        cases = parse_table((folder / CASES).read_bytes(), COLUMNS)
        measured = cases[cases.status == "ok"]
        if not (measured.loss >= 0).all() or measured.block_influence.isna().any():
            raise ValueError("a measured case lacks its loss")
    return cases.drop_duplicates(KEY, keep="last", ignore_index=True)


def read_experiment(folder: Path, suite: str, table: str) -> pd.DataFrame:
    with explaining(folder / table, command(folder, suite)):
        rows = parse_table((folder / table).read_bytes(), dict.fromkeys(BOOKKEEPING, "str"))
        if rows.empty:
            raise ValueError("it has no rows")
    return rows


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    info: RunInfo
    cases: pd.DataFrame  # Only those from the machine in `info`, so that no chart can pool times.
    foreign: int = 0  # How many are left out for that reason.

    @classmethod
    def read(cls, folder: Path, suite: str = "quick") -> Self:
        """`suite` is the one to suggest if the folder does not say which it holds."""
        info = read_info(folder, suite)
        cases = read_cases(folder, info.suite)
        if len(cases) < info.recorded:
            raise InputError(
                f"{folder / CASES} is damaged: it holds {len(cases):,} of the {info.recorded:,} "
                f"cases that were recorded. {command(folder, info.suite)} measures the rest."
            )
        is_foreign = cases.machine.notna() & (cases.machine != machine_name(info.machine))
        return cls(folder, info, cases[~is_foreign].reset_index(drop=True), int(is_foreign.sum()))

    @property
    def command(self) -> str:
        return command(self.folder, self.info.suite)

    @property
    def measured(self) -> pd.DataFrame:
        return self.cases[self.cases.status == "ok"]

    @property
    def outdated(self) -> int:
        """Cases left from other code, by a partial run since."""
        return int((~self.cases.identity.str.startswith(self.info.fingerprint)).sum())

    @property
    def experiments(self) -> dict[str, pd.DataFrame]:
        """Every experiment's table by name, failed or not, with the runner's columns."""
        names = sorted(path.stem for path in self.folder.glob(experiment_table("*")))
        return {name: self._experiment(name) for name in names}

    @property
    def finished_experiments(self) -> list[str]:
        return [name for name, rows in self.experiments.items() if rows.status[0] == "ok"]

    @property
    def is_partial(self) -> bool:
        return len(self.cases) < self.info.planned

    @property
    def unmeasured(self) -> pd.DataFrame:
        """The cases and experiments that failed or were skipped."""
        tables = [
            rows.assign(dataset=name, model="experiment") for name, rows in self.experiments.items()
        ]
        columns = ["dataset", "model", "status", "reason"]
        rows = pd.concat([table[columns] for table in (self.cases, *tables)], ignore_index=True)
        return rows[rows.status != "ok"]

    @property
    def failures(self) -> pd.DataFrame:
        return self.unmeasured.loc[lambda rows: ~rows.status.isin(SETTLED)]

    def experiment(self, name: str) -> pd.DataFrame:
        """The table that the experiment of this name returned."""
        rows = self._experiment(name)
        if rows.status[0] != "ok":
            raise InputError(
                f"{self.folder / experiment_table(name)} records a failure ({rows.reason[0]}). "
                f"{self.command} tries again."
            )
        # Release 0.1.0 recorded zero for a fit between two ticks, and times are compared as ratios.
        return rows.drop(columns=[*BOOKKEEPING, *ORIGIN]).replace({"cpu_seconds": 0}, HALF_A_TICK)

    def _experiment(self, name: str) -> pd.DataFrame:
        return read_experiment(self.folder, self.info.suite, experiment_table(name))
