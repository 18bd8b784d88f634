"""Cells as text: what counts as missing, and which spellings are one label."""

import datetime as dt
import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.errors import InputError

Cells: TypeAlias = pa.ChunkedArray

MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "#n/a", "\\n"})
# These can be real labels, but among numbers or dates they can only mean that there is none.
NO_VALUE = MISSING | {"none", "nil", "missing", ".", "-", "--", "–", "—", "inf", "-inf"}
INVISIBLE = dict.fromkeys(map(ord, "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"))
WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")
GENOTYPE = re.compile(r"(([a-z])\2)+")


def cell_text(cell: object) -> str:
    if isinstance(cell, dt.timedelta):
        cell = cell.total_seconds()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(INVISIBLE).split())


def folded(text: str) -> str:
    """What is left of a label once case, spacing and the style of apostrophe are set aside."""
    text = tidy(text).casefold().replace("’", "'")
    return whole[1] if (whole := WHOLE_NUMBER.fullmatch(text)) else text


def label_key(texts: Iterable[str]) -> Callable[[str], str]:
    """What tells a column's labels apart. In genotypes such as AA, Aa and aa, only case does."""
    labels = (label for label in map(folded, texts) if label not in MISSING)
    first = next(labels, "")
    are_genotypes = GENOTYPE.fullmatch(first) and all(label == first for label in labels)
    return tidy if are_genotypes else folded


def name_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def listed(names: Iterable[object], most: int = 4) -> str:
    """Quoted, which also disarms any control characters in them."""
    shown = [repr(str(name)[:60]) for name in names]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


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


def distinct(cells: Cells) -> tuple[list[str], NDArray[np.integer]]:
    """The different texts, and each row's place among them."""
    encoded = pc.dictionary_encode(cells.cast(pa.large_string()).fill_null("").combine_chunks())
    texts = encoded.dictionary.to_pylist()
    if pa.types.is_floating(cells.type):  # Arrow writes a long whole number with an exponent.
        texts = [text and cell_text(float(text)) for text in texts]
    return texts, encoded.indices.to_numpy()


def sample_of(cells: Cells, size: int = 300) -> list[str]:
    """Texts that hold a value, from all over the column."""
    filled = cells.filter(pc.not_equal(cells, ""))
    places = np.linspace(0, len(filled) - 1, min(size, len(filled))).astype(int)
    return [text for text in filled.take(places).to_pylist() if folded(text) not in NO_VALUE]


def learn_labels(cells: Cells) -> tuple[tuple[str, ...], NDArray]:
    """The levels, each in its commonest spelling, and every row's level number or NaN."""
    texts, places = distinct(cells)
    keys = list(map(label_key(texts), texts))
    rarest_first = np.argsort(np.bincount(places), kind="stable")
    spellings = {keys[at]: texts[at] for at in rarest_first if keys[at].lower() not in MISSING}
    # Sorted, so that the order of the rows cannot change the numbering.
    codes = {key: code for code, key in enumerate(sorted(spellings))}
    levels = tuple(tidy(spellings[key]) for key in codes)
    return levels, np.array([codes.get(key, np.nan) for key in keys], float)[places]


def strays_of(cells: Cells, values: NDArray) -> list[str]:
    """The texts that hold something, and yet gave no value."""
    texts, _ = distinct(cells.filter(np.isnan(values)))
    return [text for text in texts if folded(text) not in NO_VALUE]
