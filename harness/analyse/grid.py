"""What a grid of datasets, sizes and models shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.analyse.paired import Gain, Scores, log_of_loss, paired_gain

CELL = ["dataset", "n_train"]
COSTS = [
    "fit_seconds",
    "fit_cpu_seconds",
    "latency_p50_us",
    "latency_p99_us",
    "batch_us_per_row",
    "model_bytes",
    "peak_memory_bytes",
]
GAIN_COLUMNS = ["gain", "low", "high"]
CONTEST_COLUMNS = [*CELL, "single", "ensemble", "family", *GAIN_COLUMNS]


def with_verdicts(gains: pd.DataFrame) -> pd.DataFrame:
    return gains.assign(verdict=[Gain(*gain).verdict for gain in gains[GAIN_COLUMNS].to_numpy()])


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def unbeaten(loss: pd.Series, cost: pd.Series) -> np.ndarray:
    """Which models no other matches on both counts and betters on one."""
    points = np.column_stack([loss, cost])
    others = points[:, None]
    beats = (others <= points).all(axis=2) & (others < points).any(axis=2)
    return np.logical_not(beats.any(axis=0))


def overtaking_size(contests: pd.DataFrame) -> int | None:
    """Of one dataset's contests, the smallest size from which the ensemble helps at every size."""
    largest_first = contests.sort_values("n_train", ascending=False)
    run = largest_first.n_train[(largest_first.verdict == "helps").cummin()]
    return int(run.min()) if len(run) else None


@dataclass(frozen=True, eq=False)
class Grid:
    """Made from measured cases. A cell is one dataset at one training size."""

    cases: pd.DataFrame

    @cached_property
    def models(self) -> pd.DataFrame:
        """For each model in each cell: the geometric mean of its loss, and its median costs."""
        cases = self.cases.assign(loss=log_of_loss(self.cases.loss))
        keys = [*CELL, "model", "family", "is_ensemble", "metric"]
        aggregates = {"loss": "mean", "accuracy": "mean", "repeat": "size"}
        models = cases.groupby(keys, sort=False).agg(aggregates | dict.fromkeys(COSTS, "median"))
        models = models.reset_index().rename(columns={"repeat": "repeats"})
        models["loss"] = np.exp(models.loss)
        for name, cost in (("latency", "latency_p50_us"), ("training", "fit_seconds")):
            models[f"unbeaten_on_{name}"] = False
            for _, cell in models.groupby(CELL):
                models.loc[cell.index, f"unbeaten_on_{name}"] = unbeaten(cell.loss, cell[cost])
        return models.sort_values([*CELL, "loss"], ignore_index=True)

    @cached_property
    def gains(self) -> pd.DataFrame:
        """`models`, with each one's gain over the best single model of its cell."""
        return with_verdicts(self._gains_of(self.models, jointly=False))

    @cached_property
    def contests(self) -> pd.DataFrame:
        """The best ensemble against the best single model, in each cell that has both."""
        return self._contests(self.ensemble_gains, CELL)

    @cached_property
    def family_contests(self) -> pd.DataFrame:
        """As `contests`, for the best of each family of ensembles."""
        return self._contests(self.ensemble_gains, [*CELL, "family"])

    @cached_property
    def overall(self) -> pd.DataFrame:
        """Each model across the cells: its gain over the best single model, and its costs."""
        by_model = self.gains.groupby(["model", "family", "is_ensemble"])
        overall = by_model.agg(
            gain=("gain", lambda gains: 1 - geometric_mean(1 - gains)),
            wins=("verdict", lambda verdicts: (verdicts == "helps").sum()),
            ties=("verdict", lambda verdicts: (verdicts == "no_clear_gain").sum()),
            losses=("verdict", lambda verdicts: (verdicts == "hurts").sum()),
            latency_p50_us=("latency_p50_us", geometric_mean),
            fit_seconds=("fit_seconds", geometric_mean),
            model_bytes=("model_bytes", geometric_mean),
            unbeaten_on_latency=("unbeaten_on_latency", "sum"),
            unbeaten_on_training=("unbeaten_on_training", "sum"),
        )
        return overall.reset_index().sort_values("gain", ascending=False, ignore_index=True)

    @cached_property
    def cost_ratios(self) -> pd.Series:
        """The best ensemble's times over the best single model's, as geometric means."""
        times = self.models.set_index([*CELL, "model"])[["fit_seconds", "latency_p50_us"]]
        ensemble, single = (
            times.loc[pd.MultiIndex.from_frame(self.contests[[*CELL, side]])].apply(geometric_mean)
            for side in ("ensemble", "single")
        )
        return ensemble / single

    @cached_property
    def at_largest(self) -> Grid:
        """Each dataset at the largest size that has a contest."""
        return Grid(self.cases.merge(self.contests.groupby("dataset").tail(1)[CELL]))

    @cached_property
    def _scores(self) -> dict[tuple, Scores]:
        return {key: Scores.of(cases) for key, cases in self.cases.groupby([*CELL, "model"])}

    def _contests(self, rivals: pd.DataFrame, by: list[str]) -> pd.DataFrame:
        """The best of each group of `rivals`, with bounds on the best true gain in that group."""
        groups = rivals.groupby(by, sort=False)
        best = rivals.assign(low=groups.low.transform("max"), high=groups.high.transform("max"))
        best = best.drop_duplicates(by, ignore_index=True).rename(columns={"model": "ensemble"})
        return with_verdicts(best[CONTEST_COLUMNS])

    @cached_property
    def ensemble_gains(self) -> pd.DataFrame:
        """With lower bounds that hold for all of a cell's ensembles at once."""
        return self._gains_of(self.models[self.models.is_ensemble], jointly=True)

    def _gains_of(self, models: pd.DataFrame, *, jointly: bool) -> pd.DataFrame:
        singles = self.models[~self.models.is_ensemble].groupby(CELL).model
        models = models.merge(singles.agg(single="first", singles="size").reset_index())
        rivals = models.groupby(CELL).model.transform("size") if jointly else 1
        gains = [
            paired_gain(
                self._scores[row.dataset, row.n_train, row.model],
                self._scores[row.dataset, row.n_train, row.single],
                row.rivals,
                row.singles,
            )
            for row in models.assign(rivals=rivals).itertuples()
        ]
        return models.join(pd.DataFrame(gains, columns=GAIN_COLUMNS, dtype=float))
