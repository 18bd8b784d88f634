"""What pages may cite, and the checks that keep their sentences true."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from harness.claims import CLAIMS, Finding
from harness.claims.claim import GRID
from harness.errors import InputError
from harness.report.parts.markup import Figure, Panel, templates
from harness.report.sentences.runs import provenance
from harness.report.views.grid import GridView
from harness.report.views.races import RaceView
from harness.report.views.untuned import AutoEnsembleView, UntunedView
from harness.results.layout import CASES, GRID_SUITES, INFO
from harness.results.reading import Run

CLAIM_BOX = templates.from_string(Path(__file__).with_name("claim.html").read_text("utf-8"))


class Evidence:
    """The recorded suites, each replaced by the reader's own run of it if there is one."""

    def __init__(self, recorded: Path, own: str | None) -> None:
        self._recorded = {
            suite: Run.read(recorded / suite, suite)
            for suite in ("full", "lessons", "speed", "autoboost", "autoensemble", "verdicts")
        }
        self._own = {run.info.suite: run for run in self._runs_in(Path(own))} if own else {}
        self._suites = {
            name: suite for suite, run in self._recorded.items() for name in run.experiments
        }
        self.contradicted: list[str] = []

    @staticmethod
    def _runs_in(folder: Path) -> list[Run]:
        """The runs in the folder's subfolders, or else the one in the folder itself."""
        inner = [] if (folder / INFO).exists() else sorted(folder.glob(f"*/{INFO}"))
        return [Run.read(path.parent) for path in inner] or [Run.read(folder)]

    @property
    def is_own(self) -> bool:
        return bool(self._own)

    @cached_property
    def grid(self) -> GridView:
        """The reader's grid, with whatever datasets it has, or the recorded one."""
        runs = (self._own[suite] for suite in GRID_SUITES if suite in self._own)
        view = GridView(next((run for run in runs if len(run.cases)), self._recorded["full"]))
        if view.grid.contests.empty:
            raise InputError(
                f"{view.run.folder / CASES} has no ensemble and single model to compare. "
                f"{view.run.command} measures the rest."
            )
        return view

    @cached_property
    def full(self) -> GridView:
        """A whole full suite, for pages that name its datasets and models."""
        run, recorded = self.grid.run, self._recorded["full"]
        is_whole = not run.is_partial and set(run.measured.dataset) == set(recorded.cases.dataset)
        return self.grid if is_whole else GridView(recorded)

    @cached_property
    def speed(self) -> RaceView:
        return RaceView(self._own.get("speed", self._recorded["speed"]))

    @cached_property
    def autoboost(self) -> UntunedView:
        return UntunedView(self._whole("autoboost"))

    @cached_property
    def autoensemble(self) -> AutoEnsembleView:
        return AutoEnsembleView(self._whole("autoensemble"))

    def _whole(self, suite: str) -> Run:
        own = self._own.get(suite)
        return own if own and len(own.measured) >= own.info.planned else self._recorded[suite]

    def run_with(self, experiment: str) -> Run:
        own = (run for run in self._own.values() if experiment in run.finished_experiments)
        return next(own, self._recorded[self._suites.get(experiment, "lessons")])

    def experiment(self, name: str) -> pd.DataFrame:
        return self.run_with(name).experiment(name)

    def source(self, experiment: str) -> str:
        """Where an experiment's table came from, and how to make it again."""
        run = self.run_with(experiment)
        origin = provenance(run, f"The experiment {experiment}")
        if not run.experiments[experiment].identity[0].startswith(run.info.fingerprint):
            origin = f"The experiment {experiment}, left from an earlier run with other code."
        rerun = (
            f"ensembles bench --suite {self._suites[experiment]} --only experiments/{experiment}/"
        )
        return f"{origin} Rerun: {rerun}"

    def check(self, holds: object, statement: str) -> str:
        """Return a sentence that states a finding, and note it if the results say otherwise."""
        if not holds:
            self.contradicted.append(statement)
        return statement

    def figure(
        self,
        experiment: str,
        holds: object,
        title: str,
        guide: str,
        panels: list[Panel],
        data: pd.DataFrame | None = None,
        **options: Any,
    ) -> Figure:
        """An experiment's figure, whose title is checked. Its download is `data`, or the table."""
        data = self.experiment(experiment) if data is None else data
        source = self.source(experiment)
        return Figure(self.check(holds, title), guide, panels, data, source, **options)

    def finding(self, number: str) -> Finding:
        claim = CLAIMS[number]
        if claim.source == GRID:
            return claim.check(self.full.grid.real)
        return claim.judge(self.run_with(claim.source))

    def claim(self, number: int | str, *assumed: str) -> Markup:
        """Show a rule of thumb with its evidence. `assumed` lists the verdicts that fit."""
        claim, finding = CLAIMS[str(number)], self.finding(str(number))
        if assumed:
            verdicts = " or ".join(f"“{verdict}”" for verdict in assumed)
            statement = f"The verdict on “{claim.statement}” is {verdicts}."
            self.check(finding.verdict in assumed, statement)
        return Markup(CLAIM_BOX.render(claim=claim, finding=finding))
