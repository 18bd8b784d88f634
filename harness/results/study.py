"""What a comparison records beside its cases: the question, the table and the outcome."""

import math
from typing import Any, NamedTuple, Self

SUITE = "compare"
READABLE = "readable tree"
EXPLAINED = "gradient boosting"  # The model whose use of each column the report shows.
INTERPRETABLE = ("constant", "linear", READABLE)
RARE_SHARE = 0.05

EXTRA_COLUMNS = ("average_precision", "case_seconds", "compile_seconds", "details")


def bagged_name(model: str) -> str:
    return f"bagged {model}"


class Question(NamedTuple):
    metric: str
    baseline: str | None = None
    budget_seconds: float = math.inf
    latency_us: float | None = None
    max_bytes: float | None = None
    interpretable: bool = False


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

    @property
    def rare_class(self) -> str | None:
        """The rarer of two classes, if it is rare enough for precision to matter."""
        if self.task != "binary":
            return None
        label = min(self.classes, key=self.classes.__getitem__)
        return label if self.classes[label] < RARE_SHARE * sum(self.classes.values()) else None


class PlanOutcome(NamedTuple):
    """How much the budget allowed."""

    n_train: int  # Where the verdict is reached. Smaller sizes are the learning curve.
    folds: int


class Study(NamedTuple):
    """The `study` in `run.json`, which holds the fields of all three parts in one object."""

    question: Question
    table: TableDescription
    outcome: PlanOutcome

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        parts = cls.__annotations__.values()
        return cls(*(part(*(record[name] for name in part._fields)) for part in parts))

    def to_record(self) -> dict[str, Any]:
        return self.outcome._asdict() | self.question._asdict() | self.table._asdict()
