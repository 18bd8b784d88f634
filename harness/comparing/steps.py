"""The steps of a comparison: describe the table, measure, report and save."""

import re
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from ensembles.reading.dates import DAY, DateStyle
from harness.comparing.budget import Budget
from harness.comparing.places import Session, folder_name, path_of
from harness.comparing.plan import ESSENTIAL, OPTIONAL, Plan, most_training_rows, overhead_rows
from harness.data import Dataset
from harness.data.folds import outer_folds
from harness.intake.names import find_name
from harness.intake.prepared import Prepared
from harness.measure.case import Timing
from harness.measure.fold import Fold, Handed
from harness.measure.provenance import describe_run
from harness.measure.runner import progress_bar
from harness.models.baselines import own_model
from harness.models.contenders import CONTENDERS, Contender
from harness.report.parts.markup import chart_script
from harness.report.views.comparison import Comparison
from harness.results.layout import REPORT
from harness.results.reading import Run
from harness.results.store import open_store
from harness.results.study import SUITE, Question, Study, TableDescription
from harness.serving.refitting import check_savable, refit_and_save

MOST_TEST_ROWS = 30_000
BAR = "{percentage:3.0f}% of the budget|{bar:20}|{postfix}"


def measure_and_save(
    table: Any, data: Prepared, question: Question, named: Contender | None, session: Session
) -> Comparison:
    plain = Dataset(**{each.name: getattr(data, each.name) for each in fields(Dataset)})
    source = Handed.over(folder_name(table), plain, session.scratch, session.workers)
    if session.save:
        check_savable(named or CONTENDERS["constant"], data, session.save)
    comparison = measure(question, describe(table, data), source, plain, named, session)
    if session.save:
        models = CONTENDERS | ({named.name: named} if named else {})
        refit_and_save(models[comparison.recommended], data, session.save)
    return comparison


def measure(
    question: Question,
    table: TableDescription,
    source: Handed,
    data: Dataset,
    baseline: Contender | None,
    session: Session,
) -> Comparison:
    threads = session.workers.threads
    n_test = min(MOST_TEST_ROWS, max(len(fold.test) for fold in outer_folds(data)))
    positive = int(data.task != "binary" or data.y.mean() <= 0.5)

    def fold(model: Contender, size: int, repeat: int) -> Fold:
        case = (source.name, source, model, size, n_test, repeat, threads, Timing())
        return Fold(*case, metric=question.metric, positive=positive, is_described=True)

    descriptions = {name: CONTENDERS[name].description for name in (*ESSENTIAL, *OPTIONAL)}
    info = describe_run(SUITE, session.workers.host, threads, 0, descriptions)
    chart_script()  # Now, so that the budget knows what it took.
    progress = progress_bar(question.budget_seconds, BAR)
    with progress, open_store(session.folder, info, None) as store:
        budget = Budget(
            fold, store, session.workers, session.deadline, progress, overhead_rows(data)
        )
        outcome = Plan(data, budget, baseline).carry_out(question)
        store.conclude(list(budget.rows), Study(question, table, outcome).to_record())
        comparison = Comparison(Run.read(session.folder))
        store.write(REPORT, comparison.html)
    return comparison


def baseline_of(baseline: Any, data: Dataset) -> Contender | None:
    if not isinstance(baseline, str):
        return None if baseline is None else own_model(baseline, data)
    spaced = re.sub("[-_]", " ", baseline)
    return CONTENDERS[find_name(spaced, [*ESSENTIAL, *OPTIONAL], "model")]


def describe(table: Any, data: Prepared) -> TableDescription:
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
