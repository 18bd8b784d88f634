"""The user's question, checked against the table before any time is spent on it."""

import math
import re
from numbers import Real
from typing import Any, NamedTuple

from ensembles.reading.cells import text_of
from harness.data import Dataset
from harness.errors import InputError
from harness.intake.names import find_name
from harness.models.contenders import CONTENDERS, Contender
from harness.models.metrics import Metric
from harness.models.peers import PEERS
from harness.models.rivals import rival_of, rivals_of
from harness.models.scorers import metric_for
from harness.results.study import Question


class Request(NamedTuple):
    question: Question
    metric: Metric
    models: dict[str, Contender]  # The contenders, and the user's own.
    positive: int  # Of two classes, the place of the one that matters. Otherwise 1.


def request_of(
    data: Dataset,
    limits: Question,
    *,
    metric: Any = None,
    baseline: Any = None,
    against: Any = (),
    choose: str | None = None,
    positive: Any = None,
    miss_cost: float | None = None,
) -> Request:
    """`limits` holds the budget and the limits, and the rest are `compare`'s arguments."""
    place = positive_place(data, positive, miss_cost)
    rivals = [*rivals_of(() if against is None else against, data)]
    if is_new_model(baseline, [rival.name for rival in rivals]):
        rivals.append(rival_of(baseline, data))
        baseline = rivals[-1].name
    own = {rival.name: rival for rival in rivals}
    if twins := [rival.name for rival in rivals if rival.digest != own[rival.name].digest]:
        raise InputError(f"two models are called {twins[0]!r}. Give a dict of them by name.")
    models = CONTENDERS | own
    loss = metric_for(data.finding(place), metric)
    question = limits._replace(
        metric=loss.name,
        baseline=model_name(baseline, models),
        choice=model_name(choose, models),
        miss_cost=miss_cost and float(miss_cost),
    )
    return Request(question, loss, models, place)


def is_new_model(baseline: Any, rivals: list[str]) -> bool:
    if not isinstance(baseline, str):
        return baseline is not None
    return baseline not in rivals and (baseline.lower() in PEERS or ":" in baseline)


def model_name(given: str | None, models: dict[str, Contender]) -> str | None:
    if given is None or given in models:
        return given
    return find_name(re.sub("[-_]", " ", str(given)), [*models], "model")


def positive_place(data: Dataset, label: Any, miss_cost: Any) -> int:
    if miss_cost is not None and not (
        isinstance(miss_cost, Real) and 0 < float(miss_cost) < math.inf
    ):
        raise InputError(
            "--miss-cost is how many false alarms one miss is worth, so it must be a number "
            f"above 0, not {miss_cost!r}."
        )
    if data.task != "binary":
        if label is not None or miss_cost is not None:
            has = f"{len(data.classes)} classes" if data.classes else "numbers"
            raise InputError(
                f"--positive and --miss-cost need two classes, and the target has {has}."
            )
        return 1
    if label is None:
        return int(data.y.mean() <= 0.5)
    return data.classes.index(find_name(text_of(label), data.classes, "label"))
