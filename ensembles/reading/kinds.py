"""Whether a column holds numbers, dates or labels, judged by its values and never by their type."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.reading.cells import (
    FEW_ROWS,
    FEW_VALUES,
    FIRST_HUGE,
    GAP_WORDS,
    NUMBER_TYPES,
    Categories,
    Factors,
    has_no_value,
    listed,
    recur,
    sample_of,
    text_of,
)
from ensembles.reading.dates import DateStyle, learn_dates
from ensembles.reading.levels import TRUTHS, spelling
from ensembles.reading.numbers import (
    CURRENCY,
    SECONDS,
    Mark,
    NumberStyle,
    commonest_unit,
    decimal_mark,
    invites_a_slip,
    is_quantity,
    normal,
)

DIGIT = re.compile(r"\d")
PADDED = re.compile(r"0\d+")
NAME = re.compile(rf"(?!{CURRENCY.pattern}|PT?\d+[DHMS])[A-Za-z]{{1,4}}\d\w*")
CODE = re.compile(r"\d+[A-Z]")
BOUND = re.compile(r"[<>≤≥]=? ?[\d.,]+|[\d.,]+ ?\+")
# Forms that have an order, but are not read: 1h 30m, 5'11", 120/80, 2024-W05, PT5M, 9. März 2015.
UNITS = "d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?|ft|in|lbs?|oz"
UNREAD = re.compile(
    rf"(\d+(\.\d+)? ?({UNITS}),? ?){{2,4}}|~ ?[\d.,]+|{BOUND.pattern}"
    r"""|\d+' ?\d+"?|\d{1,3}/\d{1,3}|\d{4}[- ]?[qw]\d\d?|q\d[- ]\d{4}|pt?(\d+[dhms]t?)+"""
    r"|(?=.{,40}$)(?=.*\d{4}).*\d:\d\d.*|\d{4}[年년].{,20}"
    r"|\d\d?\.?[- ](de )?[^\W\d]{3,}\.?( de)? \d{4}"
    r"|\d\d?[- ](jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.IGNORECASE,
)
MOST_SLIP_SHARE = 0.02
OFTEN = 10  # rows for each level, with which little is lost by not knowing their order
MOST_LEVELS_OF_NUMBERS = 100
POINT = Mark(".")

Style = NumberStyle | DateStyle


class Tally(NamedTuple):
    """Some of a column's distinct values, and how many rows hold them."""

    values: list[Any]
    rows: int


def learn_style(cells: Factors, mark: Mark = POINT) -> Style | None:
    """Return how the column's numbers or dates are written, or None if it holds labels."""
    if isinstance(cells, Categories):
        return None
    if not any(DIGIT.search(text_of(value)) for value in cells.values):
        return NumberStyle() if are_truths(cells) else None
    if _are_plain_labels(sample_of(cells.values, 100)):
        return None
    filled = [at for at, value in enumerate(cells.values) if not has_no_value(value)]
    values, counts = [cells.values[at] for at in filled], cells.counts()[filled]
    texts = [text_of(value) for value in values if not isinstance(value, NUMBER_TYPES)]
    sample = sample_of([*filter(DIGIT.search, texts)])
    unit, quantities = commonest_unit(sample), sum(map(is_quantity, sample))
    if (quantities < len(sample) / 2 or unit == SECONDS) and (dates := _dates(texts, unit)):
        return dates
    if sum(bool(UNREAD.fullmatch(text)) for text in sample) > len(sample) / 2:
        _check_recur(values, counts, "it holds dates or quantities in a form that cannot be read")
    if sample and not quantities and len(texts) == len(values):
        if _share_a_form(sample):
            _check_recur(values, counts, "it holds quantities in a form that cannot be read")
        return None
    return _numbers(values, counts, texts, unit, mark)


def _are_plain_labels(sample: list[Any]) -> bool:
    """A short cut for names and codes, such as N14228, which are most of a frame's text."""
    return len(sample) > FEW_VALUES and all(NAME.fullmatch(text_of(value)) for value in sample)


def _share_a_form(sample: list[str]) -> bool:
    """Such as $637/month or 637 days ago: an amount first, and then always the same words."""
    forms = Counter(re.sub(r"\d[\d.,]*|(?<=[a-z])s\b|(?<=° )[NSEW]", "", text) for text in sample)
    [(form, count)] = forms.most_common(1)
    is_amount = all(text[0].isdigit() or CURRENCY.match(text.lstrip("-")) for text in sample)
    has_unit = re.search(r"[a-z°±]", form) or CURRENCY.search(sample[0])
    return is_amount and bool(has_unit) and count > 0.9 * len(sample)


