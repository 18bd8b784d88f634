"""The prose cannot outlive the results that it states."""

import shutil

import pandas as pd
import pytest

from harness.errors import InputError
from harness.site.evidence import Evidence
from harness.site.maths import with_maths
from tests.harness.made_up import grid_cases, write_run
from tests.site.building import ROOT, build_site

RECORDED = ROOT / "docs/results"
LESSON = ["learn/bagging.md"]


def halve_the_omitted_rows(run):
    path = run / "experiments/bootstrap_omission.csv"
    table = pd.read_csv(path)
    table.assign(omitted=table.omitted / 2).to_csv(path, index=False)


def test_a_recorded_result_that_contradicts_a_page_stops_the_build(tmp_path, caplog):
    docs = shutil.copytree(ROOT / "docs", tmp_path / "docs")
    halve_the_omitted_rows(docs / "results/lessons")
    with pytest.raises(SystemExit):
        build_site(tmp_path / "site", only=LESSON, docs_dir=str(docs))
    assert "learn/bagging.md: the recorded results contradict" in caplog.text


def test_a_readers_result_that_contradicts_a_page_is_shown_on_it(tmp_path):
    own = shutil.copytree(RECORDED / "lessons", tmp_path / "own")
    halve_the_omitted_rows(own)
    build_site(tmp_path / "site", own, only=LESSON)
    page = (tmp_path / "site/learn/bagging/index.html").read_text("utf-8")
    assert "Your results disagree" in page


def test_a_readers_run_replaces_only_its_own_suite(tmp_path):
    own = write_run(tmp_path / "own" / "any name", "quick", grid_cases())
    for given in (own, own.parent):
        evidence = Evidence(RECORDED, str(given))
        assert evidence.grid.run.folder == own
        assert evidence.full.run.folder == RECORDED / "full"
        assert evidence.speed.run.folder == RECORDED / "speed"
    build_site(tmp_path / "site", own, only=["results/index.md", "decide/chooser.md"])
    assert "on 1 of 2 datasets" in (tmp_path / "site/results/index.html").read_text("utf-8")
    with pytest.raises(InputError, match=r"run\.json is missing"):
        Evidence(RECORDED, str(tmp_path / "typo"))


def test_missing_results_stop_the_build_with_the_remedy(tmp_path, caplog):
    docs = shutil.copytree(ROOT / "docs", tmp_path / "docs", ignore=shutil.ignore_patterns("full"))
    with pytest.raises(SystemExit):
        build_site(tmp_path / "site", only=LESSON, docs_dir=str(docs))
    assert "run.json is missing. `ensembles bench --suite full --out" in caplog.text


def test_an_unknown_macro_is_refused():
    assert "<svg" in with_maths(r'<span class="arithmatex">\(\rho &lt; 1\)</span>')
    with pytest.raises(InputError, match=r"\\roh"):
        with_maths(r'<span class="arithmatex">\(\roh\)</span>')
