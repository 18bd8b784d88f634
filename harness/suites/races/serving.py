"""What a saved model costs to serve, by the record and by the file."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

from harness.intake.prepared import prepare
from harness.measure.costs import time_calls
from harness.models.contenders import CONTENDERS
from harness.results.layout import Row
from harness.serving.loading import load
from harness.serving.refitting import refit_and_save


def customers(rows: int, seed: int) -> pd.DataFrame:
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(0, 100, (rows, 8)).round(3)).add_prefix("x")
    frame["id"] = np.arange(rows)
    frame["joined"] = (np.datetime64("2019-01-01") + generator.integers(0, 1500, rows)).astype(str)
    frame["city"] = generator.choice(["São Paulo", "Köln", "New York, NY", "Ely"], rows)
    frame["plan"] = generator.choice([*"abcdefgh"], rows)
    signal = frame.x0 * frame.x1 / 100 + frame.x2 + 80 * (frame.city == "Ely")
    return frame.assign(churn=np.where(signal > generator.normal(0, 50, rows), "yes", "no"))


def predict_command(model: Path, rows: int) -> Row:
    table = model.with_name("table.csv")
    out = model.with_name("out.csv")
    customers(rows, 2).to_csv(table, index=False)
    start = time.perf_counter()
    peak = 0
    run = psutil.Popen([sys.executable, "-m", "harness", "predict", model, table, "--out", out])
    while run.poll() is None:
        peak = max(peak, run.memory_info().rss)
        time.sleep(0.05)
    if run.returncode:
        raise RuntimeError(f"predict ended with status {run.returncode}")
    seconds = time.perf_counter() - start
    return {"task": f"predict, {rows:,} rows of CSV", "seconds": seconds, "peak_memory_bytes": peak}


def serving(threads: int) -> Iterator[Row]:
    """The command inherits `threads` from the worker's environment."""
    with TemporaryDirectory() as folder:
        model = Path(folder, "model")
        refit_and_save(
            CONTENDERS["gradient boosting"], prepare(customers(20_000, 0), "churn"), model
        )
        records = customers(5_000, 1).astype(str).to_dict("records")
        _, seconds = time_calls(load(model).predict, records, len(records), 0)
        for name, percentile in (("median", 50), ("99th percentile", 99)):
            yield {"task": f"One record, {name}", "seconds": np.percentile(seconds, percentile)}
        for rows in (100_000, 1_000_000):
            yield predict_command(model, rows)
