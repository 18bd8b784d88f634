"""Opens a delimited text file, a workbook or a Parquet file as sheets. It only ever reads."""

import csv
import datetime as dt
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import chardet
import clevercsv
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from ensembles.reading.cells import listed, text_of
from ensembles.reading.names import unique_names
from harness.errors import InputError
from harness.intake.header import HEADER_WITHIN, Line, header_place, split_header
from harness.intake.margins import is_filled, with_margins_named, without_margins
from harness.intake.names import find_name
from harness.intake.sheet import Sheet, check_shape, rows_at_a_time

MOST_BYTES = 2_000_000_000
SNIFFED_LINES = 60
SNIFFED_CHARACTERS = 20_000
DETECTED_BYTES = 1 << 20
DETECTED_LINES = 1_000
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
ZIP = b"PK\x03\x04"
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
PARQUET = b"PAR1"
FORMATS = "Give a CSV, TSV, Excel or Parquet file."


@dataclass(frozen=True)
class Request:
    """The header is the first full row that holds one of the names `known`.

    With `in_batches`, rows come a few at a time and none is left out, since an answer is matched to
    its row by position alone.
    """

    known: Sequence[str]
    sheet: str | None = None
    encoding: str | None = None
    in_batches: bool = False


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
            yield replace(Sheet.of(table.column_names, table.columns), origin="Parquet")


def under_header(lines: Iterator[Line], request: Request, origin: str) -> Iterator[Sheet]:
    head = list(islice(lines, HEADER_WITHIN))
    if not any(is_filled(row) for _, row in head):
        raise InputError(f"the file is empty. {FORMATS}")
    header, body, notes = split_header(head, request.known)
    rows = data_rows(header, chain(body, lines))
    if not request.in_batches:
        sheet = Sheet.from_rows(header, filter(is_filled, rows), origin)
        yield without_margins(replace(sheet, warnings=notes))
        return
    size = rows_at_a_time(len(header))
    block, is_first = list(islice(rows, size)), True
    while block or is_first:
        following = list(islice(rows, size))
        sheet = replace(Sheet.from_rows(header, iter(block), origin), warnings=notes * is_first)
        yield with_margins_named(sheet, is_first, is_last=not following)
        block, is_first = following, False


def data_rows(header: list[str], lines: Iterator[Line]) -> Iterator[list[str]]:
    """Rows as wide as the header, less blank lines and repeats of the header."""
    width, blank_lines = len(header), 0
    for number, row in lines:
        if len(row) != width:
            if extra := "".join(row[width:]).strip():
                raise InputError(
                    f"line {number:,} has {len(row):,} cells and the header {width:,}, leaving "
                    f"{extra[:30]!r} over. Put quotes around any value that holds the separator."
                )
            if len(row) < 2 and not is_filled(row):
                blank_lines += 1
                continue
            row = (row + [""] * width)[:width]  # noqa: PLW2901
        if width == 1:  # There, a blank line between two others is an empty cell.
            yield from [[""]] * blank_lines
            blank_lines = 0
        if row != header:
            yield row


def detected_encoding(path: Path) -> str | None:
    """Judged by the start, and by the first later lines that are more than ASCII."""
    with path.open("rb") as file:
        raw = file.read(DETECTED_BYTES) + file.readline(DETECTED_BYTES)
        raw += b"".join(islice((line for line in file if not line.isascii()), DETECTED_LINES))
    if raw.isascii() and b"\0" not in raw:  # chardet would name its superset, Windows-1252.
        return "utf-8"
    return chardet.detect(
        raw, max_bytes=len(raw), prefer_superset=True, include_encodings=ENCODINGS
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
            separator = separator_of(head, request.known)
            text.seek(0)
            if head.startswith("\N{BYTE ORDER MARK}"):  # It would hide a quote after it.
                text.read(1)
            origin = f"{encoding} text separated by {SEPARATORS[separator]}"
            for sheet in under_header(records(text, separator), request, origin):
                yield replace(sheet, mark="." if separator in ", " else None)
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    except UnicodeError:
        raise InputError(f"{path} is not {encoding} text. Give its --encoding.") from None


def separator_of(head: str, known: Sequence[str]) -> str:
    """The one that the sniffer finds, unless only another gives the header its names."""
    dialect = clevercsv.Sniffer().sniff(head, delimiters=[it for it in SEPARATORS if it != " "])
    sniffed = (dialect and dialect.delimiter) or ","
    lines = head.lstrip("\N{BYTE ORDER MARK}").splitlines()
    for separator in (sniffed, *SEPARATORS):
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        place = header_place(rows, known)
        # Spaces would also find a name among the words of a title.
        if place is not None and (separator == sniffed or is_table(rows[place:])):
            return separator
    return sniffed


def is_table(rows: list[list[str]]) -> bool:
    width, widths = len(rows[0]), [len(row) for row in rows[1:] if row]
    return width > 1 and sum(each - width in (0, 1) for each in widths) >= 0.8 * len(widths)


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


def cell_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell)
    return text_of(cell.total_seconds() if isinstance(cell, dt.timedelta) else cell)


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