def are_truths(cells: Factors) -> bool:
    texts = (text_of(value).strip() for value in cells.values)
    words = (text.lower() for text in texts if text and text not in GAP_WORDS)
    return next(words, "") in TRUTHS and all(word in TRUTHS for word in words)


def _check_recur(values: list[Any], counts: Array, fault: str) -> None:
    if not recur(len(values), counts.sum()):
        raise ValueError(
            f"{fault}, such as {listed(values[:2])}. Write each as one number, or like 2024-01-31"
        )


def _dates(texts: list[str], unit: str) -> DateStyle | None:
    with_digits = [*filter(DIGIT.search, texts)]
    if len(texts) - len(with_digits) > max(len(with_digits), 3):
        return None
    if not (style := learn_dates(with_digits)):
        return None
    if unit == SECONDS and np.isnan(style.values(with_digits)).any():
        return None  # No time of day is 45:10.
    return style


def _numbers(
    values: list[Any], counts: Array, texts: list[str], unit: str, mark: Mark
) -> NumberStyle | None:
    style = NumberStyle(decimal_mark(texts, unit, mark) or ".", unit)
    found = np.array([*map(style.value, values)])
    is_other = np.isnan(found)
    numbers, others = (
        Tally([values[at] for at in np.flatnonzero(mask)], counts[mask].sum())
        for mask in (~is_other, is_other)
    )
    style = replace(style.spanning(found), is_scaled=invites_a_slip(sample_of(texts), style))
    if _are_codes(numbers, style) or (others.values and _are_labels(numbers, others, style)):
        return None
    misfits = [text for text in map(text_of, others.values) if is_quantity(text)]
    bounds = [text for text in map(text_of, others.values) if BOUND.fullmatch(text)]
    misfits += bounds * (len(bounds) > 1)  # One can stand apart as missing, but not two.
    if unit == "%":
        pairs = zip(values, found, strict=True)
        misfits += [it for it, number in pairs if abs(number) > 0 and "%" not in text_of(it)]
    if misfits:
        usual = next(value for value in numbers.values if value not in misfits)
        raise ValueError(
            f"it writes its numbers in two ways, such as {listed([usual, misfits[0]])}. "
            "Write them in one"
        )
    return style


def _are_codes(numbers: Tally, style: NumberStyle) -> bool:
    """Numbers that recur are codes if reading them as numbers would change or merge them."""
    if style.unit or not recur(len(numbers.values), numbers.rows):
        return False
    texts = {normal(spelling(value)) for value in numbers.values}
    if style.is_whole and any(map(PADDED.fullmatch, texts)):
        return True
    is_huge = max(map(abs, style.span or [0])) >= FIRST_HUGE
    are_versions = not style.is_whole and len(texts) <= FEW_VALUES  # 1.1 and 1.10
    return (is_huge or are_versions) and len({*map(style.value, texts)}) < len(texts)


def _are_labels(numbers: Tally, others: Tally, style: NumberStyle) -> bool:
    """Say whether the `others`, which are no numbers in this style, make labels of them all."""
    rows, texts = numbers.rows + others.rows, [*map(text_of, others.values)]
    are_slips = others.rows < FEW_ROWS and others.rows <= MOST_SLIP_SHARE * rows
    is_few = len(numbers.values) <= FEW_VALUES
    if is_few and (style.is_whole or len(numbers.values) <= numbers.rows / 2):
        return not are_slips or any(map(DIGIT.search, texts))  # Such as 0, 1, 2 and 3+.
    if are_slips:
        return False
    do_recur = not is_few and OFTEN * (len(numbers.values) + len(texts)) <= rows
    sample = sample_of(texts)
    measures = [
        it for it in sample if BOUND.fullmatch(it) or (is_quantity(it) and not CODE.fullmatch(it))
    ]
    if len(measures) > len(sample) / 2 and len({*map(_form, measures)}) <= 2:
        return do_recur and len(numbers.values) <= MOST_LEVELS_OF_NUMBERS
    if numbers.rows < others.rows and len(texts) > 1:
        are_answers = len(texts) <= 3 and 4 * numbers.rows > rows  # Beside refused and unknown.
        return do_recur or len(texts) > len(numbers.values) or (style.is_whole and not are_answers)
    are_codes = sum(bool(DIGIT.search(text)) for text in sample) > len(sample) / 2
    return are_codes and (do_recur or (style.is_whole and OFTEN * len(texts) > len(numbers.values)))


def _form(text: str) -> str:
    return re.sub(r"[-\d.,() ]", "", text)
