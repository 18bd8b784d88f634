"""How each model of the grid is set up."""

from typing import Any

from harness.report.parts.markup import Table
from harness.site.evidence import Evidence


def values(evidence: Evidence) -> dict[str, Any]:
    run = evidence.grid.run
    columns = {
        "Model": ("model", str),
        "Kind": ("is_ensemble", lambda many: "ensemble" if many else "single"),
        "Set-up": ("model", run.info.descriptions.get),
    }
    return {"contenders": Table.of(run.cases.drop_duplicates("model"), columns, labels=3)}
