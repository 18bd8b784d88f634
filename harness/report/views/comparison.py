"""A comparison's result: as values, as text for a terminal, and as a report."""

import json
from functools import cached_property
from typing import Any

import pandas as pd
from markupsafe import Markup

from harness.analyse.answer import Answer
from harness.analyse.paired import Gain
from harness.report.parts.markup import WIDTH, Brief, Listing, Table, as_text
from harness.report.sentences import advice, appraisal, terms
from harness.report.sentences import comparison as sentences
from harness.report.sentences.runs import provenance
from harness.report.views.appraisal import AppraisalView
from harness.report.views.contest import ContestView
from harness.report.views.run import RunView, Sections
from harness.results.study import Study, TableDescription

MODEL_KEYS = ["family", "is_ensemble", "status", "loss", "fit_seconds", "latency_p99_us"]
TERMINAL_WARNINGS = 2


class Comparison(RunView):
    """What `compare` found. It prints as the terminal's summary, and a notebook shows its report.

    Attributes:
        verdict: `helps`, `no_clear_gain`, `hurts` or `ruled_out`.
        conclusion: The same, with `no_clear_gain` told apart as `about_equal` or
            `too_little_evidence`.
        advice: `keep` or `switch`, if a model of your own was measured.
        gain: The share of the baseline's loss that the ensemble removes: `estimate`, `low`, `high`.
        diagnosis: What limits the baseline: `bias`, `variance`, `both` or `neither`. It is `None`
            where the evidence cannot tell.
        recommended: The name of one of `models`.
        models: A data frame of every contender's loss and costs.
        code: The Python that builds the recommended model, or the one that you chose.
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
        return Answer(
            self.run.cases, self.study.question, self.study.outcome, self.table.most_train
        )

    @property
    def verdict(self) -> str:
        return self.answer.verdict

    @property
    def conclusion(self) -> str:
        return self.answer.conclusion

    @property
    def advice(self) -> str | None:
        return self.answer.advice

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
        return [*self.caveats, *self.notes]

    @property
    def notes(self) -> list[str]:
        return [*self.table.warnings, *sentences.cuts(self.answer, self.table)]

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
        (question, table, outcome, found), answer = self.study, self.answer
        challenger, gain = answer.challenge if answer.own else (None, None)
        return {
            "rows": table.rows,
            "task": table.task,
            "metric": question.metric,
            "columns": table.columns,
            "warnings": self.warnings,
            "verdict": self.verdict,
            "conclusion": self.conclusion,
            "gain": self.gain._asdict(),
            "advice": self.advice,
            "challenge": gain
            and {"own": answer.own[0], "ours": challenger, "gain": gain._asdict()},
            "diagnosis": self.diagnosis,
            "recommended": self.recommended,
            "chosen": answer.chosen,
            "saved": outcome.saved,
            "positive": table.positive,
            "baseline": self.answer.baseline,
            "ensemble": self.answer.ensemble,
            "training_rows": outcome.n_train,
            "settling_seconds": round(outcome.verdict_seconds),
            "appraisal": found and found.figures | found.tables,
            "code": self.code,
            "models": json.loads(self.models.to_json(orient="records", double_precision=15)),
        }

    def _repr_html_(self) -> str:
        """In a frame, which keeps the report's styles and scripts apart from the notebook's."""
        frame = '<iframe srcdoc="{}" sandbox="allow-scripts allow-downloads" title="Report" {}>'
        size = Markup('style="width: 100%; height: 48em; border: 0"')
        return str(Markup(frame + "</iframe>").format(self.html, size))

    def __repr__(self) -> str:
        study, answer, table = self.study, self.answer, self.table
        notes = table.warnings[:TERMINAL_WARNINGS]
        notes += ["The report has more notes."] * (len(self.notes) > len(notes))
        paragraphs = [
            *self.caveats,
            advice.what_to_use(answer),
            " ".join(advice.how_good(study)),
            sentences.price(answer, answer.chosen),
            study.appraisal and appraisal.drivers(study.appraisal),
            "" if answer.advice else advice.verdict(answer),
            " ".join([sentences.columns(table), *notes]),
            f"Next: {' '.join(advice.next_steps(study, answer))}",
        ]
        return "\n".join(as_text(each) for each in paragraphs if each)

    @property
    def title(self) -> str:
        return f"Which model should predict {self.table.target} in {self.table.name}?"

    @property
    def source(self) -> str:
        return provenance(self.run, f"{self.table.rows:,} rows")

    @property
    def byline(self) -> str:
        return f"From {self.table.rows:,} rows, on {self.run.info.date[:10]}."

    @property
    def caveats(self) -> list[str]:
        """What could make the whole answer wrong."""
        return [*self.table.leaks, *sentences.failures(self.answer)]

    @cached_property
    def contest(self) -> ContestView:
        return ContestView(self.answer, self.table, self.source)

    def opening(self) -> Brief:
        study, answer = self.study, self.answer
        return Brief(
            {
                "What to use": [advice.what_to_use(answer)],
                "How good it is": advice.how_good(study),
                "What it costs": [sentences.prices(answer)],
                "What to do next": advice.next_steps(study, answer),
            }
        )

    def sections(self) -> Sections:
        study, answer, table = self.study, self.answer, self.table
        verdict, defined = (
            advice.verdict(answer),
            [terms.measure(study.question.metric), terms.INTERVAL],
        )
        about = study.appraisal and AppraisalView(study, study.appraisal, self.source)
        # The terms follow the first sentence that uses them.
        early, late = (defined, []) if answer.advice else ([], defined)
        sections: Sections = {
            "The answer": [self.opening(), *early],
            "Does an ensemble help?": [terms.ENSEMBLE, verdict, *late] if verdict else [],
            **(about.sections() if about else {}),
            "Notes on the data and the run": [*self.notes],
            **self.contest.sections(),
            "The model in Python": [] if answer.chosen in answer.own else [Listing(self.code)],
            "How the table was read": [
                f"From {table.origin}. {sentences.columns(table)}",
                self.readings(),
            ],
            "How it was measured": [
                sentences.splits(table, answer.outcome),
                self.contenders(),
                f"{self.source} {self.packages()}",
            ],
        }
        return {heading: parts for heading, parts in sections.items() if parts}

    def readings(self) -> Table:
        rows = [(name, *column.values()) for name, column in self.table.columns.items()]
        return Table(("Column", "Kind", "Reason"), rows, 3, "Every column")

    def contenders(self) -> Table:
        rows = list(self.run.info.descriptions.items())
        return Table(("Model", "Set-up"), rows, 2, "How each model is set up")
