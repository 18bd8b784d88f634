"""Text that stays text in a spreadsheet."""

import re
from typing import Any

FORMULA = re.compile(r"[-+=@].*\w", re.DOTALL)  # Signs alone, such as + and -, run nothing.
SIGNED_NUMBER = re.compile(r"[-+][\d.,]+([eE][-+]?\d+)?%?")


def inert(cell: Any) -> Any:
    """After an apostrophe, a spreadsheet shows text that it would have run as a formula."""
    would_run = isinstance(cell, str) and FORMULA.match(cell) and not SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if would_run else cell
