"""A comparison's result: as values, as text for a terminal, and as a report."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from harness.analyse.answer import Answer
from harness.analyse.grid import unbeaten
from harness.analyse.paired import Gain
from harness.report.charts import grid as grid_charts
from harness.report.parts import units
from harness.report.parts.markup import WIDTH, Figure, Listing, Panel, Table, as_text
from harness.report.sentences import comparison as sentences
from harness.report.sentences.runs import provenance
from harness.report.views.run import RunView, Sections
from harness.results.study import EXPLAINED, READABLE, Study, TableDescription

MODEL_KEYS = ["family", "is_ensemble", "status", "loss", "fit_seconds", "latency_p99_us"]
TERMINAL_WARNINGS = 5


class Comparison(RunView):
    """What `compare` found. It prints as the terminal's summary, and a notebook shows its report.

    Attributes:
        verdict: `helps`, `no_clear_gain`, `hurts` or `ruled_out`.
        gain: The share of the baseline's loss that the ensemble removes: `estimate`, `low`, `high`.
        diagnosis: What limits the baseline: `bias`, `variance`, `both` or `neither`.
        recommended: The name of one of `models`.
        models: A data frame of every contender's loss and costs.
        code: The Python that builds the recommended model.
        html: The report, as one page.
    """

    @cached_property
    def study(self) -> Study:
        return Study.from_record(self.run.info.study)

    @property
    def table(self) -> TableDescription:
        return self.study.table

    @cached_property
    def answer(self) -> Answer:
        return Answer(self.run.cases, self.study.question, self.study.outcome)

    @property
    def verdict(self) -> str:
        return self.answer.verdict

    @property
    def gain(self) -> Gain:
        return self.answer.gain

    @property
    def diagnosis(self) -> str | None:
        return self.answer.diagnosis

    @property
    def recommended(self) -> str:
        return self.answer.recommended

    @property
    def code(self) -> str:
        return sentences.code(self.answer, self.table.call, WIDTH - 4)

    @property
    def warnings(self) -> list[str]:
        return [*self.table.leaks, *self.table.warnings, *sentences.cuts(self.answer, self.table)]

    @property
    def models(self) -> pd.DataFrame:
        answer = self.answer
        measured = answer.models.assign(status="ok", model_bytes=answer.models.model_bytes.round())
        if self.table.rare_class is not None:
            measured["average_precision"] = answer.finals.groupby("model").average_precision.mean()
        keys = ["model", *MODEL_KEYS, "model_bytes", "breaks", "average_precision"]
        rows = [measured.filter(keys), answer.unfinished[["model", *MODEL_KEYS[:3]]]]
        return pd.concat(rows, ignore_index=True)[rows[0].columns].rename(columns={"model": "name"})

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        question, table, outcome = self.study
        return {
            "rows": table.rows,
            "task": table.task,
            "metric": question.metric,
            "columns": table.columns,
            "warnings": self.warnings,
            "verdict": self.verdict,
            "gain": self.gain._asdict(),
            "diagnosis": self.diagnosis,
            "recommended": self.recommended,
            "baseline": self.answer.baseline,
            "ensemble": self.answer.ensemble,
            "training_rows": outcome.n_train,
            "code": self.code,
            "models": json.loads(self.models.to_json(orient="records", double_precision=15)),
        }

    def _repr_html_(self) -> str:
        """In a frame, which keeps the report's styles and scripts apart from the notebook's."""
        frame = '<iframe srcdoc="{}" sandbox="allow-scripts allow-downloads" title="Report" {}>'
        size = Markup('style="width: 100%; height: 48em; border: 0"')
        return str(Markup(frame + "</iframe>").format(self.html, size))

    def __repr__(self) -> str:
        answer, table = self.answer, self.table
        notes = table.warnings
        if len(notes) > TERMINAL_WARNINGS:
            notes = [*notes[: TERMINAL_WARNINGS - 1], "The report has more warnings."]
        before = [
            *self.table.leaks,
            f"{sentences.headline(answer, table)} {sentences.evidence(answer)}",
            sentences.precision(answer, table),
            sentences.price(answer),
            " ".join(sentences.limits(answer)),
            sentences.diagnosis(answer),
            sentences.outlook(answer),
            sentences.readable(answer),
            sentences.columns(table),
            *(f"Note: {note}" for note in (*notes, *sentences.cuts(answer, table))),
            sentences.recommendation(answer),
        ]
        code = (f"    {line}" for line in self.code.splitlines())
        return "\n".join([*map(as_text, filter(None, before)), *code])

    @property
    def title(self) -> str:
        return f"Does an ensemble help to predict {self.table.target} in {self.table.name}?"

    @property
    def source(self) -> str:
        return provenance(self.run, f"{self.table.rows:,} rows")

    @property
    def caveats(self) -> list[str]:
        return self.warnings

    def sections(self) -> Sections:
        answer, table = self.answer, self.table
        sections: Sections = {
            sentences.headline(answer, table): [
                f"{sentences.evidence(answer)} {sentences.recommendation(answer)}",
                Listing(self.code),
                *self.periods(),
            ],
            "What it costs": [self.costs(), *sentences.limits(answer), self.measurements()],
            "The rare class": self.precision(),
            "What limits the single model": [
                f"{sentences.diagnosis(answer)} {sentences.diagnosis_evidence(answer)}"
            ],
            "With more rows": [self.learning_curve()],
            "Which columns matter": self.importances(),
            "The readable tree": [sentences.readable(answer), *self.rules()],
            "How the table was read": [
                f"From {self.table.origin}. {sentences.columns(table)}",
                self.readings(),
            ],
            "How it was measured": [
                sentences.splits(table, answer.outcome),
                self.contenders(),
                self.packages(),
            ],
        }
        return {heading: parts for heading, parts in sections.items() if parts}

    def costs(self) -> Figure:
        gains = self.answer.gains.reset_index(drop=True)
        chosen = grid_charts.cell_names(gains)[0]
        allowed = gains.breaks.map(len) == 0

        def panel(heading: str, cost: pd.Series, title: str) -> Panel:
            on_frontier = allowed & unbeaten(gains.loss.where(allowed, np.inf), cost)
            return Panel(grid_charts.cost_ranking(gains, chosen, cost, on_frontier, title), heading)

        return Figure(
            sentences.price(self.answer),
            "Models run from the least loss down, with 95% intervals, on logarithmic scales. Lines "
            "join those within any limits that no other beats on both loss and that cost.",
            [
                Panel(grid_charts.loss_ranking(gains, chosen, "Loss ÷ the baseline's"), "Loss"),
                panel("Latency", gains.latency_p99_us, "Microseconds for one row, p99"),
                panel("Training", gains.fit_seconds, "Seconds to fit and tune"),
            ],
            gains[["model", "loss", "gain", "low", "high", "latency_p99_us", "fit_seconds"]],
            self.source,
            {"circle": "Ensemble", "diamond": "Single model"},
        )

    def measurements(self) -> Table:
        gains, finals = self.answer.gains, self.answer.finals
        models = gains.join(finals.groupby("model")[["auc", "average_precision"]].mean())
        columns = {
            "Model": ("model", str),
            "Breaks": ("breaks", ", ".join),
            units.METRICS[self.study.question.metric]: ("loss", units.number),
            "Gain": ("gain", units.percent),
            "Accuracy": ("accuracy", units.percent),
            "AUC": ("auc", units.number),
            "Average precision": ("average_precision", units.number),
            "One row, p99": ("latency_p99_us", units.microseconds),
            "Fit": ("fit_seconds", units.seconds),
            "Size": ("model_bytes", units.size),
        }
        shown = {
            "Breaks": models.breaks.map(len).any(),
            "Accuracy": self.table.classes,
            "AUC": self.table.classes,
            "Average precision": self.table.rare_class is not None,
        }
        columns = {header: how for header, how in columns.items() if shown.get(header, True)}
        return Table.of(models, columns, labels=1 + ("Breaks" in columns))

    def finalists_legend(self) -> dict[str, str]:
        return {"line ensemble": self.answer.ensemble, "line single": self.answer.baseline}

    def learning_curve(self) -> Figure | str:
        curve = self.answer.curve
        if len(curve.contests) < 2:
            return sentences.outlook(self.answer)
        return Figure(
            sentences.outlook(self.answer),
            "Held-out loss on the same test rows, where lower is better.",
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
        guide = "To find a given share of them (recall), the share of alarms that are right."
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
        return [f"The ensemble has less loss in {ahead} periods.", Table.of(named, columns)]

    def importances(self) -> list[Any]:
        shares: dict[str, float] = next(iter(self.answer.details(EXPLAINED, "importances")), {})
        guide = (
            f"Each column's share of what moves the predictions of {EXPLAINED}: its mean absolute "
            "SHAP value on held-out rows. This describes the model, not what causes the target. "
            "Columns that carry the same information divide their share."
        )
        rows = [(column, units.percent(share)) for column, share in shares.items()]
        return [guide, Table(("Column", "Share"), rows)] if rows else []

    def rules(self) -> list[Any]:
        listings = [*map(Listing, self.answer.details(READABLE, "rules"))]
        classes = ", ".join(map(repr, sorted(self.table.classes)))
        guide = f"Weights count the training rows of {classes}."
        return [guide, *listings] if listings and classes else listings

    def readings(self) -> Table:
        rows = [(name, *column.values()) for name, column in self.table.columns.items()]
        return Table(("Column", "Kind", "Reason"), rows, labels=3)

    def contenders(self) -> Table:
        rows = list(self.run.info.descriptions.items())
        return Table(("Model", "Set-up"), rows, 2, "How each model is set up")
