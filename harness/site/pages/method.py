"""How each model of the grid is set up, and how often `compare` errs."""

from typing import Any

import pandas as pd

from harness.report.parts.markup import Table
from harness.site.evidence import Evidence


def values(evidence: Evidence) -> dict[str, Any]:
    run = evidence.grid.run
    columns = {
        "Model": ("model", str),
        "Kind": ("is_ensemble", lambda many: "ensemble" if many else "single"),
        "Set-up": ("model", run.info.descriptions.get),
    }
    idle = pd.concat([evidence.experiment(f"verdicts_on_{it}") for it in ("a_line", "noise")])
    real = evidence.experiment("verdicts_on_a_gain")
    return {
        "contenders": Table.of(run.cases.drop_duplicates("model"), columns, labels=3),
        "idle": idle,
        "real": real,
        "rates": pd.concat([idle, real]),
    }
