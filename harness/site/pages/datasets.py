"""Each real table's shape, and the credits of those that are read from a package."""

import tomllib
from pathlib import Path
from typing import Any

from harness.data import TABLES
from harness.report.parts import units
from harness.report.parts.markup import Table
from harness.site.evidence import Evidence

FACTS = Path(__file__).parents[2] / "suites/tables/packaged.toml"


def kept_apart(facts: dict[str, str]) -> str:
    return "Time" if "time" in facts else f"Group: {facts['group']}" if "group" in facts else ""


def values(evidence: Evidence) -> dict[str, Any]:
    packaged, grid = tomllib.loads(FACTS.read_text("utf-8")), evidence.full.real
    about = {name: table.target for name, table in TABLES.items()}
    about |= {name: facts["about"] for name, facts in packaged.items()}
    shapes = grid.tables.join(grid.cases.groupby("dataset").n_train.max()).reset_index()
    columns = {
        "Table": ("dataset", str),
        "Target": ("dataset", about.get),
        "Rows": ("n_rows", units.count),
        "Most trained on": ("n_train", units.count),
        "Columns": ("n_columns", units.count),
        "Classes": ("n_classes", lambda count: units.count(count or None)),
    }
    sources = [
        (name, facts["item"], facts["credit"], kept_apart(facts))
        for name, facts in packaged.items()
    ]
    return {
        "shapes": shapes,
        "every_table": Table.of(shapes, columns, labels=2),
        "packaged": packaged,
        "sources": Table(("Table", "R package and name", "Credit", "Split by"), sources, labels=4),
    }
