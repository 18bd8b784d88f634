"""What a comparison records beside its cases: the question, the table and the outcome."""

import math
from typing import Any, NamedTuple, Self

from harness.results.layout import AUTOBOOST, AUTOENSEMBLE, MEMBERS, Row

SUITE = "compare"
READABLE = "readable tree"
OWN = "own"  # The family of the user's own models.
# No verdict on "the best single model", or on ensembles as a whole, is fair without these.
STRONG_SINGLES = tuple(name for name in MEMBERS if name != AUTOBOOST)
STRONG_ENSEMBLES = (AUTOBOOST, AUTOENSEMBLE)
# Those that are one public call, so that advice can give the very code that was timed.
CHOICES = (*STRONG_SINGLES, "random forest", "extra trees", "gradient boosting", *STRONG_ENSEMBLES)
INTERPRETABLE = ("constant", "linear", READABLE)
COVERAGE = 0.9  # Of the intervals that a report puts to the test.
RARE_SHARE = 0.05
UNEVEN_SHARE = 0.2  # Below it, a threshold of one half finds too few to go unquestioned.

EXTRA_COLUMNS = ("average_precision", "case_seconds", "compile_seconds", "details")


def implied_threshold(miss_cost: float) -> float:
    """Above it, a row's chance times the cost of a miss outweighs the chance of a false alarm."""
    return 1 / (1 + miss_cost)


def bagged_name(model: str) -> str:
    return f"bagged {model}"


class Question(NamedTuple):
    metric: str
    baseline: str | None = None
    budget_seconds: float = math.inf
    latency_us: float | None = None
    max_bytes: float | None = None
    interpretable: bool = False
    choice: str | None = None  # The model to report on, in place of the recommended one.
    miss_cost: float | None = None

    @property
    def is_about_the_best_single(self) -> bool:
        """Only then does the answer rest on every strong single model."""
        return not (self.baseline or self.interpretable)


class TableDescription(NamedTuple):
    name: str
    target: str
    origin: str
    call: str  # The Python that prepares the same table.
    rows: int
    most_train: int  # What `n_train` is with no subsampling.
    most_folds: int
    task: str
    classes: dict[str, int]
    group: str | None
    periods: list[str]  # With --time, by fold.
    columns: dict[str, dict[str, str]]
    leaks: list[str]
    warnings: list[str]
    positive: str | None = None  # Of two classes, the one that matters.
    weight: str | None = None
    time: str | None = None

    @property
    def identifiers(self) -> list[str]:
        """The columns that say which row is which."""
        reasons = {name: column["reason"] for name, column in self.columns.items()}
        named = [name for name, reason in reasons.items() if reason.startswith("an identifier")]
        return [self.time, *named] if self.time else named

    @property
    def rare_class(self) -> str | None:
        """The class that matters, if it is rare enough for precision to matter."""
        if self.task != "binary":
            return None
        label = self.positive or min(self.classes, key=self.classes.__getitem__)
        return label if self.classes[label] < RARE_SHARE * sum(self.classes.values()) else None


class PlanOutcome(NamedTuple):
    """How much the budget allowed."""

    n_train: int  # Where the verdict is reached. Smaller sizes are the learning curve.
    folds: int
    verdict_seconds: float = 0  # About the budget under which nothing that matters is cut.
    diagnosis_seconds: float = 0  # Likewise, with the bagged baseline.
    saved: str | None = None  # The model that `--save` stores.


class Appraisal(NamedTuple):
    """How one model did on held-out rows. `harness.appraisal` says what each task's parts are."""

    model: str
    figures: dict[str, float]
    tables: dict[str, list[Row]]


class Study(NamedTuple):
    """The `study` in `run.json`. It has the fields of the first three parts in one object."""

    question: Question
    table: TableDescription
    outcome: PlanOutcome
    appraisal: Appraisal | None = None

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """A field that is newer than the record takes its default."""

        def read(part: Any) -> Any:
            return part(**{name: record[name] for name in part._fields if name in record})

        appraisal = record.get("appraisal") and Appraisal(**record["appraisal"])
        return cls(read(Question), read(TableDescription), read(PlanOutcome), appraisal)

    def to_record(self) -> dict[str, Any]:
        parts = self.outcome._asdict() | self.question._asdict() | self.table._asdict()
        return parts | {"appraisal": self.appraisal and self.appraisal._asdict()}
