"""The quick and full suites, as figures and tables."""

from functools import cached_property

from harness.analyse.grid import Grid, overtaking_size
from harness.report.charts import grid as grid_charts
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table
from harness.report.parts.palette import FAMILIES
from harness.report.sentences.runs import (
    VERDICTS,
    borrowed_models,
    dataset_answer,
    grid_answer,
    price,
    trend,
)
from harness.report.views.run import RunView, Sections


class GridView(RunView):
    title = "Does an ensemble beat the best single model?"

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.run.measured)

    def brief(self) -> list[str | Table]:
        if self.grid.models.empty:
            return []
        if self.grid.contests.empty:
            return [self.measurements(self.grid)]
        answers = (f"{name}: {answer}" for name, answer in self.answers().items())
        return [self.contests(self.grid.at_largest), *answers]

    def findings(self) -> Sections:
        if self.grid.contests.empty:
            return {"Measurements": [*tables]} if (tables := self.brief()) else {}
        return {
            "The answer": [
                self.answer(),
                self.overview(),
                self.contests(self.grid, "Every contest"),
            ],
            "With more rows": [self.learning_curves(), self.overtaking_guide, self.overtaking()],
            "What it costs": [self.costs(), self.overall_guide, self.overall()],
            "Every model": [*self.model_tables()],
        }

    def answer(self) -> str:
        return grid_answer(self.grid)

    def answers(self) -> dict[str, str]:
        return {name: dataset_answer(rows) for name, rows in self.grid.contests.groupby("dataset")}

    def overview(self) -> Figure:
        return Figure(
            trend(self.grid.contests),
            "Each number is the percentage of the best single model's loss that the best ensemble "
            "removes. It is bold and coloured where its 95% interval shows a clear winner.",
            [Panel(grid_charts.gain_map(self.grid.contests))],
            self.grid.contests,
            self.source,
            {
                "fill ensemble": "Ensemble wins",
                "fill neutral": "No clear gain",
                "fill single": "Single model wins",
            },
        )

    def learning_curves(self) -> Figure:
        answers, models = self.answers(), self.grid.models
        overtaken = (self.grid.at_largest.contests.verdict == "helps").sum()
        return Figure(
            f"An ensemble takes the lead and keeps it on {overtaken} of "
            f"{units.plural(len(answers), 'dataset')}.",
            "Held-out loss, where lower is better. The best model may differ from size to size.",
            [
                Panel(grid_charts.learning_curve(models[models.dataset == name]), name, answer)
                for name, answer in answers.items()
            ],
            self.grid.contests,
            self.source,
            {
                "line ensemble": "Best ensemble",
                "line single": "Best single model",
                "line neutral": "Pruned tree",
            },
        )

    def costs(self) -> Figure:
        gains = self.grid.gains
        cells = grid_charts.cell_names(gains)
        chosen = cells[gains.n_train.idxmax()]
        latency = (gains.latency_p50_us, gains.unbeaten_on_latency, "Microseconds for one row")
        training = (gains.fit_seconds, gains.unbeaten_on_training, "Seconds to fit and tune")
        return Figure(
            price(self.grid.at_largest),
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
            "Verdict": ("verdict", VERDICTS.get),
        }
        return Table.of(contests.assign(interval=intervals), columns, 3, folded_under)

    overtaking_guide = (
        "The table gives the fewest training rows from which each family clearly beats the best "
        "single model at every size tried. A dash means that it does not at the largest."
    )

    def overtaking(self) -> Table:
        contests = self.grid.family_contests
        families = [family for family in FAMILIES if family in set(contests.family)]
        rows = [
            (
                name,
                units.count(some.n_train.max()),
                *(units.count(overtaking_size(some[some.family == each])) for each in families),
            )
            for name, some in contests.groupby("dataset")
        ]
        headers = (family[0].upper() + family[1:] for family in families)
        return Table(("Dataset", "Most rows tried", *headers), rows)

    overall_guide = (
        "The table takes each dataset at its largest size, and gives geometric means. Gains, wins, "
        "ties and losses are against each dataset's own best single model. That rival changes with "
        "the dataset, so every mean gain can be negative. The last two columns count the datasets "
        "on which no other model has both less loss and a lower cost."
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
            for row in self.grid.at_largest.overall.itertuples()
        ]
        return Table((*headers, "Unbeaten on latency", "Unbeaten on training"), rows)

    def model_tables(self) -> list[Table]:
        return [
            self.measurements(Grid(cases), f"{name}, {rows:,} rows")
            for (name, rows), cases in self.grid.at_largest.cases.groupby(["dataset", "n_train"])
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
