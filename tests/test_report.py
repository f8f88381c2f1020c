import numpy as np
import pytest

import foldwise

HOSTILE = '<img src=x onerror="document.title=1"></title><script>document.title=1</script>'


def test_the_report_stays_small():
    draw = np.random.default_rng(0)
    large = foldwise.split(times=draw.random(1_000_000), labels=draw.integers(0, 500, 1_000_000), gap=0.01)
    many = foldwise.split(groups=np.arange(10_000) % 1000, strategy="leave_one_group_out")
    assert max(len(result.report()) for result in (large, many)) < 40_000
    assert "Showing 24 of 1,000 splits" in many.report()


def test_a_leak_is_reported_with_its_status(api):
    response = api.post("/verify", json={"groups": [1, 1], "folds": [0, 1]}, headers={"Accept": "text/html"})
    assert response.status_code == 422 and "group_overlap" in response.text


@pytest.mark.system
def test_a_browser_gets_the_report_from_the_docs_page(server, page):
    page.goto(f"{server.url}/docs")
    page.locator(".opblock-summary-path", has_text="/folds").click()
    page.get_by_role("button", name="Try it out").click()
    page.locator("tr[data-code='200']").get_by_label("Media Type").select_option("text/html")
    page.get_by_role("button", name="Execute").click()
    with page.expect_download() as download:
        page.locator(".live-responses-table").get_by_text("Download").click()
    page.set_content(download.value.path().read_text())
    assert page.locator("h1").inner_text().startswith("stratified_group_kfold: 2 splits")


@pytest.mark.system
def test_the_diagram_is_drawn_to_scale_with_patterns(page):
    page.set_content(foldwise.split(times=range(100), labels=[0, 1] * 50, cutoffs=[70], gap=20).report())
    widths = {
        kind: page.locator(f"svg.wide rect.{kind}").bounding_box()["width"] for kind in ("train", "unused", "test")
    }
    assert np.array(list(widths.values())) / sum(widths.values()) == pytest.approx([0.5, 0.2, 0.3], abs=0.01)
    assert "url(" in page.locator("svg.wide rect.test").evaluate("rect => getComputedStyle(rect).fill")
    assert page.locator(".target").inner_text().split() == ["target", "50%", "50%"]
    assert "rows_dropped" in page.locator(".notes").inner_text()


@pytest.mark.system
@pytest.mark.parametrize("width", [1000, 400])
def test_callers_text_stays_text_and_the_page_fits(page, width):
    result = foldwise.split(
        groups=[HOSTILE] * 9 + ["b", "c"], labels={HOSTILE: [HOSTILE] * 10 + ["x"]}, strategy="leave_one_group_out"
    )
    page.set_viewport_size({"width": width, "height": 800})
    page.set_content(result.report())
    assert page.title().startswith("Foldwise") and page.locator("img, script").count() == 0
    assert HOSTILE in page.locator("main").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.system
def test_the_notebook_view_is_the_report(page):
    page.set_content(foldwise.scores(scores={"a": range(24), "b": [1] * 24}, groups=np.arange(24) // 2)._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text().startswith("Scores of 24 rows in 12 groups")
