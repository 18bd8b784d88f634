"""From a file or a frame to the rows that models see, in the order in which they are split."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensembles.reading.cells import listed
from ensembles.reading.dates import NO_DAY, DateStyle
from ensembles.reading.numbers import Mark
from ensembles.serving.encoding import encode_frame
from ensembles.serving.readings import Reading, naming
from harness.data import Dataset
from harness.data.folds import LEAST_GROUPS, LEAST_TIMES, shuffled_order
from harness.errors import InputError, as_input_errors
from harness.intake import structure
from harness.intake.choices import Choices
from harness.intake.columns import Column, as_categories, read_column
from harness.intake.files import Request, read_file
from harness.intake.leaks import Leak, find_leaks
from harness.intake.screening import screened, with_date_parts, without_placeholders
from harness.intake.sheet import Sheet, check_shape
from harness.intake.target import Target, as_target, read_target


@dataclass(frozen=True, eq=False, kw_only=True)
class Prepared(Dataset):
    """A table as the models see it, and how it came to be so.

    `X` and `y` are arrays. `columns` names the features, `categorical` gives the places of those
    that hold level numbers, and `classes` names the numbers in `y`. `weights` are the rows', if a
    column gives them.
    """

    choices: Choices
    origin: str
    readings: dict[str, Reading]
    rows: int
    leaks: list[str]
    warnings: list[str]
    time_style: object = field(default=None, repr=False)

    @property
    def frame(self) -> pd.DataFrame:
        """`X` with the names of its columns and levels, as the library's estimators take it."""
        return self.labelled(self.X)

    @as_input_errors()
    def encode(self, frame: Any, *, as_frame: bool = False) -> Any:
        """New rows like `X`, or like `frame`, with each column found by name and read as before."""
        X = encode_frame(self.readings, frame)
        return self.labelled(X) if as_frame else X


def prepare(table: Any, target: str, **choices: Any) -> Prepared:
    """Read a file or a data frame exactly as `compare` does, and fit no model.

    Args:
        table: A path, or a pandas or Polars frame.
        target: The column to predict.
        **choices: Any of `task`, `group`, `time`, `weight`, `drop`, `keep`, `categorical`,
            `sheet`, `encoding`, `decimal` and `seed`, as for `compare`.
    """
    given = Choices(str(target), **choices)
    if isinstance(table, str | os.PathLike):
        (sheet,) = read_file(Path(table), Request([given.target], given.sheet, given.encoding))
    else:
        with as_input_errors():
            sheet = Sheet.from_frame(table)
        check_shape(len(sheet), len(sheet.columns))
    return Intake(sheet, given.spelled_as_in(sheet)).prepared()


