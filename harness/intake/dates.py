"""Dates and times of day, read by one format for a whole column, as seconds since 1970."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.errors import InputError
from harness.intake.labels import Cells, distinct

DAY = 86_400
CLOCK = (
    r"(?P<hour>[01]?\d|2[0-4])[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))?"
    r"\s?(?P<half>[ap]\.?m\.?)?\s?(?:z|utc|gmt)?\s?"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
)
# A date needs two parts, or eight digits, before a clock may follow: else 3.10.24 would be one.
MOMENT = rf"^(?P<day>\d{{8}}|\S+?[-/. ]\S.*?)(?:(?:t|,?\s+){CLOCK})?$"
TIME_OF_DAY = rf"^(?P<day>){CLOCK}$"
DATE_LIKE = re.compile(r"\d\W*[-/.: ]\W*\w|\w[- ]\d|^\d{8}$")
WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d_]{1,3})[^\W\d_]*")

SERIAL_NUMBER = re.compile(r"[0-9]{1,5}(?:[.,][0-9]+)?")
SERIAL_OF_1970 = 25_569

ISO = "%Y-%m-%d"
SHORT_ISO = "%y-%m-%d"
NO_DAY = ""
SERIAL = "serial"  # A spreadsheet's count of days.
SWAPPED = {"%d-%m-%Y": "%m-%d-%Y", "%d-%m-%y": "%m-%d-%y"}
NAMED = ("%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y", "%b-%d-%y", "%Y-%b-%d", "%b-%Y", "%b-%y")
FORMATS = (ISO, *SWAPPED, *SWAPPED.values(), *NAMED, SHORT_ISO, "%Y-%m", "%m-%Y", "%Y%m%d", NO_DAY)
LEAST_DATE_SHARE = 0.8
FIRST_YEAR, LAST_YEAR = 1700, 2250  # Others, such as 9999, stand for no date.
LAST_SHORT_YEAR = 2068  # As in strptime.
MOST_GAP_YEARS = 10
SHORTEST_MONTH = 28


def seconds_of(moments: Cells) -> NDArray:
    years = pc.year(moments).to_numpy()
    seconds = (moments.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return np.where((years >= FIRST_YEAR) & (years <= LAST_YEAR), seconds, np.nan)


def calendar(seconds: Any) -> Any:
    """An index for an array, and for one number a timestamp, which has the same attributes."""
    if isinstance(seconds, float):
        return pd.Timestamp(int(seconds), unit="s") if seconds == seconds else pd.NaT
    return pd.DatetimeIndex(seconds.astype("datetime64[s]"))


def dashed(day: str) -> str:
    """`tuesday, march 3rd 2020` becomes `mar-3-2020`, which leaves few formats to try."""
    return "-".join(number or word for number, word in PART.findall(WEEKDAY.sub("", day)))


@lru_cache(maxsize=1 << 16)
def read_day(day: str, pattern: str, last_year: int) -> float:
    # A sheet often holds real dates, which arrive in ISO order, among typed ones.
    for each in (pattern, ISO):
        with suppress(ValueError):
            moment = dt.datetime.strptime(dashed(day), each).replace(tzinfo=dt.UTC)
            if "%y" in each and moment.year > last_year:
                moment = moment.replace(year=moment.year - 100)
            if FIRST_YEAR <= moment.year <= LAST_YEAR:
                return moment.timestamp()
    return np.nan


def read_serial(text: str) -> float:
    if not SERIAL_NUMBER.fullmatch(text.strip()):
        return DateStyle().value(text)
    return float(round((float(text.replace(",", ".")) - SERIAL_OF_1970) * DAY))


def clock_seconds(number: Callable[[str], Any], starts: Callable[[str, str], Any]) -> Any:
    """Add up the groups of CLOCK, which the two functions read for one text or for a column."""
    hour = number("hour")
    afternoon = starts("half", "p")
    hour = hour + (afternoon | starts("half", "a")) * (hour % 12 + 12 * afternoon - hour)
    offset = (1 - 2 * starts("sign", "-")) * (60 * number("hours") + number("minutes"))
    return 60 * (60 * hour + number("minute") - offset) + number("second")


def read_clock(parts: Cells) -> NDArray:
    def number(name: str) -> NDArray:
        digits = pc.struct_field(parts, name)
        return pc.if_else(pc.equal(digits, ""), "0", digits).cast(pa.float64()).to_numpy()

    def starts(name: str, letter: str) -> NDArray:
        return pc.starts_with(pc.struct_field(parts, name), letter).fill_null(False).to_numpy()

    return clock_seconds(number, starts)


@dataclass(frozen=True)
class DateStyle:
    """Zones become UTC.

    Attributes:
        pattern: The format of the day, with dashes between its parts.
        last_year: The latest year that two digits can mean.
    """

    pattern: str = ISO
    last_year: int = LAST_SHORT_YEAR

    def __str__(self) -> str:
        if self.pattern == NO_DAY:
            return "times of day"
        if self.pattern == SERIAL:
            return "dates as a spreadsheet's count of days"
        words = {"y": "year", "m": "month", "b": "month", "d": "day"}
        order = (words[letter] for letter in re.findall("%(.)", self.pattern.lower()))
        return f"dates as {'-'.join(order)}"

    @property
    def layout(self) -> str:
        return TIME_OF_DAY if self.pattern == NO_DAY else MOMENT

    def day(self, text: str) -> float:
        return 0.0 if self.pattern == NO_DAY else read_day(text, self.pattern, self.last_year)

    def value(self, text: str) -> float:
        if self.pattern == SERIAL:
            return read_serial(text)
        if not (match := re.match(self.layout, text.strip().lower(), re.ASCII)):
            return np.nan
        parts = match.groupdict("")
        clock = clock_seconds(
            lambda name: float(parts[name] or 0), lambda name, letter: parts[name][:1] == letter
        )
        return self.day(parts["day"]) + clock

    def read(self, cells: Cells) -> NDArray:
        if pa.types.is_timestamp(cells.type):
            return seconds_of(cells)
        if self.pattern == SERIAL:
            texts, places = distinct(cells)
            return np.array([read_serial(text) for text in texts])[places]
        parts = pc.extract_regex(pc.utf8_lower(cells.cast(pa.string())), self.layout)
        days, places = distinct(pc.struct_field(parts, "day"))
        return np.array([self.day(day) for day in days])[places] + read_clock(parts)


def count_dates(cells: Cells, pattern: str) -> int:
    return int(np.isfinite(DateStyle(pattern).read(cells)).sum())


def learn_dates(name: str, cells: Cells, sample: Sequence[str]) -> DateStyle | None:
    """The format that reads most of the column, if the column holds dates."""
    enough = LEAST_DATE_SHARE * len(sample)
    if sum(bool(DATE_LIKE.search(text)) for text in sample) < enough:
        return None
    few = pa.chunked_array([sample], pa.string())
    counts = {pattern: count_dates(few, pattern) for pattern in FORMATS}
    best = max(counts, key=counts.__getitem__)
    if counts[best] < enough:
        return None
    if best == "%d-%m-%y" and counts[SHORT_ISO] == counts[best] and has_year_first(few):
        best = SHORT_ISO
    for pair in SWAPPED.items():
        if best in pair:
            best = day_or_month_first(name, cells, sample[0], *pair)
    return with_century(DateStyle(best), cells)


def has_year_first(cells: Cells) -> bool:
    """In 21-03-15 either end could be the year, but years seldom fill a month as days do."""
    moments = calendar(DateStyle(SHORT_ISO).read(cells))
    return moments.day.nunique() >= SHORTEST_MONTH > moments.year.nunique()


def with_century(style: DateStyle, cells: Cells) -> DateStyle:
    """Where two-digit years run on from 68 to 69, the century turns in their widest gap instead."""
    if "%y" not in style.pattern:
        return style
    years = np.unique(calendar(style.read(cells)).year.dropna())
    gap_at_turn = 100 - np.ptp(years)
    gaps = np.diff(years)
    if gap_at_turn > MOST_GAP_YEARS or gaps.max() <= gap_at_turn:
        return style
    return replace(style, last_year=int(years[gaps.argmax()] + gaps.max() // 2))


def day_or_month_first(name: str, cells: Cells, example: str, *patterns: str) -> str:
    readings = [DateStyle(pattern).read(cells) for pattern in patterns]
    valid = np.isfinite(readings)
    if (valid[0] & ~valid[1]).any() and (valid[1] & ~valid[0]).any():
        first, second = (cells[(valid[at] & ~valid[1 - at]).argmax()].as_py() for at in (0, 1))
        raise InputError(
            f"column {name!r} has dates with the day first ({first!r}) and with the month first "
            f"({second!r}). Write them like 2024-01-31, or use --drop."
        )
    if (valid[0] != valid[1]).any():
        return patterns[valid.sum(axis=1).argmax()]
    # Nobody who writes dots puts the month first.
    if "." in example[:3] or np.array_equal(readings[0], readings[1], equal_nan=True):
        return patterns[0]
    for pattern, seconds in zip(patterns, readings, strict=True):
        days = calendar(seconds[valid[0]])
        if (days.day == 1).all() and days.year.nunique() > 1:  # Monthly figures.
            return pattern
    raise InputError(
        f"the dates in column {name!r}, such as {example!r}, are all valid with the day first and "
        "with the month first. Write them like 2024-01-31, or use --drop or --categorical."
    )


def date_parts(seconds: Any) -> dict[str, Any]:
    """What a model can use of a moment. The year has its fraction, and so carries any trend."""
    moments = calendar(seconds)
    parts = {
        "year": moments.year + (moments.day_of_year - 1) / 366,
        "month": moments.month,
        "day of month": moments.day,
        "weekday": moments.day_of_week + 1,
        "hour": seconds % DAY / 3_600,
    }
    if isinstance(seconds, float):
        return parts
    return {part: np.array(values, float) for part, values in parts.items()}
