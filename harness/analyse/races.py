"""Who won each race, and by how much."""

import pandas as pd

from harness.analyse.grid import geometric_mean
from harness.results.layout import OURS

MEASURES = {"fit_seconds": "fit", "batch_us_per_row": "batch", "latency_p50_us": "one row"}
LOSS_TOLERANCE = 0.01
OVERHEADS = ("voting", "stacking", "linear model")  # Families that are raced against no rival.


def entrant_times(cases: pd.DataFrame) -> pd.DataFrame:
    """For each race, entrant and measure: the median time, its range, and its ratio to ours."""
    keys = ["dataset", "family", "model"]
    times = cases.melt(keys, list(MEASURES), "measure", "time").dropna(subset="time")
    times["measure"] = times.measure.map(MEASURES)
    by_entrant = times.groupby([*keys, "measure"], sort=False).time
    times = by_entrant.agg(time="median", fastest="min", slowest="max").reset_index()
    ours = times.loc[times.model == OURS].drop(columns=["family", "model"])
    times = times.merge(ours, how="left", on=["dataset", "measure"], suffixes=("", "_ours"))
    return times.assign(
        speedup=times.time / times.time_ours,
        low=times.fastest / times.slowest_ours,
        high=times.slowest / times.fastest_ours,
    )


def excess_losses(cases: pd.DataFrame) -> pd.Series:
    """For each race, the share by which our loss exceeds the peers' median, split by split."""
    ours = cases.loc[cases.model == OURS, ["dataset", "repeat", "loss"]]
    peers = cases[cases.model != OURS].merge(ours.rename(columns={"loss": "ours"}))
    # An engine that only predicts repeats another entrant's model, which must not count twice.
    fitted = peers.fit_seconds.notna()
    peers = peers[fitted | ~fitted.groupby(peers.dataset).transform("any")]
    totals = peers.groupby(["dataset", "model"])[["ours", "loss"]].sum()
    return (totals.ours / totals.loss).groupby("dataset").median() - 1


def standings(cases: pd.DataFrame) -> pd.DataFrame:
    """Our speedup over the fastest peer, by race and measure. It counts only at an equal loss."""
    peers = entrant_times(cases).loc[lambda times: (times.model != OURS) & times.speedup.notna()]
    fastest = peers.loc[peers.groupby(["dataset", "measure"], sort=False).time.idxmin()]
    excess = fastest.dataset.map(excess_losses(cases)).astype(float)
    return fastest.assign(excess_loss=excess, counts=excess <= LOSS_TOLERANCE)


def family_speedups(races: pd.DataFrame) -> pd.DataFrame:
    """Geometric means by family and measure. A poor loss forfeits a win, but excuses no defeat."""
    speedups = (
        races[races.counts | (races.speedup < 1)].groupby(["family", "measure"], sort=False).speedup
    )
    return speedups.agg(speedup=geometric_mean, races="size").reset_index()
