"""The part of a comparison's report that sets the models side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.analyse.answer import Answer
from harness.report.charts import grid as grid_charts
from harness.report.parts import units
from harness.report.parts.markup import Figure, Listing, Panel, Table
from harness.report.sentences import comparison as sentences
from harness.report.views.run import Sections
from harness.results.study import READABLE, TableDescription

MARK = "►"


@dataclass(frozen=True)
class ContestView:
    answer: Answer
    table: TableDescription
    source: str

    def sections(self) -> Sections:
        answer = self.answer
        diagnosis = sentences.diagnosis(answer)
        return {
            "Every model": [self.costs(), *sentences.limits(answer), *self.measurements()],
            "Period by period": self.periods(),
            "The rare class": self.precision(),
            "Why the ensemble gains": [diagnosis] if diagnosis else [],
            "With more rows": [self.learning_curve()],
            "A model that can be read": [sentences.readable(answer), *self.rules()],
        }

    @property
    def marked(self) -> pd.DataFrame:
        gains = self.answer.gains
        return gains.assign(
            model=gains.model.mask(
                gains.model == self.answer.chosen, lambda name: f"{MARK} " + name
            )
        )

    def costs(self) -> Figure:
        answer, gains = self.answer, self.marked.reset_index(drop=True)
        cell = grid_charts.cell_names(gains)[0]
        sample = " on the sample" if answer.is_sample else ""
        return Figure(
            f"Of {len(gains)} models, {answer.models.index[0]} has the least error{sample}.",
            f"{MARK} marks the model to use, and further left is better in every chart. Error is "
            f"shown as a multiple of that of {sentences.called(answer.baseline, True)}, with a "
            "line for its 95% interval. The scales are logarithmic.",
            [
                Panel(grid_charts.loss_ranking(gains, cell, "Relative error"), "Error"),
                Panel(
                    grid_charts.cost_ranking(
                        gains, cell, gains.latency_p99_us, None, "Microseconds for one row"
                    ),
                    "Time to predict",
                ),
                Panel(
                    grid_charts.cost_ranking(
                        gains, cell, gains.fit_seconds, None, "Seconds to fit and tune"
                    ),
                    "Time to train",
                ),
            ],
            answer.gains[["model", "loss", "gain", "low", "high", "latency_p99_us", "fit_seconds"]],
            self.source,
            {"circle": "Ensemble", "diamond": "Single model"},
        )

    def measurements(self) -> list[Any]:
        answer = self.answer
        models = self.marked.join(answer.finals.groupby("model")[["auc"]].mean())
        columns = {
            "Model": ("model", str),
            "Breaks": ("breaks", ", ".join),
            "Error": ("loss", units.number),
            "Gain": ("gain", units.percent),
            "Accuracy": ("accuracy", units.percent),
            "AUC": ("auc", units.number),
            "One row": ("latency_p99_us", units.microseconds),
            "Training": ("fit_seconds", units.seconds),
            "Size": ("model_bytes", units.size),
        }
        has_classes = bool(self.table.classes)
        shown = {
            "Breaks": models.breaks.map(len).any(),
            "Accuracy": has_classes,
            "AUC": has_classes,
        }
        columns = {header: how for header, how in columns.items() if shown.get(header, True)}
        guide = (
            f"Error is the {units.metric(answer.question.metric)}. Gain is the share of the error "
            f"of {sentences.called(answer.baseline, True)} that a model removes. One row is the "
            "time within which 99 of 100 single predictions were made, on this machine."
        )
        scores = (
            " Accuracy is the share of rows whose likeliest class is right. AUC is how often a "
            "row of a class is ranked above a row of another, where 0.5 is chance."
        )
        table = Table.of(models, columns, labels=1 + ("Breaks" in columns))
        return [guide + scores * has_classes, table]

    def finalists_legend(self) -> dict[str, str]:
        return {"line ensemble": self.answer.ensemble, "line single": self.answer.baseline}

    def learning_curve(self) -> Figure | str:
        curve = self.answer.curve
        if len(curve.contests) < 2:
            return sentences.outlook(self.answer)
        return Figure(
            sentences.outlook(self.answer),
            "Error on the same test rows, for smaller samples of the training rows. Lower is "
            "better.",
            [Panel(grid_charts.learning_curve(curve.models, with_tree=False))],
            curve.models[["model", "n_train", "loss"]],
            self.source,
            self.finalists_legend(),
        )

    def precision(self) -> list[Any]:
        answer = self.answer
        if self.table.rare_class is None:
            return []
        curves = {
            model: np.mean(answer.details(model, "precision"), axis=0)
            for model in (answer.ensemble, answer.baseline)
        }
        points = pd.DataFrame(curves).melt(var_name="model", value_name="precision")
        steps = len(points) // 2
        points["recall"] = (points.index % steps + 1) / steps
        guide = (
            "Recall is the share of these rows that a model finds, and precision is the share of "
            "its flags that are right. Average precision is the height of the line, where 1 is "
            "perfect."
        )
        panel = Panel(grid_charts.precision_curve(points))
        legend = self.finalists_legend()
        return [
            Figure(
                sentences.precision(answer, self.table), guide, [panel], points, self.source, legend
            )
        ]

    def periods(self) -> list[Any]:
        if not self.table.periods:
            return []
        periods = self.answer.periods
        columns = {
            "Period": ("period", str),
            self.answer.baseline: ("single", units.number),
            self.answer.ensemble: ("ensemble", units.number),
            "Gain": ("gain", units.percent),
        }
        named = periods.assign(period=[self.table.periods[fold] for fold in periods.index])
        ahead = f"{(periods.gain > 0).sum()} of {len(periods)}"
        return [f"The best ensemble has less error in {ahead} periods.", Table.of(named, columns)]

    def rules(self) -> list[Any]:
        listings = [*map(Listing, self.answer.details(READABLE, "rules"))]
        classes = ", ".join(map(repr, sorted(self.table.classes)))
        guide = f"Read it from the top. Its weights count the training rows of {classes}."
        return [guide, *listings] if listings and classes else listings
