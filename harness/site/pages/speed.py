"""The speed suite's experiments, as tables."""

from typing import Any

import pandas as pd

from harness.report.parts import units
from harness.report.parts.markup import Table
from harness.site.evidence import Evidence


def scaling(table: pd.DataFrame) -> Table:
    columns = {
        "Model": ("model", str),
        "Rows": ("rows", units.count),
        "Fit": ("fit_seconds", units.seconds),
        "For each row": ("per_row", units.seconds),
        "Peak memory": ("peak_memory_bytes", units.size),
    }
    rows = table.assign(per_row=table.fit_seconds / table.rows).sort_values(["model", "rows"])
    return Table.of(rows, columns)


def sharing(table: pd.DataFrame) -> Table:
    threads = (units.plural(count, "thread") for count in table.threads)
    names = pd.Series(threads).where(table.fits == 1, "Two fits at once")
    times = table.assign(name=names).pivot_table("seconds", ["model", "rows"], "name", sort=False)
    columns = {"Model": ("model", str), "Rows": ("rows", units.count)}
    return Table.of(
        times.sort_index().reset_index(), columns | {name: (name, units.seconds) for name in times}
    )


TABLES: dict[str, dict[str, tuple[str, Any]]] = {
    "explaining": {
        "Trees": ("trees", str),
        "Library": ("library", str),
        "Leaves": ("leaves", units.count),
        "Batch, per row": ("batch_us_per_row", units.microseconds),
        "One row": ("one_row_us", units.microseconds),
    },
    "saving": {
        "Forest": ("forest", str),
        "File": ("file_bytes", units.size),
        "Pickle": ("pickle_bytes", units.size),
        "Loading": ("load_seconds", units.seconds),
        "Unpickling": ("unpickle_seconds", units.seconds),
    },
    "serving": {
        "Task": ("task", str),
        "Time": ("seconds", units.seconds),
        "Peak memory": ("peak_memory_bytes", units.size),
    },
    "extras": {"Task": ("task", str), "Time": ("seconds", units.seconds)},
}


def values(evidence: Evidence) -> dict[str, Any]:
    cases = evidence.run_with("scaling").measured
    largest = cases[cases.dataset == "boosting, 1,000,000 rows"].set_index("model")
    tables = {
        name: Table.of(evidence.experiment(name), columns, labels=1 + ("Library" in columns))
        for name, columns in TABLES.items()
    }
    return tables | {
        "scaling": scaling(evidence.experiment("scaling")),
        "sharing": sharing(evidence.experiment("sharing_cores")),
        "memory": largest.peak_memory_bytes.reindex(["ensembles", "LightGBM"]),
    }
