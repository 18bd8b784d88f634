"""Charts of a grid of datasets, sizes and models."""

import altair as alt
import pandas as pd

from harness.report.charts.encodings import (
    DASHED,
    DOTTED,
    HALF_DECADES,
    ROW_PIXELS,
    SOLID,
    colour_by,
    dash_by,
    log_axis,
)
from harness.report.parts import units
from harness.report.parts.markup import inline
from harness.report.parts.palette import ENSEMBLE, FAMILIES, INK, NEUTRAL, SINGLE

# Closer together near 1, where the losses of a cell often all lie.
RATIOS = [0.125, 0.25, 0.5, 0.8, 1, 1.2, 1.5, *(2**power for power in range(1, 11))]
FARTHEST_WHISKER = 1.5  # Beyond a cell's best and worst estimates, as a ratio.


def learning_curve(models: pd.DataFrame, *, with_tree: bool = True) -> alt.Chart:
    """`models` holds one dataset's, best first within each size."""
    lines = {
        "best ensemble": models[models.is_ensemble],
        "best single model": models[~models.is_ensemble],
        "pruned tree": models[(models.model == "pruned tree") & with_tree],
    }
    points = pd.concat(
        rows.groupby("n_train").head(1).assign(line=name) for name, rows in lines.items()
    )
    return (
        alt.Chart(inline(points[["line", "model", "n_train", "loss"]]), height=140)
        .mark_line(point={"size": 28})
        .encode(
            log_axis("n_train", "Training rows", sorted(set(points.n_train.tolist())), "~s"),
            alt.Y("loss:Q", title=units.metric(models.metric.iloc[0])).axis(
                tickCount=4, minExtent=36
            ),
            colour_by("line", dict(zip(lines, (ENSEMBLE, SINGLE, NEUTRAL), strict=True))),
            dash_by("line", dict(zip(lines, (SOLID, DASHED, DOTTED), strict=True))),
            tooltip=["model:N", alt.Tooltip("n_train:Q", title="rows", format=","), "loss:Q"],
        )
    )


def precision_curve(points: pd.DataFrame) -> alt.Chart:
    """`points` holds the ensemble's first, then the baseline's."""
    names = points.model.unique().tolist()
    return (
        alt.Chart(inline(points), height=200)
        .mark_line(point={"size": 20})
        .encode(
            alt.X("recall:Q", title="Recall").axis(format="%", tickCount=5),
            alt.Y("precision:Q", title="Precision").axis(format="%", tickCount=4, minExtent=36),
            colour_by("model", dict(zip(names, (ENSEMBLE, SINGLE), strict=False))),
            dash_by("model", dict(zip(names, (SOLID, DASHED), strict=False))),
            tooltip=["model:N", "recall:Q", "precision:Q"],
        )
    )


def cell_names(models: pd.DataFrame) -> pd.Series:
    return models.dataset + ", " + models.n_train.map(units.count) + " rows"


def ranked(gains: pd.DataFrame, chosen: str, **columns: object) -> alt.Chart:
    """One row for each model of the chosen cell, from the least loss down."""
    # Rows hold a cell's number, since its name on every row would be much of the page.
    numbers, names = cell_names(gains).factorize()
    rows = gains[["model", "family", "is_ensemble"]].assign(cell=numbers, **columns)
    # With no field to sort by, Vega keeps the order of the cell that it drew first.
    rows["place"] = rows.groupby("cell").cumcount()
    order = alt.EncodingSortField("place", op="min")
    choice = alt.param(name="choice", value=chosen)
    cells = alt.param(name="cells", value=names.tolist())
    return (
        alt.Chart(inline(rows), height=ROW_PIXELS * gains.model.nunique())
        .encode(alt.Y("model:N", title=None, sort=order), tooltip=["model:N", "value:N"])
        .transform_filter("datum.cell == indexof(cells, choice)")
        .add_params(choice, cells)
    )


def model_points(base: alt.Chart) -> alt.Chart:
    return base.mark_point(filled=True, size=80, opacity=1).encode(
        colour_by("family", FAMILIES),
        alt.Shape("is_ensemble:N", legend=None).scale(
            domain=[True, False], range=["circle", "diamond"]
        ),
    )


def loss_ranking(
    gains: pd.DataFrame, chosen: str, title: str = "Loss ÷ best single model's"
) -> alt.TopLevelMixin:
    ratios = 1 - gains.gain
    by_cell = ratios.groupby(cell_names(gains))
    reach = by_cell.transform("min") / FARTHEST_WHISKER, by_cell.transform("max") * FARTHEST_WHISKER
    base = ranked(
        gains,
        chosen,
        ratio=ratios,
        least=(1 - gains.high).clip(*reach),
        most=(1 - gains.low).clip(*reach),
        value=[
            f"gain {units.percent(row.gain)} ({units.interval(row.low, row.high)})"
            for row in gains.itertuples()
        ],
    )
    parity = alt.Chart(alt.InlineData([{"ratio": 1}])).mark_rule(color=INK, opacity=0.4)
    return alt.layer(
        model_points(base).encode(log_axis("ratio", title, RATIOS)),
        base.mark_rule(color=INK, opacity=0.6).encode(
            log_axis("least", title, RATIOS), x2="most:Q"
        ),
        parity.encode(log_axis("ratio", title, RATIOS)),
    )


def cost_ranking(
    gains: pd.DataFrame, chosen: str, cost: pd.Series, unbeaten: pd.Series | None, title: str
) -> alt.TopLevelMixin:
    base = ranked(gains, chosen, value=cost, unbeaten=unbeaten).encode(
        log_axis("value", title, HALF_DECADES)
    )
    if unbeaten is None:
        return model_points(base)
    fading = alt.when(alt.datum.unbeaten).then(alt.value(1)).otherwise(alt.value(0.4))
    frontier = base.mark_line(color=INK, opacity=0.35, strokeWidth=1).encode(order="value:Q")
    return alt.layer(
        model_points(base).encode(opacity=fading), frontier.transform_filter(alt.datum.unbeaten)
    )
