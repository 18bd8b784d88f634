import pytest

from harness.report.parts import units
from harness.report.views import view_of
from harness.results.reading import Run
from tests.browsing import visit
from tests.harness.made_up import case, grid_cases, race_cases, write_run

MARKUP = "</script><img src=x><b>{{ 1 + 1 }}"
FAILED = case(repeat=9, status="error", reason=f"ValueError: {MARKUP}", loss=None)
MODELS_FROM_THE_TOP = """chart => [...chart.querySelectorAll(".role-axis-label text")]
    .sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
    .map(label => label.textContent)
    .filter(text => /[a-z]/.test(text))"""


def view(folder, suite, cases):
    return view_of(Run.read(write_run(folder, suite, cases)))


@pytest.mark.parametrize(
    ("formatter", "value", "text"),
    [
        (units.seconds, 0.99999, "1.00\N{NO-BREAK SPACE}s"),
        (units.microseconds, 0.0312, "0.0312\N{NO-BREAK SPACE}µs"),
        (units.percent, -0.0001, "0.0%"),
        (units.percent, -2.13, "−213%"),
        (units.number, 12345.6, "12,346"),
        (units.size, float("nan"), "–"),
    ],
)
def test_units(formatter, value, text):
    assert formatter(value) == text


def test_the_summary_has_a_sentence_for_each_dataset_and_names_failures(tmp_path):
    text = " ".join(view(tmp_path, "quick", [*grid_cases(), FAILED]).as_text().split())
    assert "curved: An ensemble wins from 1,000 rows on" in text
    assert "the loss with boosting is 50% lower than with linear" in text
    assert "straight: A single model wins at 100 rows" in text
    assert "1 case failed" in text


@pytest.mark.parametrize(
    ("suite", "cases", "expected"),
    [
        ("quick", [FAILED], "1 case failed"),
        ("quick", [case()], "linear"),
        ("quick", [case(model="forest")], "forest"),
        ("quick", [case(), case(model="forest")], "95% interval"),
        ("speed", [FAILED], "1 case failed"),
        ("speed", race_cases()[:1], "ensembles"),
        ("speed", race_cases()[3:4], "near"),
    ],
)
def test_any_part_of_a_suite_can_be_shown(tmp_path, suite, cases, expected):
    partial_run = view(tmp_path, suite, cases)
    assert expected in " ".join(partial_run.as_text().split())
    assert expected in partial_run.html


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1200, 375])
def test_the_report_draws_from_disk_and_keeps_text_as_text(tmp_path, browser, width, scheme):
    cases = [row | {"dataset": row["dataset"].replace("straight", MARKUP)} for row in grid_cases()]
    report = tmp_path / "report.html"
    report.write_text(view(tmp_path, "quick", [*cases, FAILED]).html, "utf-8")
    page = visit(browser, report.as_uri(), width, scheme)
    assert page.locator("img, b").count() == 0
    assert MARKUP in page.locator(".caveat").inner_text()
    ranking = page.locator("figure:has(select) .chart").first
    before = ranking.inner_html()
    assert ranking.evaluate(MODELS_FROM_THE_TOP) == ["boosting", "forest", "linear", "pruned tree"]
    page.select_option("select", f"{MARKUP}, 100 rows")
    page.wait_for_function(
        "([chart, old]) => chart.innerHTML != old", arg=[ranking.element_handle(), before]
    )
    assert ranking.evaluate(MODELS_FROM_THE_TOP) == ["linear", "forest", "pruned tree", "boosting"]
