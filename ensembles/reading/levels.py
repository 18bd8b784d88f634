"""When two values are the same level.

A value's *spelling* is its text, whatever its type and spacing, so 1, 1.0 and " 1" have one. Two
spellings in training stay two levels, unless the column shows that its case is careless. A later
value that has no level's spelling may still have just one level's *meaning*: the same number, as
9735 has for "09735", or the same letters in another case.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from ensembles.reading.cells import (
    FEW_ROWS,
    FIRST_HUGE,
    GAP_WORDS,
    NUMBER_TYPES,
    Factors,
    is_missing,
    listed,
    text_of,
    tidy,
)
from ensembles.reading.numbers import PLAIN

WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")
WORD = re.compile(r"^(?![ivx]+$)(.*[^\W\d_]{3}|(no?|y)$)", re.IGNORECASE)
TRUTHS = {"true": 1.0, "false": 0.0}
MOST_SLIP_SHARE = 0.2


def spelling(value: Any) -> str:
    text = value if type(value) is str else text_of(value)
    if text.isalnum() and text.isascii():
        return text
    text = tidy(text).replace("’", "'")
    return whole[1] if text[-1:] == "0" and (whole := WHOLE_NUMBER.fullmatch(text)) else text


def number_in(text: str) -> float | None:
    """Exponents do not count, since 1E5 may be a code."""
    if text[:1].isalpha():
        return TRUTHS.get(text.lower())
    return float(text) if PLAIN["."].fullmatch(text) and "e" not in text.lower() else None


def is_huge(value: Any) -> bool:
    return isinstance(value, NUMBER_TYPES) and FIRST_HUGE <= math.fabs(value) < math.inf


class Levels(dict[Any, int]):
    """A column's levels as training wrote them, each with its code."""

    def __init__(self, levels: Iterable[Any] = (), minds_case: bool = False) -> None:
        super().__init__((level, code) for code, level in enumerate(levels))
        self.minds_case = minds_case

    def read(self, values: Sequence[Any]) -> tuple[list[float], dict[Any, Any]]:
        """Return each value's code or NaN, and the level of each that was in another case."""
        codes: list[Any] = [*map(self.get, values)]
        if None not in codes and not self.has_huge:
            return codes, {}
        levels = [self._find(value) for value in values]
        merged = {
            value: level
            for value, level in zip(values, levels, strict=True)
            if level is not None and value not in self and _differ_in_case(value, level)
        }
        for value, level in merged.items():
            if level in values and (is_symbol(value) or is_symbol(level)):
                raise ValueError(
                    f"it holds {value!r} beside {level!r}, and training had only the second. "
                    "Write them alike if they are one label, or else leave the new one empty"
                )
        return [math.nan if level is None else self[level] for level in levels], merged

    def _find(self, value: Any) -> Any:
        if value in self and not (isinstance(value, float) and is_huge(value)):
            return value
        if is_missing(value):
            return None
        text = spelling(value)
        if text in self._spellings and not isinstance(value, NUMBER_TYPES):
            return self._spellings[text]
        if not text or (text in GAP_WORDS and text != "None"):
            return None
        number = float(value) if isinstance(value, NUMBER_TYPES) else number_in(text)
        if number is None:
            return self._caseless.get(text.casefold())
        if number not in self._numbers and number % 1 and float(np.float32(number)) == number:
            number = float(str(np.float32(number)))  # 250.1 in single precision is 250.10000610…
        alike = [level for level in self._numbers.get(number, ()) if _may_equal(value, level)]
        if len(alike) > 1:
            raise ValueError(
                f"{value!r} cannot tell its levels apart, and could be {listed(alike)}. "
                "Give the column as it was written in training"
            )
        return alike[0] if alike else None

    @cached_property
    def has_huge(self) -> bool:
        """Whether some levels, such as 64-bit identifiers, would merge if read as floats."""
        return any(
            is_huge(it) or (type(it) is str and len(it) > 15 and it.isdigit()) for it in self
        )

    @cached_property
    def _spellings(self) -> dict[str, Any]:
        return {spelling(level): level for level in self}

    @cached_property
    def _caseless(self) -> dict[str, Any]:
        """Empty where case matters, as it does once two levels differ in nothing else."""
        levels = {text.casefold(): level for text, level in self._spellings.items()}
        return {} if self.minds_case or len(levels) < len(self._spellings) else levels

    @cached_property
    def _numbers(self) -> dict[float, list[Any]]:
        levels = defaultdict(list)
        for text, level in self._spellings.items():
            if (number := number_in(text)) is not None:
                levels[number].append(level)
        return levels


