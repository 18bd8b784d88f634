"""The MkDocs hook. A page marked `measured: true`, or that names its `values:`, is a template."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from markupsafe import Markup
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url

from harness.analyse.comparisons import tally
from harness.data import GENERATORS, TABLES
from harness.errors import InputError
from harness.report.parts import units
from harness.report.parts.markup import Table, chart_script, figure_styles, templates
from harness.report.views.comparison import Comparison
from harness.results.layout import CASES, INFO
from harness.results.reading import Run
from harness.results.study import SUITE
from harness.site.evidence import Evidence
from harness.site.maths import with_maths
from harness.site.search import drop_repeats

SCRIPT, STYLES = "assets/charts.js", "assets/figures.css"
CHART_MARK = 'class="chart"'
EXAMPLE = "example/report.html"
DISAGREEMENT = Markup(
    '<p class="caveat">Your results disagree with this page, which says: {}</p>\n\n'
)

# Pages are Markdown, whose {#anchor} Jinja would otherwise read as a comment.
pages = templates.overlay(autoescape=False, comment_start_string="{##", comment_end_string="##}")
# What every page can use. `on_files` adds the results.
_values: dict[str, Any] = {
    "units": units,
    "tally": tally,
    "Table": Table,
    "tables": TABLES.values(),
    "generators": GENERATORS.values(),
}


@contextmanager
def stopping_the_build(where: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise PluginError(f"{where}{error}") from None


def on_files(files: Files, config: MkDocsConfig) -> Files:
    with stopping_the_build():
        evidence = Evidence(Path(config.docs_dir, "results"), os.environ.get("ENSEMBLES_RESULTS"))
        views = {
            name: getattr(evidence, name) for name in ("grid", "speed", "autoboost", "autoensemble")
        }
        comparison = Comparison(Run.read(Path(config.docs_dir, "results", SUITE), SUITE))
    _values.update(views, comparison=comparison, evidence=evidence)
    _values.update(check=evidence.check, claim=evidence.claim, experiment=evidence.experiment)
    generated = {SCRIPT: chart_script(), STYLES: figure_styles(), EXAMPLE: comparison.html}
    for name, view in views.items():
        for file in (CASES, INFO):
            generated[f"downloads/{name}/{file}"] = (view.run.folder / file).read_text("utf-8")
    for address, content in generated.items():
        files.append(File.generated(config, address, content=content))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    if not (page.meta.get("measured") or "values" in page.meta):
        return markdown
    values = dict(_values)
    evidence = values["evidence"]
    evidence.contradicted.clear()
    with stopping_the_build(f"{page.file.src_uri}: "):
        if name := page.meta.get("values"):
            values |= importlib.import_module(f"harness.site.pages.{name}").values(evidence)
        text = pages.from_string(markdown).render(values)
        if evidence.contradicted and not evidence.is_own:
            raise InputError(
                f"the recorded results contradict: {' | '.join(evidence.contradicted)}"
            )
    boxes = "".join(DISAGREEMENT.format(statement) for statement in evidence.contradicted)
    title, gap, body = text.lstrip().partition("\n\n")
    return title + gap + boxes + body


def on_page_content(html: str, page: Page, **_: Any) -> str:
    with stopping_the_build(f"{page.file.src_uri}: "):
        html = with_maths(html)
    if CHART_MARK not in html:  # Vega is large, so only pages with a chart load it.
        return html
    return f'{html}\n<script defer src="{get_relative_url(SCRIPT, page.url)}"></script>'


def on_post_build(config: MkDocsConfig) -> None:
    """Hooks run after plugins, so the index has been written."""
    drop_repeats(Path(config.site_dir, "search", "search_index.json"))
