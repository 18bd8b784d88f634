"""What can be shown of any run."""

from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from harness import claims
from harness.report.parts import units
from harness.report.parts.markup import Brief, Figure, Listing, Table, as_text, render_report
from harness.report.sentences.runs import caveats, provenance
from harness.results.reading import Run

Sections = dict[str, list[str | Brief | Figure | Listing | Table]]


@dataclass(frozen=True, eq=False)
class RunView:
    """Each kind of run adds a `title` and its own findings."""

    run: Run

    @property
    def source(self) -> str:
        return provenance(self.run)

    @property
    def byline(self) -> str:
        return self.source

    @property
    def caveats(self) -> list[str]:
        return caveats(self.run)

    def caveat_boxes(self) -> Markup:
        return Markup("\n").join(
            Markup('<p class="caveat">{}</p>').format(text) for text in self.caveats
        )

    @cached_property
    def html(self) -> str:
        """`report.html`: one file that opens from disk."""
        return render_report(self)

    def as_text(self) -> str:
        rulings = (
            f"Claim {claim.number}: {claim.statement} {finding.ruling}."
            for claim, finding in self.rulings.items()
        )
        parts = [*self.brief(), *rulings, *(f"Note: {caveat}" for caveat in self.caveats)]
        return "\n".join(map(as_text, parts)).rstrip()

    def brief(self) -> list[str | Table]:
        """The terminal's summary."""
        return []

    def findings(self) -> Sections:
        return {}

    def sections(self) -> Sections:
        """The report, by heading."""
        sections = self.findings()
        if self.rulings:
            sections["Rules of thumb, tested"] = [self.rulings_table()]
        if experiments := self.experiment_tables():
            sections["Experiments"] = [*experiments]
        if not self.run.unmeasured.empty:
            sections["Not measured"] = [self.unmeasured()]
        return sections | {"Software": [self.warm_up(), self.packages()]}

    @cached_property
    def rulings(self) -> dict[claims.Claim, claims.Finding]:
        return claims.findings(self.run)

    def rulings_table(self) -> Table:
        rows = [
            (claim.number, claim.statement, finding.ruling, finding.evidence)
            for claim, finding in self.rulings.items()
        ]
        return Table(("No.", "Claim", "Verdict", "Evidence"), rows, labels=4)

    def experiment_tables(self) -> list[Table]:
        tables = {name: self.run.experiment(name) for name in self.run.finished_experiments}
        return [
            Table(list(rows), rows.map(units.text).to_numpy().tolist(), folded_under=name)
            for name, rows in tables.items()
        ]

    def unmeasured(self) -> Table:
        groups = self.run.unmeasured.groupby(["model", "status", "reason"], dropna=False).dataset
        rows = [
            (model, status.replace("_", " "), reason, "; ".join(names.unique()), str(len(names)))
            for (model, status, reason), names in groups
        ]
        return Table(("Model", "Status", "Reason", "Where", "Cases"), rows, labels=4)

    def warm_up(self) -> str:
        spent = units.seconds(self.run.cases.warm_up_seconds.sum())
        return f"Importing and compiling took {spent} in all, which no time above includes."

    def packages(self) -> str:
        versions = (f"{name} {version}" for name, version in self.run.info.packages.items())
        return f"Versions: {', '.join(versions)}."
