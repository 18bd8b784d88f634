"""The steps from a baseline to a stack, and what each one gains."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import pandas as pd

from harness.analyse.comparisons import TIE, side_by_side, tally
from harness.analyse.grid import geometric_mean
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table
from harness.site import plots
from harness.site.evidence import Evidence


@dataclass(frozen=True)
class Step:
    """A model against the one before it. `ratios` has the ratio of their losses on each dataset."""

    ratios: pd.Series
    time: float

    @classmethod
    def between(cls, losses: pd.DataFrame, seconds: pd.DataFrame, before: str, after: str) -> Self:
        return cls(losses[after] / losses[before], geometric_mean(seconds[after] / seconds[before]))

    @property
    def gain(self) -> float:
        return 1 - geometric_mean(self.ratios)

    def __str__(self) -> str:
        better, worse = self.ratios < 1 / TIE, self.ratios > TIE
        return (
            f"loss {units.percent(abs(self.gain))} {'lower' if self.gain > 0 else 'higher'}; "
            f"better on {tally(better)} datasets and worse on {worse.sum() or 'none'}"
        )


def ladder(evidence: Evidence, relative: pd.DataFrame) -> Figure:
    means = relative.apply(geometric_mean)
    rows = means.reset_index(name="loss")
    axis = plots.Axis("loss", "Share of the constant's loss", style="%")
    return evidence.figure(
        "playbook",
        means["bagging"] < 0.9 * means["pruned tree"]
        and means["stacking"] > 0.97 * means["gradient boosting"],
        "The first ensemble is a large step. After boosting, little is left.",
        "Held-out loss, where shorter is better. Geometric means over six datasets.",
        [Panel(plots.bars(rows, "model", axis, text=units.percent))],
        relative.reset_index(),
    )


def values(evidence: Evidence) -> dict[str, Any]:
    table = evidence.experiment("playbook").sort_values("step")
    losses, seconds = (
        side_by_side(table, "model", value=name)[table.model.unique()]
        for name in ("loss", "cpu_seconds")
    )
    relative = losses.div(losses.constant, axis=0)
    columns = {"Dataset": ("dataset", str)} | {
        name.capitalize(): (name, units.percent) for name in relative.columns.drop("constant")
    }
    largest = evidence.full.real.at_largest
    contests = largest.contests
    wider, fits = (
        side_by_side(largest.shared.models, "model", value=name) for name in ("loss", "fit_seconds")
    )
    return {
        "step": partial(Step.between, losses, seconds),
        "auto": Step.between(wider, fits, "gradient boosting", "AutoBoost"),
        "ladder": ladder(evidence, relative),
        "by_dataset": Table.of(relative.reset_index(), columns, folded_under="Dataset by dataset"),
        "smooth_is_best": contests.single.isin(["splines", "kernel machine", "neural network"]),
        "ensemble_wins": contests.verdict == "helps",
        "stack_over_boosting": wider.stacking / wider["gradient boosting"],
    }
