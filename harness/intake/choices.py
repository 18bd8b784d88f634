"""What the user has said about the table, checked against its header."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ensembles.reading.cells import listed
from harness.errors import InputError, as_input_errors
from harness.intake.names import find_name
from harness.intake.sheet import Sheet

TASKS = ("classification", "regression")


@dataclass(frozen=True)
class Choices:
    target: str
    task: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.task not in (None, *TASKS):
            raise InputError(f"the task is {' or '.join(TASKS)}, not {self.task!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark is '.' or ',', not {self.decimal!r}.")
        if self.group is not None and self.time is not None:
            raise InputError("give --group or --time, not both.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}.")

    def spelled_as_in(self, sheet: Sheet) -> Self:
        def one(name: object) -> str:
            return find_name(str(name), [*sheet.columns])

        def several(names: Sequence[str]) -> list[str]:
            return [one(name) for name in ([names] if isinstance(names, str) else names)]

        exact = replace(
            self,
            target=one(self.target),
            group=None if self.group is None else one(self.group),
            time=None if self.time is None else one(self.time),
            weight=None if self.weight is None else one(self.weight),
            drop=several(self.drop),
            keep=several(self.keep),
            categorical=several(self.categorical),
        )
        with as_input_errors():
            sheet.check_unrepeated(exact.target)
        if exact.target in (exact.group, exact.time, exact.weight, *exact.drop):
            raise InputError(f"{exact.target!r} is the target, so it can have no other role.")
        if both := set(exact.drop) & {*exact.keep, *exact.categorical}:
            raise InputError(f"cannot both drop and use {listed(sorted(both))}.")
        return exact
