"""The README's chart, as a file: `python -m harness.site.poster FOLDER` draws a run's overview."""

import sys
from pathlib import Path

import vl_convert

from harness.report.views.grid import GridView
from harness.results.reading import Run

NAME = "overview.svg"
SUBTITLE = [
    "How much of the best single model's loss the best ensemble removes, on each table.",
    "Teal: the ensemble clearly wins. Orange: the single model does.",
    "Grey squares: about equal. Grey crosses: too little evidence.",
]


def draw(folder: Path) -> None:
    figure = GridView(Run.read(folder)).overview()
    title = {"text": "Is an ensemble worth it?", "subtitle": SUBTITLE, "anchor": "start"}
    # An image cannot take its page's colours, so it brings a background for its black text. The
    # padding leaves room for labels in a wider font than the one that was measured.
    layout = {"title": title | {"offset": 12}, "width": 480, "background": "white", "padding": 28}
    drawing = vl_convert.vegalite_to_svg(figure.panels[0].specification | layout)
    (folder / NAME).write_text(drawing, "utf-8")


if __name__ == "__main__":
    draw(Path(sys.argv[1]))
