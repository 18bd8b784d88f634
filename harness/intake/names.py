"""The names of columns, sheets and models, which match in any case and spacing."""

import difflib
import re
from collections.abc import Sequence

from ensembles.reading.cells import listed
from ensembles.reading.levels import spelling
from harness.errors import InputError

CODE_WORDS = {"id", "uuid", "guid", "identifier", "key", "code", "zip", "zipcode", "postcode"}


def folded(name: str) -> str:
    return spelling(name).casefold()


def name_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def is_named_as_code(name: str) -> bool:
    words = name_words(name)
    return words[0] == "id" or (words[-1] in CODE_WORDS and words[-2:-1] != ["of"])


def find_name(wanted: str, names: Sequence[str], what: str = "column") -> str:
    """The one name that `wanted` means, in any case."""
    matches = [name for name in names if name == wanted]
    matches = matches or [name for name in names if folded(name) == folded(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{wanted!r} names more than one {what}: {listed(matches)}. Rename one.")
    spellings = {folded(name): name for name in names if name}
    near = difflib.get_close_matches(folded(wanted), spellings, n=1)
    hint = f"Did you mean {spellings[near[0]]!r}? " if near else ""
    raise InputError(
        f"there is no {what} {wanted!r}. {hint}The {what}s are {listed(spellings.values(), 12)}."
    )


def find_names(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """The column that each of `wanted` means. All that are missing are named at once."""
    exact = set(names)
    keys = set(map(folded, names))
    if len(missing := [name for name in wanted if folded(name) not in keys]) > 1:
        raise InputError(
            f"there are no columns {listed(missing, 30)}. The columns are {listed(names, 12)}."
        )
    return [name if name in exact else find_name(name, names) for name in wanted]
