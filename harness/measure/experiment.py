"""A function that answers one question with a small table of its own."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from harness.measure.job import Skipped
from harness.measure.provenance import HARNESS, digest_files, files_in
from harness.models.needs import Needs
from harness.results.layout import BOOKKEEPING, ORIGIN, Row, experiment_table

ExperimentFunction = Callable[[int], pd.DataFrame | Iterable[Row]]

# What an experiment may use besides the measuring code, which every job's identity covers.
SHARED_CODE = (
    "analyse",
    "appraisal",
    "comparing",
    "results",
    "serving",
    "suites/experiments/common",
    "suites/tables",
)


def source_files(function: Callable) -> set[Path]:
    """Its own file and what experiments share, so that an edit to one outdates no other."""
    shared = files_in(HARNESS / name for name in SHARED_CODE)
    return {Path(inspect.getfile(function)), *shared}


def mean_of_repeats(rows: pd.DataFrame, measures: Sequence[str]) -> pd.DataFrame:
    """Merge the rows that differ only in these columns, and add the first one's standard error."""
    groups = rows.groupby(list(rows.columns.drop(list(measures))), sort=False, dropna=False)
    spread = {f"{measures[0]}_se": groups[measures[0]].sem(), "repeats": groups.size()}
    return groups.mean().assign(**spread).reset_index()


@dataclass(frozen=True, repr=False)
class Experiment:
    function: ExperimentFunction
    expected_seconds: float
    threads: int
    needs: Needs = field(default_factory=Needs)
    means: Sequence[str] = ()  # The columns to average over repeats.

    def __repr__(self) -> str:
        code = digest_files(source_files(self.function))
        return f"{self.label} {self.threads} {code} {self.needs}"

    @property
    def label(self) -> str:
        return f"experiments/{self.function.__name__}"

    @property
    def table(self) -> str:
        return experiment_table(self.function.__name__)

    def describe(self) -> Row:
        return {}

    def run(self) -> list[Row]:
        if reason := self.needs.obstacle:
            raise Skipped(reason)
        table = pd.DataFrame(self.function(self.threads))
        if table.empty:
            raise ValueError("the experiment gave no rows")
        if self.means:
            table = mean_of_repeats(table, self.means)
        if taken := sorted(set(table) & {*BOOKKEEPING, *ORIGIN}):
            raise ValueError(f"the runner needs the column names {taken} for itself")
        return table.to_dict("records")
