"""Dates and times of day, read by one format for a whole column, as seconds since 1970."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.reading.cells import listed, sample_of, text_of

DAY = 86_400
CLOCK = (
    r"(?P<hour>[01]?\d|2[0-4])[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))?"
    r"\s?(?P<half>[ap]\.?m\.?)?\s?(?:z|utc|gmt)?\s?"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
)
# A date needs two parts, or eight digits, before a clock may follow: else 3.10.24 would be one.
MOMENT = re.compile(rf"(?P<day>\d{{8}}|\S+?[-/. ]\S.*?)(?:(?:t|,?\s+){CLOCK})?", re.ASCII)
TIME_OF_DAY = re.compile(rf"(?P<day>){CLOCK}", re.ASCII)
LONGEST_MOMENT = 60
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


def seconds_of(moments: Array) -> Array:
    years = moments.astype("datetime64[Y]").astype(np.int64) + 1970
    seconds = (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return np.where((years >= FIRST_YEAR) & (years <= LAST_YEAR), seconds, np.nan)


def date_parts(seconds: Array) -> dict[str, Array]:
    """What a model can use of a moment. The year has its fraction, and so carries any trend."""
    gaps = seconds * 0  # NaN where there is no moment
    count = np.nan_to_num(seconds).astype(np.int64) // DAY
    days = count.astype("datetime64[D]")
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    return {
        "year": years.astype(np.int64) + 1970 + (days - years).astype(np.int64) / 366 + gaps,
        "month": months.astype(np.int64) % 12 + 1 + gaps,
        "day of month": (days - months).astype(np.int64) + 1 + gaps,
        "weekday": (count + 3) % 7 + 1 + gaps,  # 1970 began on a Thursday
        "hour": seconds % DAY / 3_600,
    }


def dashed(day: str) -> str:
    """`tuesday, march 3rd 2020` becomes `mar-3-2020`, which leaves few formats to try."""
    return "-".join(number or word for number, word in PART.findall(WEEKDAY.sub("", day)))


def _timestamp(moment: dt.datetime) -> float:
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        return math.nan
    return (moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC)).timestamp()


@lru_cache(maxsize=1 << 16)
def _read_day(day: str, pattern: str, last_year: int) -> float:
    # A sheet often holds real dates, which arrive in ISO order, among typed ones.
    for each in (pattern, ISO):
        with suppress(ValueError):
            moment = dt.datetime.strptime(dashed(day), each).replace(tzinfo=dt.UTC)
            if "%y" in each and moment.year > last_year:
                moment = moment.replace(year=moment.year - 100)
            return _timestamp(moment)
    return math.nan


def _read_clock(parts: dict[str, str]) -> float:
    hour, minute, second, zone_hours, zone_minutes = (
        float(parts[name] or 0) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    if parts["half"]:
        hour = hour % 12 + 12 * parts["half"].startswith("p")
    zone = (-1 if parts["sign"] == "-" else 1) * (60 * zone_hours + zone_minutes)
    return 60 * (60 * hour + minute - zone) + second


@dataclass(frozen=True)
class DateStyle:
    """How a column writes its dates. Zones become UTC.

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

    def value(self, cell: Any) -> float:
        """NaN where the cell is no date in this style."""
        text = text_of(cell).strip()
        if self.pattern == SERIAL and SERIAL_NUMBER.fullmatch(text):
            return float(round((float(text.replace(",", ".")) - SERIAL_OF_1970) * DAY))
        if text[4:8:3] == "--" and text[13:14] == ":" and self.pattern != NO_DAY:
            with suppress(ValueError):  # The commonest form, and ten times as fast this way.
                return _timestamp(dt.datetime.fromisoformat(text))
        layout = TIME_OF_DAY if self.pattern == NO_DAY else MOMENT
        if len(text) > LONGEST_MOMENT or not (match := layout.fullmatch(text.lower())):
            return math.nan
        parts = match.groupdict("")
        day = _read_day(parts["day"], self.pattern, self.last_year) if parts["day"] else 0.0
        return day + _read_clock(parts)

    def values(self, cells: Sequence[Any]) -> Array:
        return np.array([*map(self.value, cells)], float)

    def read(self, values: list[Any]) -> Array:
        """Read a column's distinct values. A word is NaN, and another style of date an error.

        The one exception is a format that the dates themselves settle.
        """
        seconds = self.values(values)
        unread = [text_of(value) for value in compress(values, np.isnan(seconds))]
        if not (misfits := [*filter(is_date, sample_of(unread))]):
            return seconds
        other = learn_dates([text for text in unread if any(map(str.isdigit, text))])
        if other and self._may_give_way_to(other.pattern, misfits[0]):
            again = replace(other, last_year=self.last_year).values(values)
            if (
                np.isfinite(again[np.isfinite(seconds)]).all()
                and np.isfinite(other.values(misfits)).all()
            ):
                return again
        raise ValueError(f"it holds {self}, which does not fit {listed(misfits, 3)}")

    def _may_give_way_to(self, pattern: str, example: str) -> bool:
        """With day and month swapped, earlier rows may have been misread. And in 21-03-15, a few
        rows cannot show which end is the year."""
        is_swapped = {self.pattern[:5], pattern[:5]} == {"%d-%m", "%m-%d"}
        is_unsure = pattern in ("%d-%m-%y", SHORT_ISO) and "-" in example
        return "%d" in pattern and self.pattern != NO_DAY and not (is_swapped or is_unsure)


