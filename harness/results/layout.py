"""The files in a run's folder, and what they hold."""

from dataclasses import dataclass, field
from typing import Any, Literal

FORMAT = 1

INFO = "run.json"
CASES = "results.csv"
REPORT = "report.html"
REPORT_MARK = '<meta name="generator" content="ensembles-lab">'

OWN_TABLES = "data"  # The suite of a run on a user's folder.
GRID_SUITES = (OWN_TABLES, "full", "quick")

UNREADABLE = "every model"  # The `model` of the one row for a file that could not be read.
OURS = "ensembles"  # Our own `model` in a race.
COMPARE_ROWS = ("kernel", "neighbours")  # The families that set a new row beside stored ones.
# The `model`s by which the autoboost and autoensemble suites are read.
AUTOBOOST, AUTOENSEMBLE, REFERENCE = "AutoBoost", "AutoEnsemble", "CatBoost"
MEMBERS = (AUTOBOOST, "linear", "splines", "nearest neighbours", "kernel machine", "neural network")

Row = dict[str, Any]
Status = Literal["ok", "skipped", "error", "timeout", "crashed", "out_of_memory"]
SETTLED = ("ok", "skipped")

KEY = ["dataset", "model", "n_train", "repeat"]
BOOKKEEPING = ["status", "reason", "identity"]
ORIGIN = ["machine", "worker"]  # Optional: a row without them is from the machine in `run.json`.
SHAPE = ["n_columns", "n_categorical", "n_classes"]  # Optional too.
COLUMNS = {
    "dataset": "str",
    "model": "str",
    "family": "str",
    "is_ensemble": "bool",
    "n_train": "int64",
    "repeat": "int64",
    "status": "str",
    "metric": "str",
    "loss": "float64",
    "accuracy": "float64",
    "auc": "float64",
    "log_loss": "float64",
    "fit_seconds": "float64",
    "fit_cpu_seconds": "float64",
    "latency_p50_us": "float64",
    "latency_p99_us": "float64",
    "batch_us_per_row": "float64",
    "model_bytes": "float64",
    "peak_memory_bytes": "float64",
    "warm_up_seconds": "float64",
    "task": "str",
    "n_rows": "float64",
    "n_test": "int64",
    "threads": "int64",
    "block_influence": "str",
    "reason": "str",
    "identity": "str",
}


def key_of(row: Row) -> tuple:
    return tuple(row[column] for column in KEY)


def machine_name(machine: dict[str, Any]) -> str:
    """The same for machines that are alike."""
    return "{cpu} ({cores}-core; {memory_gib} GiB; {system})".format(**machine)


def experiment_table(name: str) -> str:
    return f"experiments/{name}.csv"


@dataclass(frozen=True)
class RunInfo:
    """The contents of `run.json`."""

    suite: str
    date: str
    commit: str | None
    machine: dict[str, Any]
    threads: int
    packages: dict[str, str]
    fingerprint: str  # Of the code, packages and machine. A current row's identity starts with it.
    planned: int  # Cases in the whole suite.
    descriptions: dict[str, str]  # Of each model in a grid, or each race, by name.
    recorded: int = 0  # Cases known to be in the table, by which a reader can tell it was cut.
    study: dict[str, Any] = field(default_factory=dict)  # A finished comparison's `Study`.
    format: int = FORMAT
