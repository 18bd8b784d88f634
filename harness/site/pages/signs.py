"""Which facts about a table foretell that an ensemble will win on it."""

from typing import Any

import altair as alt
import pandas as pd

from harness.analyse.signs import FACTS, SIGNS, Sign, best_signs, facts_of, left_out
from harness.report.charts.contests import gain_axis, parity
from harness.report.charts.encodings import colour_by
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table, inline
from harness.report.parts.palette import ENSEMBLE, NEUTRAL
from harness.site import plots
from harness.site.evidence import Evidence

AXES = {
    "rows": plots.Axis("rows", "Training rows", log=True, style="~s"),
    "columns": plots.Axis("columns", "Columns", log=True),
    "categories": plots.Axis("categories", "Share of categorical columns", style="%"),
    "noise": plots.Axis("noise", "Noise", style="%"),
    "tree_lead": plots.Axis("tree_lead", "The small tree's lead", style="%", domain=(-1, 1)),
}


def worded(sign: Sign) -> str:
    axis = AXES[sign.fact]
    amount = (units.percent if axis.style == "%" else units.count)(sign.threshold)
    return f"{axis.title} {'above' if sign.is_above else 'below'} {amount}"


def scatter(facts: pd.DataFrame, fact: str) -> alt.TopLevelMixin:
    rows = facts.assign(
        place=(100 * facts.gain).clip(-100, 100),
        tree_lead=facts.tree_lead.clip(-1, 1),
        verdict=facts.wins.map({True: "wins", False: "other"}),
    ).reset_index()[["dataset", fact, "place", "verdict"]]
    dots = alt.Chart(inline(rows)).mark_point(filled=True, size=45, opacity=0.85)
    return alt.layer(
        parity(),
        dots.encode(
            gain_axis("place"),
            AXES[fact].channel(alt.Y, rows),
            colour_by("verdict", {"wins": ENSEMBLE, "other": NEUTRAL}),
            alt.Shape("verdict:N", legend=None).scale(
                domain=["wins", "other"], range=["circle", "square"]
            ),
            tooltip=["dataset:N", f"{fact}:Q"],
        ),
        height=170,
    )


def values(evidence: Evidence) -> dict[str, Any]:
    facts = facts_of(evidence.full.real)
    signs, right = best_signs(facts), left_out(facts)
    correlations = facts[FACTS].corrwith(facts.gain, method="spearman")
    rows = [
        (
            worded(sign),
            f"{facts.wins[holds].sum()} of {holds.sum()}",
            f"{facts.wins[~holds].sum()} of {(~holds).sum()}",
            units.percent(right[sign.fact]),
            f"{correlations[sign.fact]:+.2f}".replace("-", "−"),
        )
        for sign in signs
        for holds in [sign.holds(facts)]
    ]
    headers = ("Sign", "Wins with it", "Wins without", "Score", "Correlation")
    return {
        "facts": facts,
        "leading": [worded(sign).lower() for sign in signs[:SIGNS]],
        "scores": [right[sign.fact] for sign in signs],
        "right": right,
        "signs": Table(headers, rows),
        "scatters": Figure(
            evidence.check(
                correlations.abs().max() < 0.6,
                "No one fact goes closely with the size of the gain.",
            ),
            "Each mark is a table at its largest size. Further right, the best ensemble removes "
            "more of the best single model's loss.",
            [Panel(scatter(facts, fact), AXES[fact].title) for fact in FACTS],
            facts.reset_index(),
            evidence.full.source,
            {"circle ensemble": "Ensemble wins", "square neutral": "Any other verdict"},
        ),
    }
