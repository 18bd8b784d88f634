"""The names of columns, sheets and models, which match in any case and spacing."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence

from ensembles.reading.cells import listed, tidy
from ensembles.reading.levels import spelling


def folded(name: str) -> str:
    return spelling(name).casefold()


def find_name(wanted: str, names: Sequence[str], what: str = "column") -> str:
    """The one name that `wanted` means, in any case."""
    matches = [name for name in names if name == wanted]
    matches = matches or [name for name in names if folded(name) == folded(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(f"{wanted!r} names more than one {what}: {listed(matches)}. Rename one.")
    spellings = {folded(name): name for name in names if name}
    near = difflib.get_close_matches(folded(wanted), spellings, n=1)
    hint = f"Did you mean {spellings[near[0]]!r}? " if near else ""
    raise ValueError(
        f"there is no {what} {wanted!r}. {hint}The {what}s are {listed(spellings.values(), 12)}."
    )


def find_names(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """The column that each of `wanted` means. All that are missing are named at once."""
    exact = set(names)
    keys = set(map(folded, names))
    if len(missing := [name for name in wanted if folded(name) not in keys]) > 1:
        raise ValueError(
            f"there are no columns {listed(missing, 30)}. The columns are {listed(names, 12)}."
        )
    return [name if name in exact else find_name(name, names) for name in wanted]


def unique_names(headers: Iterable[str]) -> list[str]:
    """Blank and repeated headers are named as pandas names them."""
    names = [tidy(header) or f"Unnamed: {at}" for at, header in enumerate(headers)]
    taken = set(names)
    seen = Counter[str]()
    for at, name in enumerate(names):
        while seen[name] and names[at] in taken:
            names[at] = f"{name}.{seen[name]}"
            seen[name] += 1
        seen[name] = seen[name] or 1
        taken.add(names[at])
    return names
