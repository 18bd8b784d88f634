"""A program from a released manual still runs. The samples are frozen: mend the code, not them."""

import runpy
from pathlib import Path

import pytest

PAGES = sorted(Path(__file__).parent.glob("*/manual/*.py"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parents[1].name}-{page.stem}")
def test_a_released_pages_samples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(page))
    if (printed := page.with_suffix(".out")).exists():
        assert capsys.readouterr().out.strip() == printed.read_text("utf-8").strip()