def is_date(text: str) -> bool:
    """Say whether the text is a date in any style, or a number that could count days or seconds."""
    if re.fullmatch(r"[1-8][0-9]{3,}([.,][0-9]+)?", text.strip()):
        return True
    return any(not math.isnan(DateStyle(pattern).value(text)) for pattern in FORMATS)


def learn_dates(texts: Sequence[str]) -> DateStyle | None:
    """The format that reads most of a column's distinct texts, if they are dates."""
    sample = sample_of(texts)
    enough = LEAST_DATE_SHARE * len(sample)
    if sum(bool(DATE_LIKE.search(text)) for text in sample) < enough:
        return None
    readable = {pattern: np.isfinite(DateStyle(pattern).values(sample)) for pattern in FORMATS}
    if np.any([*readable.values()], axis=0).sum() < enough:
        return None
    best = max(readable, key=lambda pattern: readable[pattern].sum())
    is_either_end = best == "%d-%m-%y" and readable[SHORT_ISO].sum() == readable[best].sum()
    if is_either_end and _has_year_first(sample):
        best = SHORT_ISO
    for pair in SWAPPED.items():
        if best in pair:
            best = _day_or_month_first(texts, *pair)
    return _with_century(DateStyle(best), texts)


def _distinct(part: str, seconds: Array) -> Array:
    return np.unique(date_parts(seconds[np.isfinite(seconds)])[part].astype(int))


def _has_year_first(texts: Sequence[str]) -> bool:
    """In 21-03-15 either end could be the year, but years seldom fill a month as days do."""
    seconds = DateStyle(SHORT_ISO).values(texts)
    days, years = (len(_distinct(part, seconds)) for part in ("day of month", "year"))
    return days >= SHORTEST_MONTH > years


def _with_century(style: DateStyle, texts: Sequence[str]) -> DateStyle:
    """Where two-digit years run on from 68 to 69, the century turns in their widest gap instead."""
    if "%y" not in style.pattern:
        return style
    years = _distinct("year", style.values(texts))
    gap_at_turn = 100 - np.ptp(years)
    gaps = np.diff(years)
    if gap_at_turn > MOST_GAP_YEARS or gaps.max() <= gap_at_turn:
        return style
    return replace(style, last_year=int(years[gaps.argmax()] + gaps.max() // 2))


def _day_or_month_first(texts: Sequence[str], *patterns: str) -> str:
    readings = [DateStyle(pattern).values(texts) for pattern in patterns]
    valid = np.isfinite(readings)
    if (valid[0] & ~valid[1]).any() and (valid[1] & ~valid[0]).any():
        first, second = (texts[int((valid[at] & ~valid[1 - at]).argmax())] for at in (0, 1))
        raise ValueError(
            f"it has dates with the day first ({first!r}) and with the month first ({second!r}). "
            "Write them like 2024-01-31"
        )
    if (valid[0] != valid[1]).any():
        return patterns[valid.sum(axis=1).argmax()]
    example = texts[int((abs(readings[0] - readings[1]) > 0).argmax())]
    # Nobody who writes dots puts the month first.
    if "." in example[:3] or np.array_equal(readings[0], readings[1], equal_nan=True):
        return patterns[0]
    for pattern, seconds in zip(patterns, readings, strict=True):
        is_monthly = _distinct("day of month", seconds).tolist() == [1]
        if is_monthly and len(_distinct("year", seconds)) > 1:
            return pattern
    raise ValueError(
        f"its dates, such as {example!r}, are all valid with the day first and with the month "
        "first. Write them like 2024-01-31"
    )
