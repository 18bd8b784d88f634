"""`ensembles predict`: a table in, one line of CSV out for each of its rows."""

import gc
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import csv

from ensembles.io.replacing import replacing
from harness.errors import InputError
from harness.intake.encoding import encode_sheet
from harness.intake.files import Request, read_file
from harness.intake.sheet import Sheet
from harness.serving.predictor import Predictor, load

FORMULA = re.compile(r"[-+=@].*\w", re.DOTALL)  # Signs alone, such as + and -, run nothing.


def predict(
    model: Path, table: Path, out: Path | None, sheet: str | None, encoding: str | None
) -> None:
    if out and out.exists() and any(it.exists() and it.samefile(out) for it in (model, table)):
        raise InputError(f"the predictions would replace {out}. Choose another --out.")
    predictor = load(model, warm_up=False)
    gc.freeze()  # Or millions of short-lived rows make the collector walk every import.
    request = Request([*predictor.columns], sheet, encoding, in_batches=True)
    sheets = read_file(table, request)
    try:
        with destination(out) as file:
            write_answers(predictor, sheets, file)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"cannot write {out or 'the output'}: {error.strerror or error}."
        ) from None


def write_answers(predictor: Predictor, sheets: Iterable[Sheet], file: IO[bytes]) -> None:
    labels = [*map(inert, predictor.labels)]
    noted: set[str] = set()
    for at, sheet in enumerate(sheets):
        X, notes = encode_sheet(predictor.readings, sheet)
        for note in (
            *sheet.warnings,
            *(it for name in notes if name not in noted for it in notes[name]),
        ):
            print(f"Note: {note}", file=sys.stderr)
        noted.update(notes)
        options = csv.WriteOptions(include_header=at == 0)
        csv.write_csv(pa.table(predictor.answers(X, labels)), file, options)
    file.flush()


def inert(label: Any) -> Any:
    """After an apostrophe, a spreadsheet shows text that it would have run as a formula."""
    return f"'{label}" if isinstance(label, str) and FORMULA.match(label) else label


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
