"""`ensembles predict`: a table in, one line of CSV out for each of its rows."""

import gc
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from ensembles.io.replacing import replacing
from ensembles.reading.numbers import is_quantity
from ensembles.serving.encoding import encode_table
from harness.errors import InputError, as_input_errors
from harness.intake.files import Request, read_file
from harness.intake.names import find_name
from harness.intake.sheet import Sheet
from harness.results.cells import inert
from harness.serving.loading import Predictor, load


class Extras(NamedTuple):
    """The columns to write besides the prediction."""

    keep: Sequence[str] = ()
    interval: float | None = None
    explain: int = 0


def predict(
    model: Path,
    table: Path,
    out: Path | None,
    sheet: str | None,
    encoding: str | None,
    extras: Extras = Extras(),  # noqa: B008 (it cannot change)
) -> None:
    if out and out.exists() and any(it.exists() and it.samefile(out) for it in (model, table)):
        raise InputError(f"the predictions would replace {out}. Choose another --out.")
    predictor = load(model, warm_up=False)
    gc.freeze()  # Or millions of short-lived rows make the collector walk every import.
    known = [] if predictor.is_positional else [*predictor.columns]
    sheets = read_file(table, Request(known, sheet, encoding, in_batches=True))
    try:
        with destination(out) as file:
            write_answers(predictor, sheets, extras, file)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"cannot write {out or 'the output'}: {error.strerror or error}."
        ) from None


def write_answers(
    predictor: Predictor, sheets: Iterable[Sheet], extras: Extras, file: IO[bytes]
) -> None:
    noted: set[str] = set()
    for at, sheet in enumerate(sheets):
        with as_input_errors():
            named = numbered(sheet, len(predictor.columns)) if predictor.is_positional else sheet
            X, notes = encode_table(predictor.readings, named)
            answers = predictor.answers(X, extras.interval, extras.explain)
            columns = copied(sheet, extras.keep, answers)
        columns |= {name: defused(column) for name, column in answers.items()}
        for note in (
            *sheet.warnings,
            *(it for name in notes if name not in noted for it in notes[name]),
        ):
            print(f"Note: {note}", file=sys.stderr)
        noted.update(notes)
        options = csv.WriteOptions(include_header=at == 0)
        csv.write_csv(pa.table(columns), file, options)
    file.flush()


def copied(sheet: Sheet, wanted: Sequence[str], taken: Iterable[str]) -> dict[str, Any]:
    """Columns as they were written, with any leading zeros."""
    columns = {}
    for name in (find_name(each, [*sheet.columns]) for each in wanted):
        sheet.check_unrepeated(name)
        if name in taken:
            raise InputError(f"cannot keep {name!r}, since the output has a column of that name.")
        column = sheet.columns[name]
        if pa.types.is_nested(column.type) or "binary" in str(column.type):
            raise InputError(f"cannot keep {name!r}, since a CSV file cannot hold {column.type}.")
        cells = [*map(inert, column.cast(pa.string()).to_pylist())]
        columns[inert(name)] = pa.array(cells, pa.string())
    return columns


def numbered(sheet: Sheet, count: int) -> Sheet:
    """For a model that was fitted to an array, and so knows its columns only by their places."""
    names = [*map(str, range(count))]
    if set(names) <= set(sheet.columns):
        return sheet
    if len(sheet.columns) != count or any(map(is_quantity, sheet.headers)):
        raise InputError(
            f"the model was fitted without column names. Give it just its {count} columns, in the "
            "order of training and under a header of names."
        )
    places = dict(zip(sheet.columns, names, strict=True))
    columns = dict(zip(names, sheet.columns.values(), strict=True))
    points = frozenset(places[name] for name in sheet.with_points)
    return replace(sheet, columns=columns, headers=names, with_points=points)


def defused(column: NDArray) -> NDArray:
    if column.dtype.kind not in "OU":
        return column
    labels, places = np.unique(column, return_inverse=True)
    return np.array([*map(inert, labels.tolist())], str)[places]


@contextmanager
def destination(out: Path | None) -> Iterator[IO[bytes]]:
    """An old file stays whole until the new one is complete."""
    if out is None:
        yield sys.stdout.buffer
    elif out.exists() and not out.is_file():  # A pipe or a device must not be replaced.
        with out.open("wb") as file:
            yield file
    else:
        with replacing(out) as file:
            yield file
