"""The chooser's evidence: each model at each size, across the real tables."""

from typing import Any

import pandas as pd

from harness.analyse.grid import geometric_mean
from harness.data import GENERATORS
from harness.report.parts import units
from harness.report.sentences.runs import VERDICTS
from harness.site.evidence import Evidence

READABLE = ("constant", "linear", "splines", "readable tree")


def values(evidence: Evidence) -> dict[str, Any]:
    gains = evidence.grid.grid.gains
    real = gains[~gains.dataset.isin(GENERATORS)]
    sizes = (real if len(real) else gains).groupby("n_train")
    return {"sizes": [_size(int(rows), models) for rows, models in sizes], "readable": READABLE}


def _size(rows: int, gains: pd.DataFrame) -> dict[str, Any]:
    datasets = gains.dataset.unique().tolist()
    # A model that skipped a table would be averaged over easier or harder ones than the rest.
    models = [_model(some) for _, some in gains.groupby("model") if len(some) == len(datasets)]
    models.sort(key=lambda model: model["loss"])
    return {"rows": rows, "datasets": datasets, "models": models}


def _model(gains: pd.DataFrame) -> dict[str, Any]:
    name = gains.model.iloc[0]
    loss = geometric_mean(1 - gains.gain)
    latency = gains.latency_p99_us.median() / 1e6
    training = gains.fit_seconds.median()
    record = ((gains.verdict == verdict).sum() for verdict in VERDICTS)
    return {
        "name": name,
        "isEnsemble": bool(gains.is_ensemble.iloc[0]),
        "isReadable": name in READABLE,
        "loss": loss,
        "latency": latency,
        "training": training,
        "cells": [
            units.ratio(loss),
            "–".join(map(str, record)),
            units.seconds(latency),
            units.seconds(training),
        ],
    }
