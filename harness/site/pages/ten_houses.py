"""Every table and tree of four small ensembles on ten houses."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table
from harness.report.parts.palette import FAMILIES, SINGLE
from harness.site import drawings, plots
from harness.site.evidence import Evidence
from harness.site.plots import Axis

METHODS = ["bagging", "doubling", "AdaBoost"]


def by_house(
    cells: pd.DataFrame, formatter: Callable[[Any], str] = str, footer: list[str] | None = None
) -> Table:
    rows = [[str(house), *map(formatter, row)] for house, row in cells.iterrows()]
    return Table(["House", *cells.columns], [*rows, footer] if footer else rows)


def by_tree(rows: pd.DataFrame, value: str) -> pd.DataFrame:
    return rows.pivot(index="house", columns="tree", values=value).add_prefix("Tree ")


def marked(guesses: pd.DataFrame, bands: pd.Series) -> Table:
    """Guesses beside the true bands, with the misses crossed."""
    is_right = guesses.eq(bands, axis=0)
    cells = guesses.where(is_right, "✗\N{NO-BREAK SPACE}" + guesses)
    footer = ["Right", "", *map(str, is_right.sum())]
    return by_house(pd.concat([bands.rename("Band"), cells], axis=1), footer=footer)


def voting(rows: pd.DataFrame, bands: pd.Series) -> dict[str, Any]:
    guesses, weights = by_tree(rows, "prediction"), by_tree(rows, "weight")
    guesses["Vote"] = by_tree(rows, "vote").iloc[:, -1]
    is_right = guesses.eq(bands, axis=0)
    is_whole = (weights % 1 == 0).all(axis=None)
    return {
        "weights": weights,
        "weight_table": by_house(weights, units.count if is_whole else "{:.3f}".format),
        "guesses": guesses,
        "guess_table": marked(guesses, bands),
        "missed": {name: hits.index[~hits].tolist() for name, hits in is_right.items()},
        "right": is_right.sum(),
        "vote_weights": rows.groupby("tree").say.first(),
    }


def misses(prices: pd.DataFrame) -> pd.DataFrame:
    """The mean absolute error after each number of trees."""
    errors = {"trained on": prices.residual, "held out": prices.price - prices.held_out}
    return pd.DataFrame(errors).abs().groupby(prices.trees).mean()


def held_out_figure(evidence: Evidence, miss: pd.DataFrame) -> Figure:
    rows = miss.reset_index().melt("trees", None, "houses", "miss")
    chart = plots.lines(
        rows,
        Axis("trees", "Trees"),
        Axis("miss", "Mean absolute error in price", style="~s", domain=(0, 120_000)),
        "houses",
        colours={"trained on": FAMILIES["boosting"], "held out": SINGLE},
        points=True,
    )
    return evidence.figure(
        "houses_prices",
        miss["held out"].idxmin() == 1 and miss["trained on"].is_monotonic_decreasing,
        "After the first tree, boosting improves only on houses that it has seen",
        "Each held-out house is priced by a model that was fitted to the other nine.",
        [Panel(chart)],
        rows,
    )


def price_tables(prices: pd.DataFrame, miss: pd.DataFrame) -> dict[str, Any]:
    predictions, residuals = (
        prices.pivot(index="house", columns="trees", values=name).rename(
            columns=lambda trees: f"Tree {trees}" if trees else "Start"
        )
        for name in ("prediction", "residual")
    )
    last = prices.groupby("house").last()
    names = {"price": "Price", "prediction": "Trained on", "held_out": "Held out"}
    footer = ["Mean size", *map(units.count, miss["trained on"])]
    return {
        "predictions": predictions,
        "residuals": residuals,
        "prediction_table": by_house(predictions, units.count),
        "residual_table": by_house(residuals, units.count, footer),
        "held_out_prices": by_house(last[list(names)].rename(columns=names), units.count),
    }


def house_table(houses: pd.DataFrame) -> Table:
    def yes_or_no(flag: int) -> str:
        return "yes" if flag else "no"

    columns = {
        "House": ("house", str),
        "Area (m²)": ("area", str),
        "Garage": ("garage", yes_or_no),
        "Garden": ("garden", yes_or_no),
        "Rooms": ("rooms", str),
        "Price": ("price", units.count),
        "Band": ("band", str),
    }
    return Table.of(houses.reset_index(), columns)


def values(evidence: Evidence) -> dict[str, Any]:
    prices, votes, nodes = (
        evidence.experiment(f"houses_{name}") for name in ("prices", "votes", "trees")
    )
    houses = prices.groupby("house").first()
    miss = misses(prices)
    held_out = votes.groupby(["house", "method"]).held_out.last().unstack()[METHODS]
    by_area = houses.sort_values("area").band.to_numpy()
    return price_tables(prices, miss) | {
        "houses": houses,
        "house_table": house_table(houses),
        "methods": {name: voting(rows, houses.band) for name, rows in votes.groupby("method")},
        "trees": {
            method: [drawings.tree_picture(tree) for _, tree in rows.groupby("tree")]
            for method, rows in nodes.groupby("method")
        },
        "new_house": [
            drawings.leaf_value(tree, area=130, garage=1, garden=0, rooms=3)
            for _, tree in nodes[nodes.method == "bagging"].groupby("tree")
        ],
        "miss": miss,
        "held_out": held_out_figure(evidence, miss),
        "held_out_bands": marked(held_out, houses.band),
        "held_out_right": held_out.eq(houses.band, axis=0).sum(),
        "band_changes": (by_area[1:] != by_area[:-1]).sum(),
    }
