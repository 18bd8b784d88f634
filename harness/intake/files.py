"""Opens a delimited text file, a workbook or a Parquet file as sheets. It only ever reads."""

import csv
import io
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from statistics import median_high

import chardet
import clevercsv
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from harness.errors import InputError
from harness.intake.batches import batches
from harness.intake.labels import cell_text, find_name, find_names, folded, listed
from harness.intake.sheet import Line, Sheet, check_shape, rows_at_a_time, unique_names

MOST_BYTES = 2_000_000_000
HEADER_WITHIN = 200
SNIFFED_LINES = 60
SNIFFED_CHARACTERS = 20_000
DETECTED_BYTES = 1 << 20
DETECTED_LINES = 1_000
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
ZIP = b"PK\x03\x04"
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
PARQUET = b"PAR1"
FORMATS = "Give a CSV, TSV, Excel or Parquet file."


@dataclass(frozen=True)
class Request:
    """The header is the first full row that holds one of the names `known`.

    With `in_batches`, rows come a few at a time, and one that holds any of `labels` is data.
    """

    known: Sequence[str]
    sheet: str | None = None
    encoding: str | None = None
    in_batches: bool = False
    labels: Collection[str] = ()


def read_file(path: Path, request: Request) -> Iterator[Sheet]:
    """The whole table as one sheet, or its batches."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path} is not a file. {FORMATS}")
        if not request.in_batches:
            check_size(size)
        with path.open("rb") as file:
            signature = file.read(4)
        if signature in (ZIP, OLD_EXCEL):
            yield from read_workbook(path, request)
        elif request.sheet is not None:
            raise InputError(f"{path} is not a workbook, so it has no sheets. Leave out --sheet.")
        else:
            yield from (read_parquet if signature == PARQUET else read_text)(path, request)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.") from None
    except (CalamineError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged or protected ({error}). {FORMATS}") from None


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"the file holds {size / 1e9:,.1f} GB, and the limit is {MOST_BYTES / 1e9:g} GB. "
            "Keep a sample of its rows."
        )


def read_parquet(path: Path, request: Request) -> Iterator[Sheet]:
    with parquet.ParquetFile(path) as file:
        about = file.metadata
        if request.in_batches and about.num_rows:
            tables: Iterable[pa.Table] = map(
                pa.table, file.iter_batches(rows_at_a_time(about.num_columns))
            )
        else:
            check_shape(about.num_rows, about.num_columns)
            groups = map(about.row_group, range(about.num_row_groups))
            check_size(sum(group.total_byte_size for group in groups))
            tables = [file.read()]
        for table in tables:
            yield Sheet.of(table.column_names, table.columns, "Parquet")


def header_place(rows: Sequence[list[str]], known: Sequence[str]) -> int | None:
    """A title or a note may hold a name too, but fills few cells."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    usual = median_high([*filter(None, filled)] or [0])
    keys = set(map(folded, known))
    places = (at for at, row in enumerate(rows) if not keys.isdisjoint(map(folded, row)))
    return next((at for at in places if filled[at] > usual / 2), None)


def under_header(lines: Iterator[Line], request: Request, origin: str) -> Iterator[Sheet]:
    head = list(islice(lines, HEADER_WITHIN))
    rows = [row for _, row in head]
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"the file is empty. {FORMATS}")
    place = header_place(rows, request.known)
    if place is None:
        fullest = max(rows, key=lambda row: sum(map(bool, row)))
        find_names(request.known, fullest)
        place = rows.index(fullest)
    header = rows[place]
    lines = chain(head[place + 1 :], lines)
    if request.in_batches:
        yield from batches(header, lines, origin, request.labels)
    else:
        yield Sheet.from_lines(header, lines, origin)


def detected_encoding(path: Path) -> str | None:
    """Judged by the start, and by the first later lines that are more than ASCII."""
    with path.open("rb") as file:
        raw = file.read(DETECTED_BYTES) + file.readline(DETECTED_BYTES)
        raw += b"".join(islice((line for line in file if not line.isascii()), DETECTED_LINES))
    return chardet.detect(
        raw, max_bytes=len(raw) or 1, prefer_superset=True, include_encodings=ENCODINGS
    )["encoding"]


def read_text(path: Path, request: Request) -> Iterator[Sheet]:
    encoding = request.encoding or detected_encoding(path)
    if encoding is None:
        raise InputError(f"{path} is not text. {FORMATS} If it is text, give its --encoding.")
    try:
        with path.open(encoding=encoding) as text:
            head = "".join(islice(text, SNIFFED_LINES))[:SNIFFED_CHARACTERS]
            if "\0" in head:
                raise InputError(f"{path} holds NUL bytes, so it is binary or damaged. {FORMATS}")
            dialect = clevercsv.Sniffer().sniff(head, delimiters=list(SEPARATORS))
            separator = (dialect and dialect.delimiter) or ","
            text.seek(0)
            if head.startswith("\N{BYTE ORDER MARK}"):  # It would hide a quote after it.
                text.read(1)
            origin = f"{encoding} text separated by {SEPARATORS[separator]}"
            for sheet in under_header(records(text, separator), request, origin):
                yield replace(sheet, separator=separator)
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    except UnicodeError:
        raise InputError(f"{path} is not {encoding} text. Give its --encoding.") from None


def records(text: io.TextIOWrapper, separator: str) -> Iterator[Line]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for row in reader:
            spanned = reader.line_num - number
            if spanned and swallows_rows(row, separator, spanned):
                raise csv.Error
            yield number, row
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"line {number:,} has a stray quote, or a value of over {csv.field_size_limit():,} "
            'characters. Remove the quote, or write it twice ("") inside a quoted value.'
        ) from None


def swallows_rows(row: list[str], separator: str, extra_lines: int) -> bool:
    """Two stray quotes pair up into one value, each of whose lines is a whole row."""
    counts = {line.count(separator) for line in separator.join(row).split("\n")}
    return counts == {len(row) - 1} and extra_lines + len(row) > 4


def read_workbook(path: Path, request: Request) -> Iterator[Sheet]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()))
    fractional: set[int] = set()

    def lines(rows: Iterable[list]) -> Iterator[Line]:
        for number, row in enumerate(rows, start=1):
            fractional.update(at for at, cell in enumerate(row) if type(cell) is float and cell % 1)
            yield number, [*map(cell_text, row)]

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        name = chosen_sheet(book, request)
        for sheet in under_header(lines(rows_of(book, name)), request, f"the sheet {name!r}"):
            columns = unique_names(sheet.headers)
            yield replace(sheet, with_points=frozenset(columns[at] for at in fractional))


def rows_of(book: CalamineWorkbook, name: str) -> Iterable[list]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_shape(sheet.height, sheet.width)
    return sheet.iter_rows() if sheet.height else ()


def chosen_sheet(book: CalamineWorkbook, request: Request) -> str:
    names, known = book.sheet_names, request.known
    if request.sheet is not None:
        return find_name(request.sheet, names, "sheet")
    if len(names) == 1:
        return names[0]

    def has_header(name: str) -> bool:
        head = [[*map(cell_text, row)] for row in islice(rows_of(book, name), HEADER_WITHIN)]
        return header_place(head, known) is not None

    holders = [*filter(has_header, names)]
    if len(holders) != 1:
        found = f"the sheets {listed(holders)} all have" if holders else "no sheet has"
        raise InputError(
            f"{found} a column {'among ' * (len(known) > 1)}{listed(known)}. "
            f"Give --sheet one of {listed(holders or names, 12)}."
        )
    return holders[0]
