"""A grid of datasets, sizes and models, as figures and tables."""

from functools import cached_property

import pandas as pd

from harness.analyse.grid import Grid
from harness.analyse.steps import steps
from harness.report.charts import contests as contest_charts
from harness.report.charts import grid as grid_charts
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table
from harness.report.sentences.runs import (
    CONCLUSIONS,
    band_name,
    borrowed_models,
    dataset_answer,
    grid_answer,
    own_answer,
    price,
    tally,
    trend,
)
from harness.report.views.run import RunView, Sections
from harness.results.study import OWN

MOST_SENTENCES = 8  # In a terminal, one for each dataset.


class GridView(RunView):
    title = "Does an ensemble beat the best single model?"

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.run.measured)

    @property
    def real(self) -> Grid:
        return self.grid.real

    def brief(self) -> list[str | Table]:
        if self.grid.models.empty:
            return []
        if self.real.contests.empty:
            return [self.measurements(self.grid)]
        answers = [f"{name}: {answer}" for name, answer in self.answers().items()]
        words = answers if len(answers) <= MOST_SENTENCES else self.answer()
        return [self.contests(self.real.at_largest), *words, *self.own_answers()]

    def findings(self) -> Sections:
        if self.real.contests.empty:
            return {"Measurements": [*tables]} if (tables := self.brief()) else {}
        sections: Sections = {
            "The answer": [*self.answer(), self.overview(), self.by_dataset()],
            "Your own models": [*self.own_answers()],
            "With more rows": [self.learning_curves(), self.contests(self.real, "Every contest")],
            "What each step buys": [self.steps_guide, *self.steps()],
            "What it costs": [self.costs(), self.overall_guide, self.overall()],
            "Made-up data": [*self.generated()],
            "Every model": [*self.model_tables()],
        }
        return {heading: parts for heading, parts in sections.items() if parts}

    def answer(self) -> list[str]:
        return grid_answer(self.real)

    def answers(self) -> dict[str, str]:
        return {name: dataset_answer(rows) for name, rows in self.real.contests.groupby("dataset")}

    def own_answers(self) -> list[str]:
        own = self.real.cases.model[self.real.cases.family == OWN].unique()
        return [own_answer(self.real.at_largest, name) for name in own]

    def overview(self) -> Figure:
        contests, trees = self.real.contests, self.real.tree_contests
        panels = [Panel(contest_charts.swarm(contests), "The best ensemble of any kind")]
        if len(trees) and not trees.ensemble.equals(contests.ensemble):
            panels.append(Panel(contest_charts.swarm(trees), "The best ensemble of trees alone"))
        return Figure(
            trend(contests),
            "Each mark is one dataset at one size. It shows how much of the best single model's "
            "loss the ensemble removes, so further right is better for the ensemble. The scale is "
            "stretched near zero.",
            panels,
            contests,
            self.source,
            contest_charts.LEGEND,
        )

    def by_dataset(self) -> Figure:
        contests = self.real.at_largest.contests
        return Figure(
            f"With the most rows tried, the best ensemble {tally(contests)}",
            "Each line is a 95% interval. The ensemble wins if it lies above zero and the gain is "
            "at least 1%. The two are about equal if it lies within 2% either way.",
            [Panel(contest_charts.intervals(contests))],
            contests,
            self.source,
            contest_charts.LEGEND,
        )

    def generated(self) -> list[Table]:
        cases = self.grid.cases[~self.grid.cases.dataset.isin(self.real.cases.dataset)]
        return [self.contests(Grid(cases))] if len(cases) else []

    steps_guide = (
        "Each table climbs from a constant guess to the most elaborate model, and gives medians "
        "over the datasets. The best single model is picked with hindsight, and its times leave "
        "out the cost of trying the others."
    )

    @cached_property
    def ladder(self) -> pd.DataFrame:
        return steps(self.real)

    def steps(self) -> list[Table]:
        columns = {
            "Model": ("step", str),
            "Constant's loss removed": ("of_constant", units.percent),
            "Linear model's loss removed": ("of_linear", units.percent),
            "One row": ("latency_p50_us", units.microseconds),
            "Training": ("fit_seconds", units.seconds),
        }
        return [
            Table.of(
                rows, columns, 1, f"Training rows: {band_name(band)}, {tables} of the datasets"
            )
            for (band, tables), rows in self.ladder.groupby(["band", "tables"])
        ]

    def learning_curves(self) -> Figure:
        answers, models = self.answers(), self.real.models
        overtaken = (self.real.at_largest.contests.verdict == "helps").sum()
        return Figure(
            f"An ensemble takes the lead and keeps it on {overtaken} of "
            f"{units.plural(len(answers), 'dataset')}.",
            "Held-out loss, where lower is better. The best model may differ from size to size.",
            [
                Panel(grid_charts.learning_curve(models[models.dataset == name]), name, answer)
                for name, answer in answers.items()
            ],
            self.real.contests,
            self.source,
            {
                "line ensemble": "Best ensemble",
                "line single": "Best single model",
                "line neutral": "Pruned tree",
            },
        )

    def costs(self) -> Figure:
        gains = self.real.at_largest.gains
        cells = grid_charts.cell_names(gains)
        chosen = cells[gains.n_train.idxmax()]
        latency = (gains.latency_p50_us, gains.unbeaten_on_latency, "Microseconds for one row")
        training = (gains.fit_seconds, gains.unbeaten_on_training, "Seconds to fit and tune")
        return Figure(
            price(self.real.at_largest),
            "Models run from the least loss down, with 95% intervals. Lines join the models that "
            "no other beats on both loss and that cost; the rest are faded. All scales are "
            f"logarithmic. {borrowed_models(self.run.measured)}",
            [
                Panel(grid_charts.loss_ranking(gains, chosen), "Loss"),
                Panel(grid_charts.cost_ranking(gains, chosen, *latency), "Latency"),
                Panel(grid_charts.cost_ranking(gains, chosen, *training), "Training"),
            ],
            gains[["dataset", "n_train", "model", "loss", "latency_p50_us", "fit_seconds"]],
            self.source,
            {"circle": "Ensemble", "diamond": "Single model"},
            cells.unique().tolist(),
            chosen,
        )

    @staticmethod
    def contests(grid: Grid, folded_under: str = "") -> Table:
        contests = grid.contests
        intervals = list(map(units.interval, contests.low, contests.high, strict=True))
        columns = {
            "Dataset": ("dataset", str),
            "Best single": ("single", str),
            "Best ensemble": ("ensemble", str),
            "Rows": ("n_train", units.count),
            "Gain": ("gain", units.percent),
            "95% interval": ("interval", str),
            "Verdict": ("conclusion", CONCLUSIONS.get),
        }
        return Table.of(contests.assign(interval=intervals), columns, 3, folded_under)

    overall_guide = (
        "The table takes each dataset at its largest size. It gives the median gain, and "
        "geometric means of the costs. Gains, wins, ties and losses are against each dataset's "
        "own best single model. That rival changes with the dataset, so every gain can be "
        "negative. The last two columns count the datasets on which no other model has both less "
        "loss and a lower cost."
    )

    def overall(self) -> Table:
        headers = ("Model", "Gain", "Wins–ties–losses", "One row", "Fit", "Size")
        rows = [
            (
                row.model,
                units.percent(row.gain),
                f"{row.wins}–{row.ties}–{row.losses}",
                units.microseconds(row.latency_p50_us),
                units.seconds(row.fit_seconds),
                units.size(row.model_bytes),
                str(row.unbeaten_on_latency),
                str(row.unbeaten_on_training),
            )
            for row in self.real.at_largest.overall.itertuples()
        ]
        return Table((*headers, "Unbeaten on latency", "Unbeaten on training"), rows)

    def model_tables(self) -> list[Table]:
        return [
            self.measurements(Grid(cases), f"{name}, {rows:,} rows")
            for (name, rows), cases in self.real.at_largest.cases.groupby(["dataset", "n_train"])
        ]

    @staticmethod
    def measurements(grid: Grid, folded_under: str = "") -> Table:
        """A folded table is of one cell, which its heading names."""
        columns = {
            "Dataset": ("dataset", str),
            "Model": ("model", str),
            "Rows": ("n_train", units.count),
            "Loss": ("loss", units.number),
            "Accuracy": ("accuracy", units.percent),
            "Fit": ("fit_seconds", units.seconds),
            "One row": ("latency_p50_us", units.microseconds),
            "One row, p99": ("latency_p99_us", units.microseconds),
            "Batch, per row": ("batch_us_per_row", units.microseconds),
            "Size": ("model_bytes", units.size),
            "Peak memory": ("peak_memory_bytes", units.size),
        }
        if folded_under:
            del columns["Dataset"], columns["Rows"]
        return Table.of(grid.models, columns, 1 if folded_under else 2, folded_under)
