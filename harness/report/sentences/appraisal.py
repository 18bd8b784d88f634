"""How good one model is and what drives it, in the terms of the user's own table."""

import numpy as np
import pandas as pd

from harness.report.parts.units import count, joined, number, percent
from harness.results.layout import Row
from harness.results.study import COVERAGE, UNEVEN_SHARE, Appraisal, Study

ONE_WAY = 0.8  # A curve that correlates this well with a straight line rises or falls.
WEAKEST_CURVE = 0.1  # As a share of the strongest effect.
SHORT_COVERAGE = 0.05


def recall(counts: Row) -> float:
    return counts["found"] / ((counts["found"] + counts["missed"]) or np.nan)


def precision(counts: Row) -> float:
    return counts["found"] / ((counts["found"] + counts["false_alarms"]) or np.nan)


def positive_share(appraisal: Appraisal) -> float:
    return float(np.mean([tenth["observed"] for tenth in appraisal.tables["tenths"]]))


def quality(study: Study, appraisal: Appraisal) -> str:
    table, figures = study.table, appraisal.figures
    if table.task == "regression":
        return (
            f"It is typically off by {number(figures['error'])} in {table.target!r}, against "
            f"{number(figures['guess_error'])} for always guessing the average."
        )
    if table.task == "multiclass":
        return (
            f"It names the right class for {percent(1 - figures['error'])} of rows, against "
            f"{percent(1 - figures['guess_error'])} for always naming the commonest."
        )
    share, label = positive_share(appraisal), table.positive
    if not share:
        return f"None of the rows that it was tested on is {label!r}, so it cannot be judged."
    if needs_a_cost(study, appraisal) or np.isnan(precision(figures)):
        return (
            f"Of the tenth of rows that it ranks highest, "
            f"{percent(appraisal.tables['tenths'][0]['observed'])} are {label!r}, against "
            f"{percent(share)} of rows picked at random."
        )
    return (
        f"It finds {percent(recall(figures))} of the {label!r} rows. Of those that it flags, "
        f"{percent(precision(figures))} are {label!r}, against {percent(share)} of rows picked at "
        "random."
    )


def needs_a_cost(study: Study, appraisal: Appraisal) -> bool:
    is_open = study.table.task == "binary" and study.question.miss_cost is None
    return is_open and positive_share(appraisal) < UNEVEN_SHARE


def decision(study: Study, appraisal: Appraisal) -> str:
    cost, figures, label = study.question.miss_cost, appraisal.figures, study.table.positive
    if cost is None:
        return choices(study, appraisal) if needs_a_cost(study, appraisal) else ""
    positives = figures["found"] + figures["missed"]
    with_model = cost * figures["missed"] + figures["false_alarms"]
    without = min(cost * positives, figures["cleared"] + figures["false_alarms"])
    saving = 1 - with_model / (without or np.nan)
    worth = (
        f"cuts the cost of mistakes by {percent(saving)}, compared with"
        if saving > 0
        else "costs no less than"
    )
    return (
        f"With a miss worth {cost:g} false alarms, it flags a row whose chance of {label!r} is "
        f"over {percent(figures['threshold'])}. That {worth} flagging "
        f"{'no row' if without == cost * positives else 'every row'}."
    )


def choices(study: Study, appraisal: Appraisal) -> str:
    plain, *rest = appraisal.tables["thresholds"]
    options = [
        f"--miss-cost {it['miss_cost']} finds {percent(recall(it))} with "
        f"{percent(precision(it))} of flags right"
        for it in rest[-3::2] or rest
        if it["found"]
    ]
    return (
        f"Flagging only chances over 50% finds {percent(recall(plain))} of the "
        f"{study.table.positive!r} rows. {f'{joined(options)}.' if options else ''}"
    ).strip()


def intervals(study: Study, appraisal: Appraisal) -> str:
    folds = pd.DataFrame(appraisal.tables["coverage"])
    held, width = (np.average(folds[it], weights=folds.rows) for it in ("held", "width"))
    rows = "later rows" if study.table.periods else "new rows"
    doubt = ", so they are too narrow" if held < COVERAGE - SHORT_COVERAGE else ""
    return (
        f"Its intervals, meant to hold {COVERAGE:.0%} of true values, are about {number(width)} "
        f"wide and held {percent(held)} of {rows}{doubt}."
    )


def trend(study: Study, appraisal: Appraisal) -> str:
    figures = appraisal.figures
    if "trend_first" not in figures:
        return ""
    first, last, bias = figures["trend_first"], figures["trend_last"], figures["bias"]
    lag = f" Predictions ran {number(abs(bias))} too {'low' if bias < 0 else 'high'} on average."
    return (
        f"{study.table.target!r} {'rises' if last > first else 'falls'} over time, from about "
        f"{number(first)} to {number(last)}, and trees cannot predict past the values that they "
        f"have seen.{lag if bias * (last - first) < 0 else ''}"
    )


def direction(effect: Row) -> str:
    """Completes "The prediction …", for a column's curve."""
    column, values, means = effect["column"], effect["values"], np.array(effect["means"])
    highest = values[means.argmax()]
    if isinstance(highest, str):
        return f"is highest where {column!r} is {highest!r}"
    if abs(slope := np.corrcoef(range(len(means)), means)[0, 1] if np.ptp(means) else 0) > ONE_WAY:
        return f"{'rises' if slope > 0 else 'falls'} with {column!r}"
    if means.argmax() in (0, len(means) - 1):
        return f"is lowest where {column!r} is about {number(values[means.argmin()])}"
    return f"is highest where {column!r} is about {number(highest)}"


def subject(effect: Row) -> str:
    return "The prediction" if effect["label"] is None else f"The chance of {effect['label']!r}"


def curves(appraisal: Appraisal) -> list[Row]:
    """Those of the leading columns. A far weaker column's shape is mostly noise."""
    effects = appraisal.tables.get("effects", [])
    least = WEAKEST_CURVE * max((effect["share"] for effect in effects), default=0)
    return [effect for effect in effects if "means" in effect and effect["share"] >= least]


def drivers(appraisal: Appraisal) -> str:
    leading = curves(appraisal)[:3]
    if len({effect["label"] for effect in leading}) > 1:
        return f"The columns that matter most are {joined(repr(it['column']) for it in leading)}."
    return f"{subject(leading[0])} {joined(map(direction, leading))}." if leading else ""


def tested_on(appraisal: Appraisal) -> str:
    return (
        f"These figures are for {count(appraisal.figures['rows'])} rows, each predicted by a model "
        "that had not seen it."
    )
