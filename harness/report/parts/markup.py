"""Figures and tables, as HTML or text. Templates escape all text, and no chart needs a network."""

import os
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import altair as alt
import jinja2
import pandas as pd
import vl_convert
from joblib import Memory
from markupsafe import Markup
from tabulate import tabulate

from harness.report.parts.palette import ENSEMBLE, NEUTRAL, SINGLE, THEME
from harness.results.cells import inert
from harness.results.layout import REPORT_MARK

WIDTH = 100  # Of a terminal.
ASSETS = Path(__file__).with_name("assets")

templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: object) -> Markup:
    return Markup(templates.get_template(template).render(values))


def asset(name: str) -> str:
    return (ASSETS / name).read_text("utf-8")


def figure_styles() -> str:
    colours = f":root {{ --ensemble: {ENSEMBLE}; --single: {SINGLE}; --neutral: {NEUTRAL}; }}\n"
    return colours + asset("figures.css")


def vega_bundle(vega_lite: str, converter: str) -> str:
    """`converter` is the version that makes it, so that an upgrade outdates a kept copy."""
    return vl_convert.javascript_bundle(None, vl_version=vega_lite)  # type: ignore[arg-type]


@cache
def chart_script() -> str:
    """Vega and our few lines that draw with it, safe to place inside a script element."""
    version = ".".join(alt.SCHEMA_VERSION.split(".")[:2])
    # Bundling takes seconds, so it is kept beside the bytecode, where that can be written.
    kept = ASSETS.with_name("__pycache__") if os.access(ASSETS.parent, os.W_OK) else None
    bundle = Memory(kept, verbose=0).cache(vega_bundle)(
        version, metadata.version("vl-convert-python")
    )
    script = f"/*!\n{asset('notices.txt')}*/\n{bundle}\n{asset('charts.js')}"
    return script.replace("</script", r"<\/script")


def render_report(view: object) -> str:
    page = {"styles": asset("report.css") + figure_styles(), "script": chart_script()}
    return str(render("report.html", view=view, mark=REPORT_MARK, **page))


def as_csv(table: pd.DataFrame, digits: int = 4) -> str:
    """To few significant digits, since the page carries every one."""
    return table.to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n")


def download(table: pd.DataFrame) -> str:
    """It will be opened in a spreadsheet, and may hold the user's words."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    return as_csv(table.assign(**{name: it.map(inert) for name, it in texts.items()}))


def inline(table: pd.DataFrame, digits: int = 4) -> alt.InlineData:
    """A chart's data. CSV names each column once, where JSON would on every row."""
    flags = dict.fromkeys(table.select_dtypes(bool), int)
    kinds = dict.fromkeys(table.select_dtypes("number"), "number") | dict.fromkeys(flags, "boolean")
    text = as_csv(table.astype(flags), digits)
    return alt.InlineData(text, format=alt.DataFormat(type="csv", parse=kinds))


@dataclass(frozen=True)
class Panel:
    chart: alt.TopLevelMixin
    heading: str = ""
    text: str = ""

    @property
    def specification(self) -> dict:
        return self.chart.to_dict() | {"width": "container", "config": THEME}


@dataclass(frozen=True)
class Slider:
    """Steps through `values`, and sets the parameter `name` in every chart of its figure."""

    name: str
    label: str
    values: list[float]
    start: float
    shown: Callable[[float], str] = "{:,g}".format


@dataclass(frozen=True)
class Figure:
    """`title` states the finding and `guide` says how to read the charts.

    With `choices`, a menu sets the parameter `choice` in every chart.
    """

    title: str
    guide: str
    panels: Sequence[Panel]
    data: pd.DataFrame
    source: str
    legend: dict[str, str] = field(default_factory=dict)  # From a key's CSS class to its label.
    choices: Sequence[str] = ()
    chosen: str = ""
    sliders: Sequence[Slider] = ()

    def __html__(self) -> str:
        return render("figure.html", figure=self, csv=download(self.data))

    __str__ = __html__


@dataclass(frozen=True)
class Table:
    """Cells are text. Columns after the first `labels` hold numbers, and align to the right."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    folded_under: str = ""

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        columns: Mapping[str, tuple[str, Any]],
        labels: int = 1,
        folded_under: str = "",
    ) -> Self:
        """`columns` maps each header to a column of the frame and the function that formats it."""
        cells = (map(formatter, frame[name]) for name, formatter in columns.values())
        return cls(list(columns), list(zip(*cells, strict=True)), labels, folded_under)

    def __html__(self) -> str:
        return render("table.html", table=self)

    __str__ = __html__


@dataclass(frozen=True)
class Brief:
    """A few paragraphs under each of a few questions, which a reader in a hurry can stop after."""

    answers: Mapping[str, Sequence[str]]

    def __html__(self) -> str:
        return render("brief.html", answers=self.answers)

    __str__ = __html__


@dataclass(frozen=True)
class Listing:
    """Code, or other text whose lines matter."""

    text: str

    def __html__(self) -> str:
        # One line, so that Markdown finds no blank line or indent to interpret.
        lines = Markup("&#10;").join(self.text.splitlines())
        return Markup('<pre class="listing" tabindex="0"><code>{}</code></pre>').format(lines)

    __str__ = __html__


def as_text(part: str | Table) -> str:
    if isinstance(part, str):
        return textwrap.fill(part, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    sides = ["left" if at < part.labels else "right" for at in range(len(part.headers))]
    table = tabulate(part.rows, part.headers, disable_numparse=True, colalign=sides)
    return f"{part.folded_under}\n{table}".strip("\n") + "\n"
