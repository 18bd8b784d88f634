"""Numbers as people write them, read by one convention for a whole column."""

import datetime as dt
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.reading.cells import FEW_ROWS, FEW_VALUES, NUMBER_TYPES, listed, sample_of, text_of

OTHER_MARK = {".": ",", ",": "."}
SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})
WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
WORDS |= {"inf": math.inf, "-inf": -math.inf, "infinity": math.inf}
# The commoner codes. Any three capitals would also take in product codes such as ABC 12.
CODES = (
    "USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|UAH|TRY|INR|PKR|BDT|IDR"
    "|MYR|SGD|HKD|TWD|KRW|THB|VND|PHP|BRL|MXN|ARS|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|ILS|kr|Rs|Rp|RM"
)
CURRENCY = re.compile(
    rf"(?:(?<![\d.,A-Z])[A-Z]{{1,2}})?[$¢£¥\u20a0-\u20bf]|^(?:{CODES})\.?(?= ?-?\d)"
)
SUFFIX = re.compile(
    r"%|(?<=\d)( ?)((?![eE][23]$)(?:sq\.? )?[^\W\d_]{1,8}(?:/[a-z]{1,3})?[23]?\.?"
    r"|°[CF]?|(?:/|out of )(?:5|10|100))$"
)
NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
POWERS = {"k": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9, "t": 12}
MAGNITUDE = re.compile(rf"(.*\d) ?({'|'.join(POWERS)})", re.IGNORECASE)
DURATION = re.compile(r"(?:(-?\d+) days?,? )?([-+]?)(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)")
BARE = re.compile(r"[-+\d., ]+")
EITHER_WAY = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")  # A fraction, or else thousands.

# Two units that are not themselves written.
SHORTENED, SECONDS = "K, M or B", "h:mm:ss"
TELLING_COUNT = 20
FAR = 10


def plain(mark: str) -> str:
    return rf"[-+]?(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def grouped(mark: str) -> str:
    """In threes, or in the twos of South Asia."""
    gap = f"[ '{OTHER_MARK[mark]}]"
    start = rf"(?:[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})*|[1-9][0-9]?(?:,[0-9]{{2}})+)"
    return rf"[-+]?{start}{gap}[0-9]{{3}}(?:[{mark}][0-9]*)?"


PLAIN = {mark: re.compile(plain(mark)) for mark in OTHER_MARK}
NUMBER = {mark: re.compile(f"{plain(mark)}|{grouped(mark)}") for mark in OTHER_MARK}
DIGITS = {mark: str.maketrans(mark, ".", f" '{other}") for mark, other in OTHER_MARK.items()}


def normal(text: str) -> str:
    """Also without the apostrophe or `="…"` by which a spreadsheet keeps digits as text."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(SIGNS)
    return text.strip().lstrip("'=").strip('"')


class Mark(NamedTuple):
    """What is known of a table's decimal mark, apart from the column in hand."""

    sign: str | None = "."
    is_stated: bool = False


