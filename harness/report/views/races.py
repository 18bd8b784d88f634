"""The speed suite, as figures and tables."""

from functools import cached_property

import pandas as pd

from harness.analyse.races import (
    LOSS_TOLERANCE,
    OVERHEADS,
    entrant_times,
    family_speedups,
    standings,
)
from harness.report.charts.races import speedup_chart
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table
from harness.report.sentences.runs import race_answer, speedup_range
from harness.report.views.run import RunView, Sections
from harness.results.layout import OURS

FIRST_FIT = "first_fit"
TIME_UNITS = {"fit": units.seconds, "batch": units.microseconds, "one row": units.microseconds}
HEADINGS = {"fit": "Fit", "batch": "Batch, per row", "one row": "One row"}


class RaceView(RunView):
    title = "How fast is ensembles beside other libraries?"

    @cached_property
    def all_standings(self) -> pd.DataFrame:
        return standings(self.run.measured)

    @property
    def races(self) -> pd.DataFrame:
        """The standings against other libraries."""
        return self.all_standings[~self.all_standings.family.isin(OVERHEADS)]

    @property
    def measures(self) -> list[str]:
        return [measure for measure in HEADINGS if measure in set(self.races.measure)]

    def answer(self) -> str:
        return race_answer(self.races) if self.measures else "No other library has been raced."

    def brief(self) -> list[str | Table]:
        tables = (
            self.entrants() if self.all_standings.empty else [self.standings(self.all_standings)]
        )
        return [*tables, *self.experiment_tables(), self.answer()]

    def findings(self) -> Sections:
        sections: Sections = {
            "The answer": [self.answer(), self.families_guide, self.families()],
            **{HEADINGS[measure]: [self.speedups(measure)] for measure in self.measures},
            "Where a peer wins": [self.setbacks()],
            "Overheads": [self.overheads_guide, self.overheads()],
        }
        return ({} if self.all_standings.empty else sections) | {
            "Every entrant": [*self.entrants()]
        }

    def experiment_tables(self) -> list[Table]:
        others = [table for table in super().experiment_tables() if table.folded_under != FIRST_FIT]
        return [self.first_fit(), *others] if FIRST_FIT in self.run.finished_experiments else others

    def speedups(self, measure: str) -> Figure | str:
        races = self.races[self.races.measure == measure]
        if races.empty:
            return "This run has no such race."
        guide = (
            "Each dot is the fastest peer's median time divided by ours, on a logarithmic scale. "
            "Its whisker spans the least and the most favourable pairs of runs."
        )
        if not races.counts.all():
            guide += (
                f" A starred race does not count: our loss is more than {LOSS_TOLERANCE:.0%} "
                "above the peers' median."
            )
        panels = [Panel(speedup_chart(races))]
        download = races.rename(columns={"speedup": "lead"})  # As the pages call it.
        return Figure(speedup_range(races), guide, panels, download, self.source)

    families_guide = (
        "A lead is the fastest peer's time divided by ours, at the same thread count and through "
        f"the public classes. It counts only if our held-out loss is at most {LOSS_TOLERANCE:.0%} "
        "above the peers' median. The table gives geometric means, and in brackets the number of "
        "races."
    )

    def families(self) -> Table:
        cells = {
            (row.family, row.measure): f"{units.ratio(row.speedup)} ({row.races})"
            for row in family_speedups(self.races).itertuples()
        }
        rows = [
            (family, *(cells.get((family, measure), "–") for measure in self.measures))
            for family in self.races.family.unique()
        ]
        return Table(("Family", *(HEADINGS[measure] for measure in self.measures)), rows)

    overheads_guide = (
        "Voting and stacking are timed against the bare calls of their own members, so a lead of "
        "1× means that they add nothing. The linear model is the harness's, which predicts from "
        "plain arrays, against a scikit-learn pipeline."
    )

    def overheads(self) -> Table:
        return self.standings(self.all_standings.drop(self.races.index))

    @staticmethod
    def standings(races: pd.DataFrame) -> Table:
        headers = ("Race", "Timed", "Against", "Theirs", "Ours", "Lead", "Our extra loss")
        rows = [
            (
                row.dataset,
                row.measure,
                row.model,
                TIME_UNITS[row.measure](row.time),
                TIME_UNITS[row.measure](row.time_ours),
                units.ratio(row.speedup) + ("" if row.counts else " (void)"),
                units.percent(row.excess_loss),
            )
            for row in races.itertuples()
        ]
        return Table(headers, rows, labels=3)

    def setbacks(self) -> Table | str:
        """The races that a peer wins, or that do not count."""
        lost = self.races[~self.races.counts | (self.races.speedup <= 1)]
        return "None in this run." if lost.empty else self.standings(lost)

    def entrants(self) -> list[Table]:
        return [self.race(cases) for _, cases in self.run.measured.groupby("dataset", sort=False)]

    def race(self, cases: pd.DataFrame) -> Table:
        times = entrant_times(cases)
        cells = {
            (row.model, row.measure): TIME_UNITS[row.measure](row.time)
            + (
                ""
                if row.model == OURS or pd.isna(row.speedup)
                else f" ({units.ratio(row.speedup)})"
            )
            for row in times.itertuples()
        }
        measures, first = times.measure.unique(), cases.iloc[0]
        rows = [
            (
                name,
                *(cells.get((name, measure), "–") for measure in measures),
                f"{runs.loss.mean():,.4f}",
                units.size(runs.peak_memory_bytes.median()),
                str(len(runs)),
            )
            for name, runs in cases.groupby("model", sort=False)
        ]
        headers = (
            "Entrant",
            *(HEADINGS[measure] for measure in measures),
            units.METRICS[first.metric],
        )
        threads = units.plural(first.threads, "thread")
        heading = f"{first.dataset} ({self.run.info.descriptions[first.dataset]}, {threads})"
        return Table((*headers, "Peak memory", "Runs"), rows, folded_under=heading)

    def first_fit(self) -> Table:
        columns = {
            "First fit of": ("estimator", str),
            "Numba's cache": ("cache", str),
            "Import": ("import_seconds", units.seconds),
            "Fit and predict": ("fit_and_predict_seconds", units.seconds),
            "Functions compiled": ("functions_compiled", units.count),
        }
        return Table.of(self.run.experiment(FIRST_FIT), columns, labels=2)
