"""The steps of a comparison: describe the table, measure, appraise, report and save."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np

from ensembles.reading.dates import DAY, DateStyle
from harness.analyse.answer import Answer
from harness.appraisal.effects import Inspection, probed_places
from harness.appraisal.held_out import HeldOut
from harness.appraisal.summary import appraise
from harness.comparing.asking import Request
from harness.comparing.budget import Budget
from harness.comparing.places import Session, folder_name, path_of
from harness.comparing.plan import Plan, most_training_rows, overhead_rows
from harness.data.folds import outer_folds
from harness.intake.prepared import Prepared
from harness.measure.case import Timing
from harness.measure.fold import Fold
from harness.measure.handed import Handed
from harness.measure.provenance import describe_run
from harness.measure.runner import progress_bar
from harness.models.contenders import CONTENDERS, Contender
from harness.report.parts.markup import chart_script
from harness.report.views.comparison import Comparison
from harness.results.layout import REPORT
from harness.results.reading import Run
from harness.results.store import open_store
from harness.results.study import SUITE, Appraisal, Study, TableDescription
from harness.serving.refitting import aids_for, check_savable, is_savable, refit_and_save

MOST_TEST_ROWS = 10_000
BAR = "{percentage:3.0f}% of the budget|{bar:20}|{postfix}"


def measure_and_save(table: Any, data: Prepared, request: Request, session: Session) -> Comparison:
    question, models, save = request.question, request.models, session.save
    if save:
        check_savable(models[question.choice or "constant"], data, save)
    chart_script()  # Now, so that the budget knows what it took.
    places = probed_places(data)
    with planning(folder_name(table), data, request, session) as plan:
        answer = plan.follow_up(plan.carry_out())
        outcome, appraisal = answer.outcome, appraised(plan, answer, request, places)
        if save:
            is_kept = is_savable(models[answer.chosen], data, session.scratch)
            saved = answer.chosen if is_kept else answer.challenge[0]
            outcome = outcome._replace(saved=saved)
            aids = aids_for(
                data, held_out(plan, answer, saved, request), places, question.miss_cost
            )
        study = Study(question, describe(table, data, request), outcome, appraisal)
        plan.budget.store.conclude(list(plan.budget.rows), study.to_record())
        comparison = Comparison(Run.read(session.folder))
        plan.budget.store.write(REPORT, comparison.html)
    if save:
        refit_and_save(models[saved], data, save, **aids)
    return comparison


@contextmanager
def planning(name: str, data: Prepared, request: Request, session: Session) -> Iterator[Plan]:
    workers, threads = session.workers, session.workers.threads
    source = Handed.over(name, data, session.scratch, workers)
    n_test = min(MOST_TEST_ROWS, max(len(fold.test) for fold in outer_folds(data)))

    def fold(model: Contender, size: int, repeat: int) -> Fold:
        case = (source.name, source, model, size, n_test, repeat, threads, Timing())
        return Fold(*case, metric=request.metric, positive=request.positive)

    descriptions = {name: model.description for name, model in CONTENDERS.items()}
    info = describe_run(SUITE, workers.host, threads, 0, descriptions)
    progress = progress_bar(request.question.budget_seconds, BAR)
    with progress, open_store(session.folder, info, None) as store:
        budget = Budget(fold, store, workers, session.deadline, progress, overhead_rows(data))
        yield Plan(data, budget, request.question, request.models)


def held_out(plan: Plan, answer: Answer, name: str, request: Request) -> HeldOut:
    (size, folds, *_), model, budget = answer.outcome, plan.models[name], plan.budget
    splits = [budget.fold(model, size, fold).split(plan.data) for fold in range(folds)]
    data = plan.data.finding(request.positive)
    return HeldOut.of(data, splits, budget.held_out(model, size, folds))


def appraised(plan: Plan, answer: Answer, request: Request, places: np.ndarray) -> Appraisal:
    held = held_out(plan, answer, answer.chosen, request)
    appraisal = appraise(answer.chosen, plan.data, held, places, request.question.miss_cost)
    if answer.is_small_sample:  # A model of few rows leans on other columns than one of all.
        appraisal.tables["segments"] = []
    else:
        case = plan.budget.fold(plan.models[answer.chosen], answer.outcome.n_train, 0)
        inspection = Inspection(**vars(case), places=tuple(places.tolist()))
        appraisal.tables["effects"] = plan.budget.unrecorded(inspection)
    return appraisal


def describe(table: Any, data: Prepared, request: Request) -> TableDescription:
    path, choices = path_of(table), data.choices
    given = (f"{name}={value!r}" for name, value in asdict(choices).items() if value)
    counts = np.bincount(data.y).tolist() if data.classes else []
    return TableDescription(
        name=path.name if path else "your table",
        target=choices.target,
        origin=data.origin,
        call=f"harness.prepare({repr(str(path)) if path else 'frame'}, {', '.join(given)})",
        rows=data.rows,
        most_train=most_training_rows(data),
        most_folds=len(outer_folds(data)),
        task=data.task,
        classes=dict(zip(data.classes, counts, strict=True)),
        group=choices.group,
        periods=periods_of(data),
        columns={
            name: {"kind": reading.kind, "reason": reading.reason}
            for name, reading in data.readings.items()
        },
        leaks=data.leaks,
        warnings=data.warnings,
        positive=data.classes[request.positive] if data.task == "binary" else None,
        weight=choices.weight,
        time=choices.time,
    )


def periods_of(data: Prepared) -> list[str]:
    if data.units is None or not data.in_time_order:
        return []
    ends = np.concatenate([data.units[fold.test[[0, -1]]] for fold in outer_folds(data)])
    if isinstance(data.time_style, DateStyle):
        moments, is_brief = ends.astype("M8[s]"), np.ptp(ends) < 10 * DAY
        texts = [
            str(end).replace("T", " ") for end in moments.astype("M8[m]" if is_brief else "M8[D]")
        ]
    else:
        texts = [f"{end:.10g}" for end in ends]
    return [f"{first} to {last}" for first, last in zip(texts[::2], texts[1::2], strict=True)]
