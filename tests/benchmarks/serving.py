"""Measures what the page on saving reports: `python -m tests.benchmarks.serving`."""

import pickle
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn import ensemble

import ensembles
import harness
from harness.models.contenders import CONTENDERS
from harness.serving.refitting import refit_and_save
from tests.samples import numbers


def forest_files(folder, classes, **limits):
    X, y = numbers(10_000, 10)
    name = "RandomForestClassifier" if classes else "RandomForestRegressor"
    y = y.argsort().argsort() * classes // len(y) if classes else y
    options = {"max_features": 3, "random_state": 0, **limits}
    ours, theirs = folder / "ours", folder / "theirs"
    ensembles.save(getattr(ensembles, name)(**options).fit(X, y), ours)
    theirs.write_bytes(pickle.dumps(getattr(ensemble, name)(n_jobs=-1, **options).fit(X, y)))

    def unpickle():
        with theirs.open("rb") as file:
            return pickle.load(file)

    print(f"Forest, {classes} classes {limits or ''}")
    for path, load in ((ours, lambda: ensembles.load(ours)), (theirs, unpickle)):
        seconds = min(timeit.repeat(load, number=1, repeat=5))
        print(f"    {path.name}: {path.stat().st_size / 1e6:.2f} MB, {seconds * 1e3:.0f} ms")


def customers(rows, seed):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(0, 100, (rows, 8)).round(3)).add_prefix("x")
    frame["id"] = np.arange(rows)
    frame["joined"] = (np.datetime64("2019-01-01") + generator.integers(0, 1500, rows)).astype(str)
    frame["city"] = generator.choice(["São Paulo", "Köln", "New York, NY", "Ely"], rows)
    frame["plan"] = generator.choice([*"abcdefgh"], rows)
    signal = frame.x0 * frame.x1 / 100 + frame.x2 + 80 * (frame.city == "Ely")
    return frame.assign(churn=np.where(signal > generator.normal(0, 50, rows), "yes", "no"))


def one_record(model):
    predictor, seconds = harness.load(model), []
    for record in customers(5_000, 1).astype(str).to_dict("records"):
        start = time.perf_counter()
        predictor.predict(record)
        seconds.append(time.perf_counter() - start)
    median, tail = np.percentile(seconds, [50, 99]) * 1e6
    print(f"A record, {predictor.model.n_estimators_} trees: {median:.0f} µs, p99 {tail:.0f} µs")


def one_file(model, rows):
    table, out = model.with_name("table.csv"), model.with_name("out.csv")
    customers(rows, 2).to_csv(table, index=False)
    start, peak = time.perf_counter(), 0
    run = psutil.Popen([sys.executable, "-m", "harness", "predict", model, table, "--out", out])
    while run.poll() is None:
        peak = max(peak, run.memory_info().rss)
        time.sleep(0.05)
    print(f"predict, {rows:,} rows: {time.perf_counter() - start:.1f} s, {peak / 1e6:.0f} MB")


def main(folder):
    for classes in (0, 2, 10):
        forest_files(folder, classes)
    forest_files(folder, 10, max_depth=6)
    data, model = harness.prepare(customers(20_000, 0), "churn"), folder / "model"
    refit_and_save(CONTENDERS["gradient boosting"], data, model)
    one_record(model)
    for rows in (100_000, 1_000_000):
        one_file(model, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
