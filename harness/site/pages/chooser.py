"""The chooser's advice for each kind of table, and how that advice did on tables left out."""

from itertools import product
from typing import Any

import pandas as pd

from harness.analyse.choosing import ALIKE, Profile, left_out, measurements, most_alike, ranking
from harness.analyse.grid import BANDS
from harness.report.parts import units
from harness.report.parts.markup import Table
from harness.report.sentences.runs import band_name
from harness.site.evidence import Evidence

READABLE = ("linear", "splines")
# Each choice in a menu, and the number that stands for it.
TARGETS = {
    "A number": 0,
    "One of two classes": 2,
    "One of 3 to 6 classes": 4,
    "One of 7 or more": 12,
}
WIDTHS = {"Up to 10": 6, "11 to 30": 18, "More than 30": 50}
RULES = {
    "chooser": "This chooser",
    "gradient boosting": "Always gradient boosting",
    "AutoBoost": "Always AutoBoost",
    "AutoEnsemble": "Always AutoEnsemble",
    "linear": "Always linear",
}


def values(evidence: Evidence) -> dict[str, Any]:
    measured = measurements(evidence.full.real)
    profiles = map(Profile._make, product(BANDS, TARGETS.values(), WIDTHS.values()))
    recipes = evidence.experiment("recipes")
    regrets = left_out(measured)
    return {
        "advice": {
            "bands": BANDS,
            "profiles": {key_of(*it): advice(most_alike(measured, it)) for it in profiles},
            "code": {
                key_of(it.band, int(it.has_classes), it.model): it.code.replace(";", "\n")
                for it in recipes.itertuples()
            },
        },
        "targets": TARGETS,
        "widths": WIDTHS,
        "alike": ALIKE,
        "regrets": regrets,
        "regret_table": regret_table(regrets),
    }


def key_of(*parts: object) -> str:
    return ",".join(map(str, parts))


def advice(alike: pd.DataFrame) -> dict[str, Any]:
    by_model = alike.groupby("model")
    models = [model(by_model.get_group(name), regret) for name, regret in ranking(alike).items()]
    return {"datasets": sorted(alike.dataset.unique()), "models": models}


def model(rows: pd.DataFrame, regret: float) -> dict[str, Any]:
    """Each range holds four fifths of the tables, and a limit must allow for its upper end."""
    latency, training = (
        times.quantile([0.1, 0.9]).tolist()
        for times in (rows.latency_p99_us / 1e6, rows.fit_seconds)
    )
    ranges = (" to ".join(map(units.seconds, ends)) for ends in (latency, training))
    name = rows.model.iloc[0]
    return {
        "name": name,
        "isEnsemble": bool(rows.is_ensemble.iloc[0]),
        "isReadable": name in READABLE,
        "latency": round(latency[1], 7),
        "training": round(training[1], 3),
        "cells": [units.percent(regret), *ranges],
    }


def regret_table(regrets: pd.DataFrame) -> Table:
    medians = regrets[[*RULES]].groupby("band").median()
    rows = [
        (rule, *map(units.percent, (*medians[name], regrets[name].quantile(0.9))))
        for name, rule in RULES.items()
    ]
    bands = (f"Rows: {band_name(band)}" for band in medians.index)
    return Table(("Rule", *bands, "Exceeded one time in ten"), rows)
