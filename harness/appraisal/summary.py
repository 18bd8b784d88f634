"""All that a report shows of one model's held-out predictions."""

import numpy as np
from numpy.typing import NDArray

from harness.appraisal import amounts, decisions
from harness.appraisal.held_out import HeldOut
from harness.appraisal.segments import worst_segments
from harness.data import Dataset
from harness.results.study import Appraisal


def appraise(
    model: str, data: Dataset, held: HeldOut, places: NDArray, miss_cost: float | None
) -> Appraisal:
    y, mean = held.rows.y, held.rows.mean
    if data.task == "regression":
        errors = np.abs(held.predictions - y)
        figures = amounts.errors(held) | amounts.trend(data)
        tables = {"sample": amounts.sample(held), "coverage": amounts.coverage(held)}
    elif data.task == "binary":
        decision = decisions.decide(held, miss_cost)
        errors, figures = decision.flags != y, decisions.confusion(held, decision)
        tables = {"thresholds": decisions.thresholds(held), "tenths": decisions.tenths(held)}
    else:
        errors = held.predictions != y
        figures = {"error": mean(errors), "guess_error": mean(held.guesses != y)}
        tables = {"classes": decisions.by_class(held)}
    tables["segments"] = worst_segments(held, errors.astype(float), places)
    return Appraisal(model, figures | {"rows": len(y)}, tables)
