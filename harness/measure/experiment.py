"""A function that answers one question with a small table of its own."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.measure.provenance import digest_files
from harness.results.layout import BOOKKEEPING, ORIGIN, Row, experiment_table

ExperimentFunction = Callable[[int], pd.DataFrame | Iterable[Row]]


def source_files(function: Callable) -> set[Path]:
    """The function's own file, and those of the harness's modules that the file imports from."""
    module = inspect.getmodule(function)
    imported = {inspect.getmodule(value) for value in vars(module).values()}
    ours = {other for other in imported if other and other.__name__.startswith("harness.")}
    return {Path(inspect.getfile(function)), *(Path(inspect.getfile(each)) for each in ours)}


@dataclass(frozen=True, repr=False)
class Experiment:
    function: ExperimentFunction
    expected_seconds: float
    threads: int

    def __repr__(self) -> str:
        return f"{self.label} {self.threads} {digest_files(source_files(self.function))}"

    @property
    def label(self) -> str:
        return f"experiments/{self.function.__name__}"

    @property
    def table(self) -> str:
        return experiment_table(self.function.__name__)

    def describe(self) -> Row:
        return {}

    def run(self) -> list[Row]:
        table = pd.DataFrame(self.function(self.threads))
        if table.empty:
            raise ValueError("the experiment gave no rows")
        if taken := sorted(set(table) & {*BOOKKEEPING, *ORIGIN}):
            raise ValueError(f"the runner needs the column names {taken} for itself")
        return table.to_dict("records")
