"""Why averaging works: the vote, the variance of a mean, and that formula over real forests."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from scipy.stats import binom

from harness.analyse.comparisons import side_by_side
from harness.report.charts.encodings import DOTTED
from harness.report.parts.markup import Figure, Panel, Slider, inline
from harness.report.parts.palette import ENSEMBLE, INK, NEUTRAL
from harness.site.evidence import Evidence
from harness.site.plots import Axis, lines

FORMULA = "Computed from the formula in the text. Nothing here was measured."
RHO = Slider("rho", "Correlation ρ", [step / 20 for step in range(21)], 0.3)
MEMBERS = Slider("members", "Members M", [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300], 10)


def majority(voters: Any, skill: float) -> Any:
    """The chance that most of an odd number of independent voters are right."""
    return binom.sf(voters // 2, voters, skill)


def votes() -> Figure:
    voters = np.array([1, 3, 5, 7, 11, 15, 21, 31, 51, 71, 101, 151, 201, 301])
    table = pd.concat(
        pd.DataFrame({"skill": f"each {p:.0%}", "voters": voters, "right": majority(voters, p)})
        for p in (0.7, 0.6, 0.55, 0.45)
    )
    right = Axis("right", "Chance that the majority is right", style="%", domain=(0, 1))
    return Figure(
        "A vote of independent members magnifies any edge over chance, in either direction",
        "Each line is labelled with how often one voter is right.",
        [Panel(lines(table, Axis("voters", "Voters", log=True), right, "skill"))],
        table,
        FORMULA,
    )


def variance_explorer() -> Figure:
    sizes = pd.DataFrame({"size": sorted({*np.geomspace(1, 300, 50).round(), *MEMBERS.values})})
    y = Axis("left", "Variance left, as a share of one member's", style="%", domain=(0, 1))
    curve = (
        alt.Chart(inline(sizes))
        .transform_calculate(left="rho + (1 - rho) / datum.size", floor="rho")
        .encode(Axis("size", "Members M", log=True).channel(alt.X, sizes), y.channel(alt.Y, sizes))
    )
    chosen = curve.transform_filter("datum.size == members")
    chart = alt.layer(
        curve.mark_line(color=NEUTRAL, strokeDash=DOTTED).transform_calculate(left="rho"),
        curve.mark_line(color=ENSEMBLE),
        chosen.mark_point(color=ENSEMBLE, filled=True, size=110, opacity=1),
        chosen.mark_text(color=INK, dy=-14, fontWeight="bold").encode(
            alt.Text("left:Q", format=".1%")
        ),
        height=240,
    ).add_params(*(alt.param(name=each.name, value=each.start) for each in (RHO, MEMBERS)))
    table = sizes.merge(pd.DataFrame({"rho": RHO.values}), how="cross")
    return Figure(
        "More members approach a floor, and only a lower correlation moves it",
        "Move M to slide along the curve, and ρ to raise or lower the floor.",
        [Panel(chart)],
        table.assign(left=table.rho + (1 - table.rho) / table["size"]),
        FORMULA,
        legend={"line ensemble": "Variance of the mean", "line neutral": "The floor, ρ"},
        sliders=[RHO, MEMBERS],
    )


def overlay(rows: pd.DataFrame) -> alt.TopLevelMixin:
    x = Axis("members", "Trees", log=True)
    y = Axis("variance", "Variance of the prediction", log=True, domain=(0.2, 25))
    rows = rows.assign(independent=rows.sigma_squared / rows.members)
    base = alt.Chart(inline(rows[["members", "variance", "formula", "independent"]])).encode(
        x.channel(alt.X, rows), y.channel(alt.Y, rows)
    )
    independent = base.transform_calculate(variance="datum.independent")
    return alt.layer(
        independent.mark_line(color=NEUTRAL, strokeDash=DOTTED, clip=True),
        base.transform_calculate(variance="datum.formula").mark_line(color=ENSEMBLE),
        base.mark_point(color=INK, filled=True, size=28, opacity=1),
        height=200,
    )


def real_forests(evidence: Evidence) -> Figure:
    table = evidence.experiment("variance_of_average")
    return evidence.figure(
        "variance_of_average",
        np.allclose(table.variance, table.formula, rtol=0.1),
        "Real forests follow the formula, floor included",
        "Forests on 300 rows of Friedman's function. Both axes are logarithmic.",
        [
            Panel(overlay(rows), f"{columns} of 10 columns a split: ρ = {rows.rho.iloc[0]:.2f}")
            for columns, rows in table.groupby("max_features", sort=False)
        ],
        legend={"circle": "Measured", "line ensemble": "Formula", "line neutral": "If independent"},
    )


def values(evidence: Evidence) -> dict[str, Any]:
    forests = evidence.experiment("variance_of_average").set_index(["max_features", "members"])
    committees = side_by_side(evidence.experiment("committee"), "model", "committee", "dataset")
    return {
        "majority": majority,
        "votes": votes(),
        "variance_explorer": variance_explorer(),
        "real_forests": real_forests(evidence),
        "lone": forests.loc[10, 1],
        "bagged": forests.loc[10, 64],
        "scrambled": forests.loc[1, 64],
        "mixed": committees.loc["mixed"].loc["friedman1"],
    }
