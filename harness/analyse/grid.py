"""What a grid of datasets, sizes and models shows."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.analyse.cell import Cell
from harness.analyse.paired import Gain
from harness.data import GENERATORS
from harness.results.layout import SHAPE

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
BANDS = (100, 1_000, 10_000, 40_000)
TREE_FAMILIES = ("bagging", "forest", "AdaBoost", "boosting")


def with_verdicts(gains: pd.DataFrame) -> pd.DataFrame:
    each = [Gain(*gain) for gain in gains[GAIN_COLUMNS].to_numpy()]
    return gains.assign(
        verdict=[gain.verdict for gain in each], conclusion=[gain.conclusion for gain in each]
    )


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def by_band(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the `band` of sizes that each is nearest to, and keep a dataset's largest in each."""
    distances = np.abs(np.log(rows.n_train.to_numpy(float)[:, None] / BANDS))
    rows = rows.assign(band=np.array(BANDS)[distances.argmin(axis=1)])
    return rows[rows.n_train == rows.groupby(["dataset", "band"]).n_train.transform("max")]


def unbeaten(loss: np.ndarray, cost: np.ndarray) -> np.ndarray:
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
    def cells(self) -> dict[tuple[str, int], Cell]:
        by_cell = defaultdict(list)
        for case in self.cases.to_dict("records"):
            by_cell[case["dataset"], case["n_train"]].append(case)
        return {key: Cell.of(by_cell[key]) for key in sorted(by_cell)}

    @cached_property
    def models(self) -> pd.DataFrame:
        """For each model in each cell: its loss, and its median costs on the shared repeats."""
        keys = [*CELL, "model", "family", "is_ensemble", "metric"]
        aggregates = {"accuracy": "mean", "repeat": "size"} | dict.fromkeys(COSTS, "median")
        costs = self.cases[COSTS].where(self._is_shared, axis=0)
        models = self.cases.assign(**costs).groupby(keys, sort=False).agg(aggregates)
        models = models.reset_index().rename(columns={"repeat": "repeats"})
        models["loss"] = [cell.losses[model] for cell, model in self._each(models)]
        for name, cost in (("latency", "latency_p50_us"), ("training", "fit_seconds")):
            flags, pairs = np.zeros(len(models), bool), models[["loss", cost]].to_numpy()
            for rows in models.groupby(CELL).indices.values():
                flags[rows] = unbeaten(*pairs[rows].T)
            models[f"unbeaten_on_{name}"] = flags
        return models.sort_values([*CELL, "loss"], ignore_index=True)

    @cached_property
    def gains(self) -> pd.DataFrame:
        """`models`, with each one's gain over the best single model of its cell."""
        return self._gains_of(self.models, Cell.gain)

    @cached_property
    def ensemble_gains(self) -> pd.DataFrame:
        """With lower bounds that hold for all of a cell's ensembles at once."""
        return self._gains_of(
            self.models[self.models.is_ensemble],
            lambda cell, model: cell.gain(model, cell.contenders(cell.ensembles)),
        )

    @cached_property
    def contests(self) -> pd.DataFrame:
        """The best ensemble against the best single model, in each cell that has both."""
        return self._contests(self.models)

    @cached_property
    def tree_contests(self) -> pd.DataFrame:
        """As `contests`, for the ensembles of trees alone."""
        is_trees = self.models.family.isin(TREE_FAMILIES) | (self.models.model == "even blend")
        return self._contests(self.models[is_trees])

    @cached_property
    def overall(self) -> pd.DataFrame:
        """Each model across the cells: its gain over the best single model, and its costs."""
        by_model = self.gains.groupby(["model", "family", "is_ensemble"])
        overall = by_model.agg(
            gain=("gain", "median"),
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
    def real(self) -> Grid:
        """Without the generators, unless there is nothing else."""
        is_real = ~self.cases.dataset.isin(GENERATORS)
        return self if is_real.all() or not is_real.any() else Grid(self.cases[is_real])

    @cached_property
    def shared(self) -> Grid:
        """The repeats that every model ran. Later ones go to the leaders, and would bias a mean."""
        return Grid(self.cases[self._is_shared])

    @cached_property
    def _is_shared(self) -> pd.Series:
        last = self.cases.groupby([*CELL, "model"])["repeat"].transform("max")
        first = last.groupby([self.cases[name] for name in CELL]).transform("min")
        return self.cases["repeat"] <= first

    @cached_property
    def tables(self) -> pd.DataFrame:
        """Each dataset's rows, task and shape. A folder from release 0.1.0 lacks the shape."""
        facts = self.cases.reindex(columns=["dataset", "task", "n_rows", *SHAPE])
        return facts.groupby("dataset").first()

    def _each(self, models: pd.DataFrame) -> Iterable[tuple[Cell, str]]:
        rows = zip(models.dataset, models.n_train, models.model, strict=True)
        return ((self.cells[dataset, size], model) for dataset, size, model in rows)

    def _contests(self, models: pd.DataFrame) -> pd.DataFrame:
        rows = []
        for (dataset, size), rivals in models[models.is_ensemble].groupby(CELL):
            if (cell := self.cells[dataset, size]).singles:
                families = dict(zip(rivals.model, rivals.family, strict=True))
                single, best, gain = cell.contest([*families])
                rows.append((dataset, size, single, best, families[best], *gain))
        columns = [*CELL, "single", "ensemble", "family", *GAIN_COLUMNS]
        return with_verdicts(pd.DataFrame(rows, columns=columns))

    def _gains_of(self, models: pd.DataFrame, gain: Callable[[Cell, str], Gain]) -> pd.DataFrame:
        has_single = np.array([bool(cell.singles) for cell, _ in self._each(models)], bool)
        models = models[has_single].reset_index(drop=True)
        rows = [(cell.single, *gain(cell, model)) for cell, model in self._each(models)]
        return with_verdicts(models.join(pd.DataFrame(rows, columns=["single", *GAIN_COLUMNS])))
