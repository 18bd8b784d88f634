"""Where a file's header is, and what it names the columns."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from statistics import median_high
from typing import NamedTuple

from ensembles.reading.cells import tidy
from ensembles.reading.names import folded
from ensembles.reading.numbers import is_quantity
from harness.errors import InputError
from harness.intake.names import find_names, name_words

HEADER_WITHIN = 200
JOINER = ": "

Line = tuple[int, list[str]]


def filled(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def header_place(rows: Sequence[list[str]], known: Sequence[str]) -> int | None:
    """The first row that holds a known name. A title or a note may too, but fills few cells."""
    usual = median_high([*filter(None, map(filled, rows))] or [0])
    keys = {folded(part) for name in known for part in (name, name.partition(JOINER)[0])}
    holds = [not keys.isdisjoint(map(folded, row)) for row in rows] + [False]
    for at, row in enumerate(rows):
        if holds[at] and (
            filled(row) > usual / 2 or (not holds[at + 1] and has_two_rows(rows[at:]))
        ):
            return at
    return None


class Heading(NamedTuple):
    """A column's first two cells, and the filled ones under them."""

    top: str
    second: str
    below: list[str]
    is_in_block: bool  # Of columns that share the top cell of their first.

    @property
    def holds_data(self) -> bool:
        return self.second in self.below or is_quantity(self.second)

    @property
    def is_telling(self) -> bool:
        """Whether a row of data would have a number here, or a label that others have."""
        return all(map(is_quantity, self.below)) or len(set(self.below)) <= len(self.below) / 2


def headings(rows: Sequence[list[str]]) -> list[Heading]:
    columns = [[*map(tidy, cells)] for cells in zip_longest(*rows, fillvalue="")]
    start = next(at for at, (top, *_) in enumerate(columns) if top)
    follows = [at > start and not it[0] and any(it) for at, it in enumerate(columns)] + [False]
    return [
        Heading(top, second, [*filter(None, below)], follows[at] or follows[at + 1])
        for at, (top, second, *below) in enumerate(columns)
    ]


def has_two_rows(rows: Sequence[list[str]]) -> bool:
    """A survey names each block of options once, and the options in a second row."""
    if len(rows) < 3 or filled(rows[0]) < 2 or filled(rows[0]) == len(rows[1]):
        return False
    columns = [column for column in headings(rows) if column.top or column.below]
    options = [column.second for column in columns if column.is_in_block]
    # An option's cells may repeat its name, so the other columns are the better judges.
    judges = [column for column in columns if not column.is_in_block] or columns
    is_odd = any(it.is_telling or not it.second for it in judges if it.below)
    return bool(options) and all(options) and is_odd and not any(it.holds_data for it in judges)


def joined(rows: Sequence[list[str]]) -> list[str]:
    names, block = [], ""
    for column in headings(rows):
        block = column.top or block
        names.append(block + JOINER + column.second if column.is_in_block else column.top)
    return names


def has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R starts each row with a name of its own, and leaves it out of the header."""
    if not rows or any(len(row) != len(header) + 1 for row in rows):
        return False

    def names_rows(at: int) -> bool:
        names = {row[at] for row in rows if re.fullmatch(r"\d+|.*[^\W\d_].*", row[at])}
        return len(names) == len(rows)

    if not (names_rows(0) and any(row[-1].strip() for row in rows)):
        return False
    if name_words(header[0])[-1] in ("", "id", "name") and not names_rows(1):
        raise InputError(
            f"each row has one cell more than the header, and {header[0]!r} could name the first "
            "or the second. Add the missing name to the header: at its start, for R's row names."
        )
    return True


def split_header(
    head: list[Line], known: Sequence[str]
) -> tuple[list[str], list[Line], tuple[str, ...]]:
    """The columns' names, the lines of `head` that lie under them, and any note on the layout."""
    rows = [row for _, row in head]
    place = header_place(rows, known)
    if place is None:
        fullest = max(rows, key=filled)
        find_names(known, fullest)
        place = rows.index(fullest)
    header, body = rows[place], head[place + 1 :]
    if has_row_names(header, [row for _, row in body if row]):
        note = "Each row has one cell more than the header, so the first is read as the row's name."
        return ["", *header], body, (note,)
    if has_two_rows(rows[place:]):
        return joined(rows[place:]), body[1:], ("The header has two rows, read as one.",)
    return header, body, ()
