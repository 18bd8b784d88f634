"""AutoBoost or AutoEnsemble beside each other entrant of its suite, on the splits that both ran."""

import pandas as pd

from harness.analyse.grid import geometric_mean

MEASURES = ["loss", "fit_seconds", "latency_p50_us", "peak_memory_bytes"]
LEAST_BYTES = 1e6  # Less than this is within the gauge's noise.


def ratios(cases: pd.DataFrame, champion: str) -> pd.DataFrame:
    """Ours over theirs, by entrant and dataset. The loss is log loss or RMSE."""
    cases = cases.assign(
        loss=cases.log_loss.fillna(cases.loss),
        peak_memory_bytes=cases.peak_memory_bytes.clip(LEAST_BYTES),
    ).set_index(["dataset", "repeat"])
    ours = cases.loc[cases.model == champion, MEASURES]
    others = cases[cases.model != champion]
    pairs = others[["model", *MEASURES]].join(ours.add_suffix("_ours"), how="inner")
    totals = pairs.groupby(["model", "dataset"], sort=False).sum()
    return pd.DataFrame({name: totals[f"{name}_ours"] / totals[name] for name in MEASURES})


def overall(by_dataset: pd.DataFrame) -> pd.DataFrame:
    entrants = by_dataset.groupby("model", sort=False)
    wins = entrants.loss.agg(lambda losses: f"{(losses < 1).sum()} of {len(losses)}")
    extremes = {"median": entrants.loss.median(), "worst": entrants.loss.max(), "wins": wins}
    return entrants.agg(geometric_mean).assign(**extremes)
