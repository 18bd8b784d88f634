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

REPORT_SECONDS = 2.0


def compare(
    table: Any,
    target: str,
    *,
    metric: Any = None,
    baseline: Any = None,
    against: Any = (),
    choose: str | None = None,
    positive: Any = None,
    miss_cost: float | None = None,
    latency: str | float | None = None,
    max_size: str | float | None = None,
    interpretable: bool = False,
    budget: str | float | None = None,
    out: str | os.PathLike | None = None,
    save: str | os.PathLike | None = None,
    scheduler: str | None = None,
    **choices: Any,
) -> Comparison:
    """Measure whether an ensemble beats the best single model on a table, and what it costs.

    Args:
        table: A pandas or Polars frame, or the path of a CSV, TSV, Excel or Parquet file.
        target: The column to predict.
        metric: The loss that ranks the models, or any scikit-learn scorer or its name. The default
            is the Brier score or RMSE.
        baseline: The model to beat: a contender's name, or a scikit-learn estimator of your own.
        against: Your own models, to keep or to replace: `"lightgbm"`, `"xgboost"`, `"catboost"`,
            `"module:object"` or an estimator; a list of those; or a dict of them by name.
        choose: The model to report on and to save, in place of the recommended one.
        positive: Of two classes, the one that matters. The default is the rarer.
        miss_cost: How many false alarms one miss of that class is worth.
        latency: The most time for one row at the 99th percentile, as `"1ms"` or in seconds.
        max_size: The largest model, as `"10MB"` or in bytes.
        interpretable: Allow only the linear model and the readable tree.
        budget: The time to take, as `"2min"` or in seconds. The default is 20 seconds for up
            to 1,000 rows, and a minute from 3,000.
        out: A folder for the report and the cases. By default nothing is kept on disk.
        save: A file for the recommended model, refitted on all rows. `harness.load` opens it.
        scheduler: The address of a Dask cluster to measure on. The table is sent to its workers.
        **choices: `task`, `group`, `time`, `weight`, `drop`, `keep`, `categorical`, `sheet`,
            `encoding`, `decimal` and `seed`, like the command's flags of those names.

    Raises:
        InputError: With the cause and the remedy, if the table or an argument cannot be used.
    """
    start = monotonic()
    seconds = None if budget is None else quantity(budget, SECONDS | {"": 1}, "--budget", "60s")
    latency_us = None if latency is None else 1e6 * quantity(latency, SECONDS, "--latency", "1ms")
    max_bytes = None if max_size is None else quantity(max_size, BYTES, "--max-size", "10MB")
    with tempfile.TemporaryDirectory() as scratch, closing(open_workers(scheduler)) as workers:
        folder = Path(scratch, "run") if out is None else Path(out)
        model = None if save is None else Path(save)
        check_apart(table, folder, model)
        workers.preload("harness.measure.fold")
        from harness.comparing.asking import request_of
        from harness.comparing.plan import default_seconds
        from harness.comparing.steps import measure_and_save
        from harness.intake.prepared import prepare

        data = prepare(table, target, **choices)
        seconds = seconds or default_seconds(len(data))
        limits = Question("", None, seconds, latency_us, max_bytes, interpretable)
        request = request_of(
            data,
            limits,
            metric=metric,
            baseline=baseline,
            against=against,
            choose=choose,
            positive=positive,
            miss_cost=miss_cost,
        )
        deadline = start + seconds - REPORT_SECONDS
        session = Session(folder, Path(scratch), workers, deadline, model)
        return measure_and_save(table, data, request, session)
