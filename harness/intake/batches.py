"""Rows to predict, a few at a time, so that memory does not grow with the file.

An answer is matched to its row by position alone. So a row is left out only on firmer grounds than
a comparison needs, and an empty row among full ones keeps its place.
"""

import re
from collections.abc import Collection, Iterator
from itertools import islice, repeat

from harness.intake.labels import folded
from harness.intake.sheet import Line, Sheet, check_shape, data_rows, is_filled, rows_at_a_time

# One word alone is more likely an identifier with no values than a note.
BARE = re.compile(r"\s*+((?=\S*\w)\S++)?\s*")


def batches(
    header: list[str], lines: Iterator[Line], origin: str, labels: Collection[str]
) -> Iterator[Sheet]:
    """At least one sheet, though it may have no rows. `labels` are the model's levels, folded."""

    def is_data(row: list[str]) -> bool:
        return bool(BARE.fullmatch(" ".join(row))) or any(folded(cell) in labels for cell in row)

    check_shape(0, len(header))
    rows = up_to_the_last_filled(data_rows(header, lines))
    size = rows_at_a_time(len(header))
    block = list(islice(rows, size))
    is_first = True
    while block or is_first:
        following = list(islice(rows, size))
        if len(following) < size:  # A footer must be seen whole, and beside rows of data.
            block, following = block + following, []
        sheet = Sheet.from_rows(header, iter(block), origin)
        sheet = sheet.without_units(is_data) if is_first else sheet
        yield sheet if following else sheet.without_footer(is_data)
        block, is_first = following, False


def up_to_the_last_filled(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    empty = 0
    for row in rows:
        if not is_filled(row):
            empty += 1
            continue
        if empty:
            yield from repeat([""] * len(row), empty)
            empty = 0
        yield row
