"""`compare` itself. It imports little, so that its worker starts while the rest is loading."""

import os
import tempfile
from contextlib import closing
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from harness.comparing.places import Session, check_apart
from harness.comparing.quantities import BYTES, SECONDS, quantity
from harness.measure.workers import open_workers
from harness.results.study import Question

if TYPE_CHECKING:
    from harness.report.views.comparison import Comparison

REPORT_SECONDS = 1.0


def compare(
    table: Any,
    target: str,
    *,
    metric: str | None = None,
    baseline: Any = None,
    latency: str | float | None = None,
    max_size: str | float | None = None,
    interpretable: bool = False,
    budget: str | float = 60,
    out: str | os.PathLike | None = None,
    save: str | os.PathLike | None = None,
    scheduler: str | None = None,
    **choices: Any,
) -> Comparison:
    """Measure whether an ensemble beats the best single model on a table, and what it costs.

    Args:
        table: A pandas or Polars frame, or the path of a CSV, TSV, Excel or Parquet file.
        target: The column to predict.
        metric: The loss that ranks the models. The default is the Brier score or RMSE.
        baseline: The model to beat: a contender's name, or a scikit-learn estimator of your own.
        latency: The most time for one row at the 99th percentile, as `"1ms"` or in seconds.
        max_size: The largest model, as `"10MB"` or in bytes.
        interpretable: Allow only the linear model and the readable tree.
        budget: The time to take, as `"2min"` or in seconds.
        out: A folder for the report and the cases. By default nothing is kept on disk.
        save: A file for the recommended model, refitted on all rows. `harness.load` opens it.
        scheduler: The address of a Dask cluster to measure on. The table is sent to its workers.
        **choices: `task`, `group`, `time`, `drop`, `keep`, `categorical`, `sheet`, `encoding`,
            `decimal` and `seed`, like the command's flags of those names.

    Raises:
        InputError: With the cause and the remedy, if the table or an argument cannot be used.
    """
    seconds = quantity(budget, SECONDS | {"": 1}, "--budget", "60s")
    deadline = monotonic() + seconds - REPORT_SECONDS
    latency_us = None if latency is None else 1e6 * quantity(latency, SECONDS, "--latency", "1ms")
    max_bytes = None if max_size is None else quantity(max_size, BYTES, "--max-size", "10MB")
    limits = (seconds, latency_us, max_bytes, interpretable)
    with tempfile.TemporaryDirectory() as scratch, closing(open_workers(scheduler)) as workers:
        folder = Path(scratch, "run") if out is None else Path(out)
        model = None if save is None else Path(save)
        check_apart(table, folder, model)
        workers.preload("harness.measure.fold")
        from harness.comparing.steps import baseline_of, measure_and_save
        from harness.intake.prepared import prepare
        from harness.models.metrics import metric_for

        data = prepare(table, target, **choices)
        named = baseline_of(baseline, data)
        question = Question(metric_for(data.task, metric), named.name if named else None, *limits)
        session = Session(folder, Path(scratch), workers, deadline, model)
        return measure_and_save(table, data, question, named, session)