@dataclass(frozen=True)
class NumberStyle:
    """How a column writes its numbers.

    Attributes:
        mark: The decimal mark.
        unit: What stands beside the digits. Percentages are read as shares of one.
        span: The least and the most in training. With it, a cell that could mean two numbers is
            refused where the other meaning is the likelier.
        is_whole: Whether training had no fractions.
        is_scaled: Whether its text invites a slip of a thousand or more, as 2.500 and 60M do.
    """

    mark: str = "."
    unit: str = ""
    span: tuple[float, float] | None = None
    is_whole: bool = False
    is_scaled: bool = False

    def __str__(self) -> str:
        named = {"": "numbers", "%": "percentages", SECONDS: "durations, in seconds"}
        unit = named.get(self.unit, f"numbers in {self.unit!r}")
        return unit + " with a decimal comma" * (self.mark == ",")

    def value(self, cell: Any) -> float:
        """NaN where the cell is no number in this style."""
        if not isinstance(cell, str):
            if isinstance(cell, dt.timedelta):
                return cell.total_seconds()
            return float(cell) if isinstance(cell, NUMBER_TYPES) else self.value(text_of(cell))
        if PLAIN[self.mark].fullmatch(cell):
            return float(cell.replace(",", "."))
        text = normal(cell)
        if self.unit == SECONDS and (duration := DURATION.fullmatch(text)):
            return _seconds(*duration.groups(""))
        divisor = 100 if self.unit == "%" and "%" in text else 1
        text, power = self._without_unit(text).strip(), 0
        if negative := NEGATIVE.fullmatch(text):
            text = "-" + (negative[1] or negative[2]).strip()
        if (short := MAGNITUDE.fullmatch(text)) and self._may_shorten():
            text, power = short[1], POWERS[short[2].lower()]
        if not NUMBER[self.mark].fullmatch(text := text.replace("- ", "-")):
            return WORDS.get(text.lower(), math.nan)
        digits = text.translate(DIGITS[self.mark])
        # 56.7 times a million is not the float that is nearest to 56,700,000.
        return (
            float(f"{digits}e{power}" if power and "e" not in digits.lower() else digits) / divisor
        )

    def _without_unit(self, text: str) -> str:
        if len(stem := self.unit.removesuffix("s")) > 2 and stem.islower():  # 1 day, 2 days
            return text.replace(f"{stem}s", stem, 1).replace(stem, "", 1)
        return text.replace(self.unit, "", 1)

    def _may_shorten(self) -> bool:
        return self.unit == SHORTENED or bool(CURRENCY.match(f"{self.unit} 0"))

    def spanning(self, numbers: Array) -> Self:
        finite = numbers[np.isfinite(numbers)]
        if not len(finite):
            return self
        span = float(finite.min()), float(finite.max())
        return replace(self, span=span, is_whole=not (finite % 1).any())

    def read(self, values: list[Any]) -> Array:
        """Read a column's distinct values. A word is NaN, and another style of number an error.

        The one exception is a column that plainly has the other decimal mark throughout.
        """
        style, numbers = self, np.array([*map(self.value, values)], float)
        if misfits := _misfits(values, numbers):
            style = replace(self, mark=OTHER_MARK[self.mark])
            numbers = np.array([*map(style.value, values)], float)
            if _misfits(values, numbers):
                raise ValueError(f"it holds {self}, which does not fit {listed(misfits, 3)}")
        if self.is_scaled or self.unit == "%":
            self.check_bare(numbers[[bool(BARE.fullmatch(text_of(value))) for value in values]])
        if self.span:
            style._check_mark([value for value in values if isinstance(value, str)])
        return numbers

    def check_bare(self, numbers: Array) -> None:
        """Refuse numbers that came without training's unit, and seem to be in another."""
        if self.span and self.unit == "%":
            self._check_shares(np.abs(numbers[np.isfinite(numbers) & (numbers != 0)]), self.span)
        elif self.is_scaled:
            odd = numbers[np.isfinite(numbers) & (numbers != 0) & self._is_unlikely(numbers)]
            for factor in (1e-3, 1e3, 1e6, 1e9):
                if len(fits := odd[~self._is_unlikely((odd * factor).round(6))]):
                    raise ValueError(
                        f"by the values of training, {fits[0]:.12g} could also mean "
                        f"{fits[0] * factor:.12g}"
                    )

    def _check_shares(self, sizes: Array, span: tuple[float, float]) -> None:
        """A spreadsheet keeps 12% as 0.12, but people who leave out the sign write 12."""
        if len(sizes) and (sizes.max() > 1.5 * max(np.abs(span)) or not (sizes % 1).any()):
            size = sizes.max()
            raise ValueError(
                f"it holds percentages, so {size:g} could be {size:g}% or {100 * size:g}%. "
                "Write the percent sign"
            )

    def _check_mark(self, texts: list[str]) -> None:
        doubtful = [*filter(EITHER_WAY.fullmatch, texts)]
        if not doubtful or evident_mark(sample_of(texts)) == self.mark:
            return
        twin = replace(self, mark=OTHER_MARK[self.mark])
        if decimal_mark(texts, self.unit, Mark(self.mark)) != self.mark:
            raise _two_marks(doubtful[0])
        for text in doubtful:
            if self._is_unlikely(self.value(text)) and not self._is_unlikely(twin.value(text)):
                raise _two_marks(text)

    def _is_unlikely(self, numbers: Any) -> Any:
        least, most = self.span or (-math.inf, math.inf)
        low, high = min(least * FAR, least / FAR), max(most * FAR, most / FAR)
        is_fraction = np.logical_and(self.is_whole, np.floor(numbers) != numbers)
        return ~np.logical_and(low <= numbers, numbers <= high) | is_fraction


def _misfits(values: list[Any], numbers: Array) -> list[str]:
    unread = (text_of(value) for value in compress(values, np.isnan(numbers)))
    return [*filter(is_quantity, unread)]


def _seconds(days: str, sign: str, hours: str, minutes: str, seconds: str) -> float:
    clock = 60 * (60 * float(hours or 0) + float(minutes)) + float(seconds)
    return 86_400 * float(days or 0) + (-clock if sign == "-" else clock)


