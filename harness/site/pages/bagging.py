"""Bagging: the bootstrap, the learners that it helps, and its out-of-bag error."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from harness.analyse.comparisons import side_by_side
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table, inline
from harness.report.parts.palette import ENSEMBLE, FAMILIES, INK
from harness.site.drawings import diagram
from harness.site.evidence import Evidence
from harness.site.plots import Axis, bars

TENTHS = "{:.1%}".format
# Each case's dataset, rows, trees and copies of each row.
OUT_OF_BAG = {
    "1,000 rows": ("magic", 1_000, 100, 1),
    "200 rows": ("magic", 200, 100, 1),
    "200 rows, 10 trees": ("magic", 200, 10, 1),
    "200 rows, each twice": ("magic", 200, 100, 2),
    "10 rows, random labels": ("balanced_coin_flips", 10, 100, 1),
}


def omission(evidence: Evidence) -> Figure:
    table = evidence.experiment("bootstrap_omission")
    share = Axis("omitted", "Share of rows left out", style="%", domain=(0.2, 0.4))
    base = alt.Chart(inline(table[["rows", "exact", "omitted"]])).encode(
        Axis("rows", "Training rows", log=True).channel(alt.X, table), share.channel(alt.Y, table)
    )
    formula = base.transform_calculate(omitted="datum.exact").mark_line(color=ENSEMBLE)
    return evidence.figure(
        "bootstrap_omission",
        np.allclose(table.omitted, table.exact, atol=0.02),
        "The share left out follows the formula, and soon settles near 37%",
        "Each dot is the mean over the 1,000 samples of one forest.",
        [Panel(alt.layer(formula, base.mark_circle(color=INK, opacity=1), height=180))],
        legend={"circle": "Measured", "line ensemble": "Formula"},
    )


def gains(evidence: Evidence) -> Figure:
    table = evidence.experiment("bagging_stability").query("n_train == 300")
    table = table.assign(gain=1 - table.bagged_loss / table.loss)
    means = table.groupby("model")[["instability", "gain"]].mean().sort_values("instability")
    colours = dict.fromkeys(means.index, FAMILIES["bagging"])
    variance = Axis("instability", "Share of squared error", style="%")
    gain = Axis("gain", "Fall in RMSE", style="%")
    rows = means.reset_index()
    return evidence.figure(
        "bagging_stability",
        means.gain.corr(means.instability) > 0.8,
        "Bagging gains most where a learner's error is mostly variance",
        "Bags of 20 members on 300 rows. Each bar is the mean over three tables.",
        [
            Panel(bars(rows, "model", variance, text=units.percent), "Variance, alone"),
            Panel(bars(rows, "model", gain, colours=colours, text=units.percent), "Gain, bagged"),
        ],
        table,
    )


def out_of_bag(evidence: Evidence) -> dict[str, Any]:
    table = evidence.experiment("out_of_bag").set_index(["dataset", "n_train", "trees", "copies"])
    cases = table.loc[list(OUT_OF_BAG.values())].assign(case=list(OUT_OF_BAG))
    columns = {
        "Training set": ("case", str),
        "Out-of-bag error": ("oob_error", TENTHS),
        "Error on new rows": ("test_error", TENTHS),
    }
    excess = (cases.oob_error - cases.test_error).set_axis(list(OUT_OF_BAG))
    return {"out_of_bag": Table.of(cases, columns), "excess": excess}


def against_paper(table: pd.DataFrame) -> dict[str, Any]:
    """Our error in per cent with the published one in brackets, and the gaps between them."""
    cells = [f"{100 * row.error:.1f} ({100 * row.published:.1f})" for row in table.itertuples()]
    wide = table.assign(cell=cells).pivot(index="dataset", columns="model", values="cell")
    wide = wide[table.model.unique()]
    headers = ["Dataset", *(name[0].upper() + name[1:] for name in wide.columns)]
    results = table.set_index(["dataset", "model"])
    return {
        "paper": Table(headers, wide.reset_index().to_numpy().tolist()),
        "errors": side_by_side(table, "model", value="error"),
        "gaps": 100 * (results.error - results.published).abs(),
    }


def values(evidence: Evidence) -> dict[str, Any]:
    stability = evidence.experiment("bagging_stability")
    return {
        "diagram": diagram("bagging"),
        "omission": omission(evidence),
        "gains": gains(evidence),
        "crowded": stability.query("n_train < 300").set_index("n_train"),
        **out_of_bag(evidence),
        **against_paper(evidence.experiment("breiman_bagging")),
    }
