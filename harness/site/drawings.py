"""Trees and flow diagrams as inline SVG."""

from collections.abc import Iterable, Iterator
from itertools import count, pairwise

import pandas as pd
from markupsafe import Markup

from harness.report.parts.palette import ENSEMBLE, FAMILIES, NEUTRAL, SINGLE

Point = tuple[float, float]
BOX_HEIGHT = 24
LEVEL = 52  # From one row of boxes to the next.
LEAF_WIDTH = 72
DIAGRAM_WIDTH = 340
BANDS = {"low": FAMILIES["boosting"], "medium": NEUTRAL, "high": SINGLE}

# Each diagram's text alternative, and its rows of boxes. Models are marked with a star.
DIAGRAMS = {
    "bagging": (
        "Each tree is fitted to its own sample of the training rows, and the trees are averaged.",
        [
            ["Training rows"],
            ["Sample 1", "Sample 2", "Sample 3"],
            ["*Tree 1", "*Tree 2", "*Tree 3"],
            ["Average, or vote"],
        ],
    ),
    "boosting": (
        "Each tree is fitted to the errors that are left by those before it, and all are added.",
        [
            ["Training rows", "Errors so far", "Errors so far"],
            ["*Tree 1", "*Tree 2", "*Tree 3"],
            ["Weighted sum"],
        ],
    ),
    "stacking": (
        "Different models predict rows that they did not see, and a combiner learns from that.",
        [
            ["Training rows, in folds"],
            ["*Tree", "*SVM", "*Neighbours"],
            ["Their predictions for rows they did not see"],
            ["*Combiner"],
        ],
    ),
}


def _svg(parts: Iterable[Markup], width: float, height: float, alternative: str) -> Markup:
    """On one line and in a div, so that Markdown leaves it alone."""
    return Markup(
        '<div class="drawing"><svg role="img" aria-label="{0}" viewBox="0 0 {1} {2}" '
        'style="max-width:{3:.0f}px" font-size="12" text-anchor="middle" fill="currentColor">'
        "{4}</svg></div>"
    ).format(alternative, width, height, 1.15 * width, Markup().join(parts))


def _text(words: str, x: float, y: float, size: int = 12) -> Markup:
    return Markup('<text x="{:g}" y="{:g}" font-size="{}">{}</text>').format(x, y + 4, size, words)


def _box(words: str, at: Point, width: float, colour: str | None = None) -> Markup:
    shape = Markup(
        '<rect x="{0:g}" y="{1:g}" width="{2:g}" height="{3}" rx="5" fill="{4}" '
        'fill-opacity="{5}" stroke="{4}"/>'
    )
    corner = at[0] - width / 2, at[1] - BOX_HEIGHT / 2
    look = (colour, 0.22) if colour else (NEUTRAL, 0)
    return shape.format(*corner, width, BOX_HEIGHT, *look) + _text(words, *at)


def _arrow(start: Point, end: Point) -> Markup:
    tail, tip = complex(*start), complex(*end)
    back = (tail - tip) / abs(tail - tip)
    corners = (tail, tip, tip + back * (5 + 3j), tip, tip + back * (5 - 3j))
    path = " ".join(f"{corner.real:.1f},{corner.imag:.1f}" for corner in corners)
    return Markup('<polyline points="{}" fill="none" stroke="{}"/>').format(path, NEUTRAL)


def _down(upper: Point, lower: Point) -> Markup:
    """From one box to another, leaning so that arrows do not meet at a point."""
    lean = (lower[0] - upper[0]) / 5
    start = upper[0] + lean, upper[1] + BOX_HEIGHT / 2
    return _arrow(start, (lower[0] - lean, lower[1] - BOX_HEIGHT / 2 - 1))


def _node_words(node: pd.Series) -> str:
    if pd.notna(node.column):
        is_flag = node.threshold == 0.5
        return f"no {node.column}?" if is_flag else f"{node.column} ≤ {node.threshold:g}?"
    return node.value if node.value in BANDS else f"{float(node.value):+,.0f}".replace("-", "−")


def tree_picture(nodes: pd.DataFrame) -> Markup:
    """One tree, from rows with the columns of the `houses_trees` table."""
    by_number = nodes.set_index("node")
    slots = count()
    parts: list[Markup] = []
    heights: list[float] = []

    def draw(number: int, y: float) -> tuple[Point, str]:
        """Return where the node went, and its subtree in words."""
        node = by_number.loc[number]
        words = _node_words(node)
        if pd.isna(node.column):
            at = ((next(slots) + 0.5) * LEAF_WIDTH + 12, y)
            parts.append(_box(words, at, LEAF_WIDTH - 6, BANDS.get(words, ENSEMBLE)))
            heights.append(y)
            return at, words
        (left, if_yes), (right, if_no) = (draw(int(n), y + LEVEL) for n in (node.left, node.right))
        at = ((left[0] + right[0]) / 2, y)
        for child, answer, aside in ((left, "yes", -19), (right, "no", 17)):
            label = _text(answer, (at[0] + child[0]) / 2 + aside, y + LEVEL / 2 - 3, 10)
            parts.extend([_down(at, child), label])
        parts.append(_box(words, at, 96))
        return at, f"({words} If yes, {if_yes}; if no, {if_no})"

    _, alternative = draw(0, BOX_HEIGHT / 2 + 1)
    width, height = len(heights) * LEAF_WIDTH + 24, max(heights) + BOX_HEIGHT / 2 + 1
    return _svg(parts, width, height, f"A decision tree: {alternative}")


def leaf_value(nodes: pd.DataFrame, **house: float) -> str:
    """What the tree that `tree_picture` draws from these rows says of a house."""
    by_number = nodes.set_index("node")
    node = by_number.loc[0]
    while pd.notna(node.column):
        node = by_number.loc[int(node.left if house[node.column] <= node.threshold else node.right)]
    return node.value


def _flow(places: list[list[Point]]) -> Iterator[Markup]:
    """Rows of equal length join box to box. Otherwise they fan out or in."""
    for uppers, lowers in pairwise(places):
        for upper in uppers:
            yield from (
                _down(upper, lower)
                for lower in lowers
                if len(uppers) != len(lowers) or upper[0] == lower[0]
            )


def diagram(method: str) -> Markup:
    """How rows flow through bagging, boosting or stacking."""
    alternative, rows = DIAGRAMS[method]
    places = [
        [((at + 0.5) * DIAGRAM_WIDTH / len(row), 13.0 + depth * LEVEL) for at in range(len(row))]
        for depth, row in enumerate(rows)
    ]
    parts = list(_flow(places))
    if method == "boosting":
        for (x, y), (next_x, next_y) in zip(places[1], places[0][1:], strict=False):
            parts.append(_arrow((x + 38, y - BOX_HEIGHT / 2), (next_x - 38, next_y + 13)))
    for row, points in zip(rows, places, strict=True):
        for words, at in zip(row, points, strict=True):
            width = 92 if len(row) > 1 else max(130, 7 * len(words))
            colour = FAMILIES[method] if words.startswith("*") else None
            parts.append(_box(words.lstrip("*"), at, width, colour))
    return _svg(parts, DIAGRAM_WIDTH, places[-1][0][1] + 13, alternative)
