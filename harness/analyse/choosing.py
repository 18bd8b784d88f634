"""Advice for a new table, from the measured tables that are most like it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyse.grid import CELL, Grid, by_band, geometric_mean
from harness.analyse.paired import LEAST_GAIN
from harness.results.study import CHOICES

ALIKE = 12  # Tables.
OTHER_TASK = 2.0  # Is as far off as a table with e² times the columns.


class Profile(NamedTuple):
    band: int
    n_classes: int  # 0 for numbers.
    n_columns: int


def measurements(grid: Grid) -> pd.DataFrame:
    """Each choice in each cell, with the share by which its loss exceeds the best choice's."""
    models = by_band(grid.shared.models).loc[lambda rows: rows.model.isin(CHOICES)]
    models = models[models.groupby(CELL).model.transform("size") == len(CHOICES)]
    regret = models.loss / models.groupby(CELL).loss.transform("min") - 1
    return models.assign(regret=regret).join(grid.tables, on="dataset")


def most_alike(measured: pd.DataFrame, profile: Profile) -> pd.DataFrame:
    rows = measured[measured.band == profile.band]
    distance = (
        OTHER_TASK * ((rows.n_classes > 0) != (profile.n_classes > 0))
        + np.abs(np.log(rows.n_classes.clip(lower=2) / max(profile.n_classes, 2)))
        + np.abs(np.log(rows.n_columns / profile.n_columns))
    )
    return rows[rows.dataset.isin(distance.groupby(rows.dataset).first().nsmallest(ALIKE).index)]


def ranking(alike: pd.DataFrame) -> pd.Series:
    """Each choice's mean regret, best first. An ensemble must earn its cost with a real gain."""
    by_model = alike.groupby("model")
    regret = by_model.regret.agg(lambda regrets: geometric_mean(1 + regrets) - 1)
    return regret[(regret + LEAST_GAIN * by_model.is_ensemble.first()).sort_values().index]


def left_out(measured: pd.DataFrame) -> pd.DataFrame:
    """In each cell, the regret of every fixed choice, and of advice that never saw that table."""
    regrets = measured.pivot_table("regret", ["dataset", *Profile._fields], "model")
    advised = [
        ranking(most_alike(measured[measured.dataset != dataset], Profile(*profile))).index[0]
        for dataset, *profile in regrets.index
    ]
    own = [regrets[model].iloc[at] for at, model in enumerate(advised)]
    return regrets.assign(chooser=own, advised=advised)