def _two_marks(text: str) -> ValueError:
    return ValueError(
        f"{text!r} could have a decimal mark or a thousands separator. "
        "Write the numbers without thousands separators"
    )


def invites_a_slip(texts: Sequence[str], style: NumberStyle) -> bool:
    """Say whether the same numbers could later arrive a thousand times larger or smaller."""
    pointed = [text for text in texts if "." in text or ("," in text and style.mark == ",")]
    if style.unit == SHORTENED or (pointed and all(map(EITHER_WAY.fullmatch, pointed))):
        return True
    return bool(CURRENCY.match(f"{style.unit} 0")) and any(
        re.search(r"\d ?[kmbt]", text.replace(style.unit, ""), re.IGNORECASE) for text in texts
    )


def unit_of(text: str) -> str:
    text = normal(text)
    if currency := CURRENCY.search(text):
        return currency[0]
    if suffix := SUFFIX.search(text):
        return suffix[2] or suffix[0]
    return SECONDS if DURATION.fullmatch(text) else ""


def is_quantity(text: str) -> bool:
    """Say whether the text is a number in any style."""
    unit = unit_of(text)
    return any(not math.isnan(NumberStyle(mark, unit).value(text)) for mark in OTHER_MARK)


def commonest_unit(texts: Sequence[str]) -> str:
    """Letters that touch the digits, as in 6A, make a code unless many numbers have the same."""
    quantities = [text for text in texts if unit_of(text) and is_quantity(text)]
    units = Counter(map(unit_of, quantities))
    if not units:
        return ""
    [(unit, count)] = units.most_common(1)
    letters = {each.lower() for each in units}
    is_mixed = len(letters) > 1 or (len(quantities) < 0.9 * len(texts) and unit != "m")
    is_mixed |= unit in ("k", "K", "M") and " " not in normal(quantities[0])  # 300 K is a heat
    is_shortened = letters <= POWERS.keys() and letters & {"k", "m", "million"} and is_mixed
    if is_shortened and len(quantities) > FEW_VALUES:
        return SHORTENED
    is_suffix = unit.isalpha() and not CURRENCY.match(f"{unit} 0")
    touches = unit[0] == "/" or (is_suffix and not any(" " in normal(it) for it in quantities))
    return "" if touches and count <= max(FEW_VALUES, len(texts) / 2) else unit


def evident_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark under which more of these are numbers, unless they leave it open."""
    lead = 0
    for text in texts:
        if "." in text or "," in text:
            unit = unit_of(text)
            by_point, by_comma = (NumberStyle(mark, unit).value(text) for mark in ".,")
            lead += math.isnan(by_comma) - math.isnan(by_point)
    return None if lead == 0 else "." if lead > 0 else ","


def decimal_mark(texts: Sequence[str], unit: str, known: Mark) -> str | None:
    """The mark of a column's distinct texts, or None if it would only change the column's scale."""
    usual = known.sign
    telling = [it for it in texts if ("." in it or "," in it) and not EITHER_WAY.fullmatch(it)]
    if mark := evident_mark(sample_of(telling)):
        return mark
    style = NumberStyle(".", unit)
    marked = [text for text in filter(EITHER_WAY.fullmatch, texts) if style.value(text) != 0]
    marked = [text for text in marked if not math.isnan(style.value(text))]
    if known.is_stated or not marked:
        return usual or "."
    sizes = (abs(style.value(text.replace("%", ""))) for text in set(texts) - set(marked))
    if not (bare := [size for size in sizes if size > 0]):
        return usual
    sign = "," if re.search(r"\d,\d", marked[0]) else "."
    fractions = [abs(replace(style, mark=sign).value(text.replace("%", ""))) for text in marked]
    # Whatever writes 950 for a whole number would write 8.9 and not 8.900, and would often need
    # just two decimals. And a column that passes 1,000 has some numbers just under it.
    is_many = len(marked) >= TELLING_COUNT
    is_padded = is_many or any(re.search(r"0\D*$", text) for text in marked)
    nears_a_thousand = 100 <= max(bare) < 1000
    stand_above = max(bare) > 2 * max(fractions)
    if usual == OTHER_MARK[sign] or (is_many and nears_a_thousand and stand_above):
        return OTHER_MARK[sign]
    are_slips = sign == usual and is_many and len(bare) < FEW_ROWS and not stand_above
    is_natural = max(bare) >= 1000 or not (is_padded or nears_a_thousand)
    if are_slips or (sign == (usual or ".") and is_natural):
        return sign
    raise _two_marks(marked[0])
