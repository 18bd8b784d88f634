import re

import pytest
from playwright.sync_api import expect

from tests.browsing import left_overs, visit
from tests.site.building import ROOT

SOURCES = [*(ROOT / "docs").rglob("*.md"), *(ROOT / "docs/notebooks").glob("*.py")]
PAGES = sorted(
    f"{path.relative_to(ROOT / 'docs').with_suffix('').as_posix()}/".removesuffix("index/")
    for path in SOURCES
)
MOST_BYTES = 2_000_000
LOADED_BYTES = (
    "performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0)"
)
DRAWINGS = "figure => [...figure.querySelectorAll('.chart svg')].map(svg => svg.innerHTML).join()"


def move_every_slider(page):
    for figure in page.locator("figure:has(.slider)").all():
        for slider in figure.locator(".slider input").all():
            start, before = slider.input_value(), figure.evaluate(DRAWINGS)
            slider.fill("0" if start != "0" else slider.get_attribute("max"))
            changed = f"([figure, before]) => ({DRAWINGS})(figure) != before"
            page.wait_for_function(changed, arg=[figure.element_handle(), before], timeout=10_000)
            slider.fill(start)


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1200, 375])
@pytest.mark.parametrize("path", PAGES)
def test_every_page_is_sound(browser, home, path, width, scheme):
    with visit(browser, home + path, width, scheme) as page:
        assert left_overs(page) == []
        assert page.evaluate(LOADED_BYTES) <= MOST_BYTES
        theme = page.locator("body").get_attribute("data-md-color-scheme")
        assert theme == {"light": "default", "dark": "slate"}[scheme]
        if (width, scheme) == (1200, "light"):
            move_every_slider(page)


def test_lessons_have_sliders_and_notebooks_can_be_downloaded(built):
    for lesson in ("averaging", "forests", "adaboost", "gradient-boosting"):
        assert 'type="range"' in (built / "learn" / lesson / "index.html").read_text("utf-8")
    assert len(list(built.glob("notebooks/*/*.ipynb"))) >= 3


def test_the_chooser_keeps_to_its_limits_and_its_evidence(browser, home):
    with visit(browser, home + "decide/chooser/") as page:
        choice, chosen = page.locator("#choice"), page.locator("#ranking .chosen td").first
        expect(choice).to_contain_text("at about 10,000 rows")
        expect(choice.locator("code")).to_contain_text("Regressor(")
        evidence = choice.locator(".source").inner_text()
        page.select_option("[name=target_kind]", "One of two classes")
        expect(choice.locator("code")).to_contain_text("Classifier(")
        assert choice.locator(".source").inner_text() != evidence
        page.check("[name=readable]")
        expect(chosen).to_have_text(re.compile("linear|splines"))
        page.fill("[name=rows]", "50000000")
        expect(choice).to_contain_text("outside what was measured")
        page.fill("[name=latency]", "0.0000001")
        expect(choice).to_contain_text("No measured model meets these limits")


def test_search_finds_a_lesson(browser, home):
    with visit(browser, home) as page:
        page.locator(".md-search__input").press_sequentially("bootstrap")
        expect(page.locator(".md-search-result a[href*='learn/bagging']").first).to_be_visible(
            timeout=20_000
        )
