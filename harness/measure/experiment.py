"""A function that answers one question with a small table of its own."""

import ast
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pandas as pd

from harness.measure.job import Skipped
from harness.measure.provenance import HARNESS, Needs, digest_files
from harness.results.layout import BOOKKEEPING, ORIGIN, Row, experiment_table

ExperimentFunction = Callable[[int], pd.DataFrame | Iterable[Row]]


@cache
def imported_files(path: Path) -> list[Path]:
    """The harness's files that this one names in a `from … import`, the only form it uses."""
    names = [
        name
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("harness.")
        for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    ]
    stems = [HARNESS.parent.joinpath(*name.split(".")) for name in names]
    files = (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py"))
    return [file for file in files if file.is_file()]


def source_files(function: Callable) -> set[Path]:
    """The function's own file, and the harness's files that it imports, however indirectly."""
    found: set[Path] = set()
    new = {Path(inspect.getfile(inspect.unwrap(function)))}
    while new:
        found |= new
        new = {file for path in new for file in imported_files(path)} - found
    return found


@dataclass(frozen=True, repr=False)
class Experiment:
    function: ExperimentFunction
    expected_seconds: float
    threads: int
    needs: Needs = field(default_factory=Needs)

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
        if taken := sorted(set(table) & {*BOOKKEEPING, *ORIGIN}):
            raise ValueError(f"the runner needs the column names {taken} for itself")
        return table.to_dict("records")
