"""The part of a comparison's report that is about the one model to use."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from harness.report.charts import appraisal as charts
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table
from harness.report.sentences import appraisal as sentences
from harness.report.views.run import Sections
from harness.results.study import COVERAGE, Appraisal, Study, implied_threshold

AMOUNTS = ",.4~r"
MOST_CLASSES = 12  # In a table that is not folded.


@dataclass(frozen=True)
class AppraisalView:
    study: Study
    appraisal: Appraisal
    source: str

    def frame(self, name: str) -> pd.DataFrame:
        return pd.DataFrame(self.appraisal.tables.get(name, []))

    def sections(self) -> Sections:
        parts = {"binary": self.decisions, "multiclass": self.classes, "regression": self.amounts}
        return {
            "How well it predicts": [
                sentences.tested_on(self.appraisal),
                *parts[self.study.table.task](),
            ],
            "What drives its predictions": self.effects(),
            "Where it is weakest": self.segments(),
        }

    def decisions(self) -> list[Any]:
        label, figures = self.study.table.positive, self.appraisal.figures
        cost = self.study.question.miss_cost
        origin = ""
        if cost is not None:
            origin = " The cost of a miss implies it, and tuning it on other rows did no better."
            if figures["threshold"] != (implied := implied_threshold(cost)):
                origin = (
                    f" The cost of a miss implies {units.percent(implied)}, but one that "
                    "was tuned on other rows proved clearly cheaper."
                )
        return [
            (
                f"The model gives each row a chance of being {label!r}, and flags the row if that "
                "is over a threshold. Here the threshold is "
                f"{units.percent(figures['threshold'])}.{origin}"
            ),
            self.confusion(),
            (
                f"A miss is a {label!r} row that is not flagged, and a false alarm is any other "
                "row that is. The more false alarms one miss is worth to you, the lower the "
                "threshold should be. If a miss costs 200 and a false alarm 20, give --miss-cost "
                "10."
            ),
            self.thresholds(),
            self.ranking(),
        ]

    def confusion(self) -> Table:
        label, counts = self.study.table.positive, self.appraisal.figures
        found, missed, alarms, cleared = (
            units.count(counts[name]) for name in ("found", "missed", "false_alarms", "cleared")
        )
        rows = [
            (f"Really {label!r}", f"{found} found", f"{missed} missed"),
            ("The rest", f"{alarms} false alarms", f"{cleared} cleared"),
        ]
        return Table(
            ("Weighted rows" if self.study.table.weight else "Rows", "Flagged", "Not flagged"), rows
        )

    def thresholds(self) -> Table:
        rows = [
            (
                units.count(it["miss_cost"]),
                *map(
                    units.percent, (it["threshold"], sentences.recall(it), sentences.precision(it))
                ),
                units.count(it["found"] + it["false_alarms"]),
            )
            for it in self.appraisal.tables["thresholds"]
        ]
        return Table(
            ("Cost of a miss", "Threshold", "Share found", "Flags that are right", "Rows flagged"),
            rows,
            0,
        )

    def ranking(self) -> Figure:
        tenths, label = self.frame("tenths"), self.study.table.positive
        top = tenths.observed[0] / (tenths.observed.sum() or 1)
        calibration = charts.against_diagonal(
            tenths[["stated", "observed"]], ("Stated chance", "What happened"), charts.SHARES
        )
        return Figure(
            f"The tenth of rows with the highest chances holds {units.percent(top)} of the "
            f"{label!r} rows.",
            "The rows are sorted by their stated chance, and cut into ten equal groups.",
            [
                Panel(
                    charts.lift(tenths),
                    "Lift",
                    f"How many times as common {label!r} is in each group as in the whole table.",
                ),
                Panel(
                    calibration,
                    "Calibration",
                    "Each dot is a group. On the dashed line, the chances can be taken literally.",
                ),
            ],
            tenths,
            self.source,
        )

    def classes(self) -> list[Any]:
        classes = self.frame("classes").query("rows > 0")
        classes = classes.assign(
            recall=classes.found / classes.rows, right=classes.found / classes.given
        )
        columns = {
            "Class": ("label", str),
            "Rows": ("rows", units.count),
            "Share found": ("recall", units.percent),
            "Right when predicted": ("right", units.percent),
        }
        folded = "Every class" if len(classes) > MOST_CLASSES else ""
        return [
            "The classes run from the one that it finds least often.",
            Table.of(classes.sort_values("recall"), columns, folded_under=folded),
        ]

    def amounts(self) -> list[Any]:
        study, sample = self.study, self.frame("sample")
        figure = Figure(
            sentences.quality(study, self.appraisal),
            f"Each dot is one of {len(sample):,} rows. A perfect model would put them all on the "
            "dashed line.",
            [Panel(charts.against_diagonal(sample, ("Predicted", "Actual"), AMOUNTS))],
            sample,
            self.source,
        )
        earlier = "earlier periods" if study.table.periods else "other rows"
        return [
            figure,
            (
                f"A {COVERAGE:.0%} interval is a low and a high that should hold the true value "
                f"for {COVERAGE:.0%} of rows. To test that, intervals were made from the errors "
                f"on {earlier}. {sentences.intervals(study, self.appraisal)}"
            ),
            *([self.coverage()] if study.table.periods else []),
        ]

    def coverage(self) -> Table:
        folds = self.frame("coverage")[::-1]
        columns = {
            "Period": ("fold", self.study.table.periods.__getitem__),
            "Held": ("held", units.percent),
            "Width": ("width", units.number),
        }
        return Table.of(folds, columns)

    def effects(self) -> list[Any]:
        if "effects" not in self.appraisal.tables:
            return ["This is not shown, since a model of so few rows may lean on other columns."]
        if not (curves := sentences.curves(self.appraisal)):
            return []
        points = [pd.DataFrame({"value": it["values"], "mean": it["means"]}) for it in curves]
        every = pd.concat(points, keys=[it["column"] for it in curves], names=["column"])
        ends = [every["mean"].min(), every["mean"].max()]
        scale = ("Chance", charts.SHARES) if self.study.table.classes else ("Prediction", AMOUNTS)
        figure = Figure(
            sentences.drivers(self.appraisal),
            "Each chart sets one column to each of its usual values, leaves the others as they "
            "are, and averages the predictions. This describes the model, and not what causes "
            "what.",
            [
                Panel(
                    charts.effect(own, ends, *scale),
                    it["column"],
                    f"{sentences.subject(it)} {sentences.direction(it)}.",
                )
                for it, own in zip(curves, points, strict=True)
            ],
            every.reset_index("column"),
            self.source,
        )
        columns = {"Column": ("column", str), "Share of all effects": ("share", units.percent)}
        return [
            figure,
            Table.of(self.frame("effects"), columns, folded_under="The leading columns"),
        ]

    def segments(self) -> list[Any]:
        if "effects" not in self.appraisal.tables:
            return []
        if (segments := self.frame("segments")).empty:
            return ["No group of rows that share a column's value has clearly larger errors."]
        has_classes = bool(self.study.table.classes)
        measure, show = ("Wrong", units.percent) if has_classes else ("Typical error", units.number)
        overall = "it is wrong for {} of rows" if has_classes else "it is typically off by {}"
        columns = {
            "Column": ("column", str),
            "Values": ("values", str),
            "Rows": ("rows", units.count),
            measure: ("error", show),
        }
        return [
            (
                f"Over the whole table {overall.format(show(segments.usual[0]))}. It does clearly "
                "worse on these groups of rows, which may overlap."
            ),
            Table.of(segments, columns, labels=2),
        ]
