"""A second MkDocs hook, which makes what mkdocs-jupyter renders into an ordinary page.

The plugin brings 0.6 MB of styles, and scripts that call on other hosts. Its settings for leaving
them out differ between the releases that we support, so its output is trimmed instead.
"""

import os
import re
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jupytext
from bs4 import BeautifulSoup
from mkdocs.structure.pages import Page

KERNEL_ENVIRONMENT = {
    "JUPYTER_PREFER_ENV_PATH": "1",  # Or a user's own "python3" kernel could replace this Python.
    "PYTHONPATH": str(Path(__file__).parents[2]),  # The kernel starts in the notebook's folder.
}
PROSE = ".jp-RenderedMarkdown"
CODE = ".highlight-ipynb"
# Standard error is left out: it holds the notice about compiling, which depends on the machine.
PRINTED = '[data-mime-type="text/plain"]'
THEME_CLASSES = {CODE: "highlight", PRINTED: "printed", ".anchor-link": "headerlink"}
MATHJAX_LOADER = re.compile(r"<script data-mkdocs-jupyter-mathjax=.*?</script>", re.DOTALL)


def is_notebook(page: Page) -> bool:
    return page.file.src_uri.endswith(".py")


def on_pre_page(page: Page, **_: Any) -> None:
    if is_notebook(page):
        page.render = patch.dict(os.environ, KERNEL_ENVIRONMENT)(page.render)  # type: ignore[method-assign]


def on_page_content(html: str, page: Page, **_: Any) -> str:
    return in_theme(html) if is_notebook(page) else html


def on_post_page(output: str, page: Page, **_: Any) -> str:
    if is_notebook(page):  # It goes beside its page, as a file that Jupyter opens.
        target = Path(page.file.abs_dest_path).with_name(f"{page.file.name}.ipynb")
        target.parent.mkdir(parents=True, exist_ok=True)
        jupytext.write(jupytext.read(page.file.abs_src_path), target)
    return MATHJAX_LOADER.sub("", output)  # The plugin adds it to every page, notebook or not.


def in_theme(html: str) -> str:
    """Keep a notebook's prose, code and printed text, in the markup that the theme styles."""
    soup = BeautifulSoup(html, "html.parser")
    parts = soup.select(f"{PROSE}, {CODE}, {PRINTED}")
    for selector, name in THEME_CLASSES.items():
        for tag in soup.select(selector):
            tag["class"] = name
    for block in soup.select("pre:not(:has(code))"):
        block.wrap(soup.new_tag("pre"))
        block.name = "code"
    return "\n".join(map(str, parts))