def _may_equal(value: Any, level: Any) -> bool:
    """These are one float. Long codes can still differ, unless either has been rounded."""
    is_rounded = isinstance(value, float) or isinstance(level, float)
    if is_rounded or abs(number_in(spelling(level)) or 0) < FIRST_HUGE:
        return True
    return Decimal(spelling(value)) == Decimal(spelling(level))


def _differ_in_case(value: Any, level: Any) -> bool:
    text = spelling(value)
    return number_in(text) is None and isinstance(value, str) and text != spelling(level)


def is_symbol(value: Any) -> bool:
    """Nobody mixes cases as in mW or Cm7 by accident."""
    text = spelling(value)
    is_plain = text.islower() or text.isupper() or (text.isalpha() and text.istitle())
    return not (is_plain or WORD.search(text))


def is_word(value: Any) -> bool:
    """Case seldom changes what a word means."""
    text = spelling(value)
    is_plain = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return is_plain and bool(WORD.search(text))


def learn_levels(cells: Factors, is_declared: bool) -> Levels:
    """Each level takes its commonest form. A declared column keeps every difference of case."""
    counts = cells.counts()
    used = [pair for pair in zip(counts.tolist(), cells.values, strict=True) if pair[0]]
    if all(type(value) in (int, float) and value == value for _, value in used):
        return Levels(sorted(value for _, value in used))
    rows, written, most = Counter[str](), dict[str, Any](), dict[str, int]()
    for count, value in used:
        text = spelling(value) if type(value) is str or not is_missing(value) else ""
        rows[text] = rows.get(text, 0) + count
        if text not in most or (count, str(value)) > (most[text], str(written[text])):
            written[text], most[text] = value, count
    rows[""] += len(cells.codes) - counts.sum()
    for gap in _gaps(rows):
        del rows[gap]
    groups = [] if is_declared else alike_but_for_case(rows)
    if _is_careless(groups):
        for group in groups:
            for text in list(group)[1:]:
                del rows[text]
    # Sorted, so that neither the order of rows nor a reader's types can change the model.
    return Levels(written[it] for it in sorted(rows, key=lambda text: _place(text, written[text])))


def _gaps(rows: Counter[str]) -> list[str]:
    """A column marks its gaps in one way. Beside blanks, NA is more likely North America."""
    words = sorted(GAP_WORDS & rows.keys(), key=lambda word: (-rows[word], word))
    return ["", *(it for it in words if rows[it] < FEW_ROWS or (it == words[0] and not rows[""]))]


def alike_but_for_case(rows: Counter[str]) -> list[dict[str, int]]:
    """Group the spellings that differ only in case, with their rows, commonest first."""
    if len({text.casefold() for text in rows}) == len(rows):
        return []
    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for text in sorted(rows, key=lambda text: (-rows[text], text)):
        groups[text.casefold()][text] = rows[text]
    return [group for group in groups.values() if len(group) > 1]


def _is_careless(groups: list[dict[str, int]]) -> bool:
    """Say whether the other spellings are all rare slips, or run through several words."""
    words = [group for group in groups if all(map(is_word, group))]
    if any(is_symbol(text) for group in groups for text in group):
        return False
    return len(words) >= max(2, len(groups) / 2) or all(map(_are_slips, groups))


def _are_slips(group: dict[str, int]) -> bool:
    usual, *others = group.values()
    is_rare = sum(others) <= MOST_SLIP_SHARE * (usual + sum(others))
    return is_rare and (sum(others) < FEW_ROWS or all(map(is_word, group)))


def _place(text: str, level: Any) -> tuple[Any, ...]:
    if (number := number_in(text)) is not None:
        return 0, number, len(text), text
    return (1, level) if hasattr(level, "left") else (2, text)  # pandas' intervals have an order


def merge_note(merged: dict[Any, Any]) -> str:
    pairs = [f"{listed([value])} as {listed([level])}" for value, level in merged.items()]
    more = f", and {len(pairs) - 8:,} more" * (len(pairs) > 8)
    return f"read {', '.join(pairs[:8])}{more}: they differ only in case"
