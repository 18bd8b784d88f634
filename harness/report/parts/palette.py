"""Colours, and the look that every chart shares.

Text and rules take the page's own colour, so one drawing serves the light and the dark scheme.
"""

from typing import Any

INK = "currentColor"
ENSEMBLE, SINGLE, NEUTRAL = "#1595a3", "#e07b22", "#8a8f98"

# Single models are warm and ensembles cool. Shape tells them apart too.
FAMILIES = {
    "constant": NEUTRAL,
    "own": "#d1495b",
    "linear": SINGLE,
    "neighbours": "#c9a227",
    "kernel": "#cc6677",
    "network": "#e8a33d",
    "tree": "#a9713f",
    "bagging": "#56b4e9",
    "forest": "#2a9d6f",
    "AdaBoost": "#9b7fd4",
    "boosting": "#3d7fd9",
    "blend": ENSEMBLE,
    "stacking": "#b45fb0",
}

THEME: dict[str, Any] = {
    "background": "transparent",
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "text": {"color": INK, "fontSize": 11},
    "axis": {
        "domain": False,
        "ticks": False,
        "gridColor": INK,
        "gridOpacity": 0.1,
        "labelColor": INK,
        "labelFontSize": 11,
        "labelLimit": 220,
        "labelPadding": 6,
        "titleColor": INK,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    },
}
