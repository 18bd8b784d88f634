"""What a comparison records beside its cases: the question, and how the table was read."""

from dataclasses import dataclass, field

SUITE = "compare"
READABLE = "readable tree"
EXPLAINED = "gradient boosting"  # The model whose use of each column the report shows.
INTERPRETABLE = ("constant", "linear", READABLE)

EXTRA_COLUMNS = ("average_precision", "case_seconds", "compile_seconds", "details")


def bagged_name(model: str) -> str:
    return f"bagged {model}"


@dataclass(frozen=True)
class Study:
    """The `study` in `run.json`."""

    n_train: int  # Where the verdict is reached. Smaller sizes are the learning curve.
    folds: int
    baseline: str | None = None
    latency_us: float | None = None
    max_bytes: float | None = None
    interpretable: bool = False

    name: str = ""
    target: str = ""
    origin: str = ""
    call: str = ""  # The Python that prepares the same table.
    rows: int = 0
    most_train: int = 0  # What `n_train` is with no subsampling.
    most_folds: int = 0
    task: str = ""
    metric: str = ""
    classes: dict[str, int] = field(default_factory=dict)
    group: str | None = None
    periods: list[str] = field(default_factory=list)  # With --time, by fold.
    budget_seconds: float = 0
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    leaks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