class Intake:
    """The columns of one sheet, on their way to being features."""

    def __init__(self, sheet: Sheet, choices: Choices) -> None:
        if not len(sheet):
            raise InputError("the table has a header but no rows.")
        self.sheet = sheet
        self.choices = choices
        self.insisted = {*choices.keep, *choices.categorical}
        as_written = [*choices.keep, *filter(None, [choices.weight])]
        columns, notes = without_placeholders([*self.read()], choices.target, as_written)
        self.columns = {column.name: column for column in columns}
        self.warnings = [*sheet.warnings, *notes]

    def read(self) -> Iterator[Column]:
        sheet, decimal = self.sheet, self.choices.decimal
        usual = Mark(decimal, is_stated=True) if decimal else Mark(sheet.usual_mark)
        for name in sheet.columns:
            remedy = "" if name == self.choices.target else ", or use --drop or --categorical"
            with as_input_errors(), naming(name, remedy):
                column = self.column(name, Mark(".", True) if name in sheet.with_points else usual)
            yield column

    def column(self, name: str, mark: Mark) -> Column:
        choices, sheet = self.choices, self.sheet
        if name in choices.drop and name not in (choices.group, choices.time, choices.weight):
            return Column(name, Reading("dropped", "left out by --drop"), np.zeros(len(sheet)))
        as_written = name in self.insisted
        if name in choices.categorical or name == choices.group:
            cells = sheet.cells(name)
            column = as_categories(name, cells, as_written=as_written)
        else:
            cells = sheet.cells(name, mark.sign or ".")
            column = read_column(name, cells, mark, as_written)
        return as_target(column, cells, mark, as_written) if name == choices.target else column

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns.values() if column.kind != "dropped"]

    def prepared(self) -> Prepared:
        choices = self.choices
        labelled = len(self.columns[choices.target].present)
        rows = self.usable_rows()
        self.columns = {name: column.take(rows) for name, column in self.columns.items()}
        outcome = self.columns.pop(choices.target)
        target = read_target(outcome, choices.task)
        self.warnings += [*outcome.warnings, *target.warnings]
        time = None if choices.time is None else self.columns[choices.time]
        group = None if choices.group is None else self.columns[choices.group]
        weights = None if choices.weight is None else self.columns[choices.weight].values
        self.columns = {name: self.screened(each, rows) for name, each in self.columns.items()}
        hints = self.hints(target)
        leaks = self.remove_leaks(target)
        self.warnings += [warning for column in self.used for warning in column.warnings]
        features = self.features()
        units = time.values if time else self.units([*features.values()], target, group)
        if time:
            order = np.argsort(time.values, kind="stable")
        else:
            strata = target.y if target.classes else np.zeros(len(rows), int)
            order = shuffled_order(strata, units, choices.seed)
        levels = {column.name: column.reading.levels for column in self.used}
        categorical = [at for at, name in enumerate(features) if levels.get(name)]
        return Prepared(
            X=np.column_stack([values[order] for values in features.values()]),
            y=target.y[order],
            columns=tuple(features),
            categorical=tuple(categorical),
            classes=target.classes,
            levels=tuple(filter(None, levels.values())),
            units=None if units is None else units[order],
            in_time_order=time is not None,
            weights=None if weights is None else weights[order] / weights.mean(),
            choices=choices,
            origin=self.sheet.origin,
            readings={name: column.reading for name, column in self.columns.items()},
            rows=labelled,
            leaks=leaks,
            warnings=self.warnings + hints,
            time_style=time and time.reading.style,
        )

    def usable_rows(self) -> NDArray:
        is_usable = np.ones(len(self.sheet), bool)
        if self.choices.time is not None:
            check_times(self.columns[self.choices.time])
        for name in filter(None, (self.choices.target, self.choices.time)):
            lacks = is_usable & np.isnan(self.columns[name].values)
            if count := lacks.sum():
                rows = "1 row" if count == 1 else f"{count:,} rows"
                self.warnings.append(f"Left out {rows} with no value for {name!r}.")
            is_usable &= ~lacks
        if self.choices.weight is not None:
            check_weights((weights := self.columns[self.choices.weight]).take(is_usable))
            if count := (is_usable & (weights.values == 0)).sum():
                self.warnings.append(f"Left out the rows whose weight is 0, {count:,} in all.")
            is_usable &= weights.values > 0
        return np.flatnonzero(is_usable)

    def screened(self, column: Column, rows: NDArray) -> Column:
        name, choices = column.name, self.choices
        is_kept = name in choices.keep
        if name in choices.drop:
            return column.dropped("left out by --drop")
        if name == choices.group and not is_kept:
            return column.dropped("defines the groups")
        if name == choices.weight and not is_kept:
            return column.dropped("weighs the rows")
        if name == choices.time and column.kind == "numeric" and not is_kept:
            return column.dropped("orders the rows")
        if name not in self.insisted:
            column = screened(column, self.sheet, rows)
        return with_date_parts(column, trend=is_kept or choices.time is None)

    def hints(self, target: Target) -> list[str]:
        if self.choices.group is not None or self.choices.time is not None:
            return []
        hints = [*structure.group_hints(self.used, target), structure.time_hint(self.used, target)]
        return [hint for hint in hints if hint]

    def remove_leaks(self, target: Target) -> list[str]:
        if not self.used:
            return []
        return [self.settle(leak) for leak in list(find_leaks(self.used, target))]

    def settle(self, leak: Leak) -> str:
        """Leave out what must go, and say so."""
        if not leak.is_exact:
            return (
                f"Possible leak: {leak.formula} nearly gives the target away. It is kept: if it "
                "is not known when the prediction is needed, leave it out with --drop."
            )
        doomed = [name for name in leak.names if name not in self.choices.keep]
        for name in doomed:
            reason = f"a likely leak: {leak.formula} gives the target away"
            self.columns[name] = self.columns[name].dropped(reason)
        fate = f"Left out {listed(doomed, 9)}; --keep overrides that" if doomed else "Kept as asked"
        return f"Likely leak: {leak.formula} gives the target away. {fate}."

    def features(self) -> dict[str, NDArray]:
        features = [pair for column in self.used for pair in column.features.items()]
        if not features:
            reasons = [f"{name!r} ({each.reading.reason})" for name, each in self.columns.items()]
            why = f" Left out: {'; '.join(reasons[:5])}. --keep overrides that." if reasons else ""
            raise InputError(f"no column is left to predict {self.choices.target!r} from.{why}")
        if len(dict(features)) < len(features):
            raise InputError("a column has the name of another's date part. Rename or --drop it.")
        return dict(features)

    def units(
        self, features: list[NDArray], target: Target, group: Column | None
    ) -> NDArray | None:
        """Numbers for the rows, equal where no split may part them."""
        units = structure.copies_among(features, target.y)
        if units is not None:
            self.warnings.append(
                f"Repeated rows: {len(units) - units.max() - 1:,} with the same features as an "
                "earlier one, or nearly. Copies stay on one side of every split."
            )
        if group is None:
            return units
        groups = structure.group_numbers(group)
        units = groups if units is None else structure.joined(groups, units)
        if (count := len(np.unique(units))) < LEAST_GROUPS:
            raise InputError(
                f"--group needs {LEAST_GROUPS} groups that share no repeated row, and "
                f"{group.name!r} has {count}."
            )
        return units


def check_weights(column: Column) -> None:
    if column.kind != "numeric":
        raise InputError(f"--weight needs numbers, and {column.name!r} holds none.")
    if count := (~(column.values >= 0)).sum():
        raise InputError(
            f"--weight needs a number of 0 or more in every row, and {column.name!r} is empty or "
            f"negative in {count:,}."
        )


def check_times(column: Column) -> None:
    if column.kind == "categorical" or column.reading.style == DateStyle(NO_DAY):
        raise InputError(
            f"--time needs dates or numbers, and {column.name!r} holds neither. "
            "Write its dates like 2024-01-31."
        )
    if (count := len(np.unique(column.present))) < LEAST_TIMES:
        raise InputError(
            f"--time needs {LEAST_TIMES} different times, and {column.name!r} has {count}."
        )
