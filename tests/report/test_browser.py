"""The report in headless Chromium, with real clicks and no network."""

import pytest

from endopy.report import Score
from tests.report.conftest import IMAGE, SCRIPT

_SETTLED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
_PLACE = """name => {
    const item = document.getElementById("graph")._cyreg.cy.filter(item => item.data("name") === name)[0];
    return item.isNode() ? item.renderedPosition() : item.renderedMidpoint();
}"""
_LABELS = """document.getElementById("graph")._cyreg.cy.nodes().map(
    node => node.renderedBoundingBox({includeNodes: false, includeOverlays: false}))"""


def click(page, name):
    # Cytoscape learns where it lies a few frames after a resize or a scroll.
    graph = page.locator("#graph")
    page.evaluate(_SETTLED)
    graph.evaluate("graph => graph.scrollIntoView({block: 'center', behavior: 'instant'})")
    page.evaluate(_SETTLED)
    graph.hover(position=page.evaluate(_PLACE, name))
    page.wait_for_timeout(200)
    page.evaluate(_SETTLED)
    graph.click(position=page.evaluate(_PLACE, name))
    return page.locator("#details")


def column(page, table, number):
    return page.locator(f"#table-{table} tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_a_click_on_a_node_shows_its_rules_and_its_data(visit, report, stable):
    details = click(visit(report), "=1+1 = High")
    assert details.locator("h3").inner_text() == "=1+1 = High"
    expected = [text for text in stable.rules["condition"] if "=1+1 = High" in text]
    assert details.locator("table.rule td:first-child").all_inner_texts() == expected
    high = stable.variable_values("=1+1__High") == 1
    row = details.locator("table.group tbody tr").last.locator("td").all_inner_texts()
    assert [cell.strip() for cell in row] == ["=1+1 = High", "200", f"{stable._content.y[high].mean():.0%}"]


def test_a_click_on_an_edge_shows_its_evidence(visit, report, stable):
    page = visit(report)
    edge = stable.edges[stable.edges["x"].str.startswith("<") & stable.edges["y"].str.startswith("<")].iloc[0]
    name = f"{edge.x} with {edge.y}".replace("__", " = ")
    details = click(page, name)
    assert details.locator("h3").inner_text() == name
    assert "Supported interaction" in details.inner_text()
    counts = details.locator("table.group").first.locator("td:nth-child(2)").all_inner_texts()
    assert len(counts) == 4
    assert sum(map(int, counts)) == 400
    rules = details.locator("table.rule td:first-child").all_inner_texts()
    assert rules
    assert all(SCRIPT in rule and IMAGE in rule for rule in rules)
    page.click("#reset")
    assert "Click a node" in details.inner_text()


def test_tables_sort_and_filter_and_names_stay_text(visit, report):
    page = visit(report)
    for falling in (True, False):
        page.click("#table-nodes th:has-text('Influence')")
        values = [float(text.replace("\N{MINUS SIGN}", "-")) for text in column(page, "nodes", 3)]
        assert values == sorted(values, reverse=falling)
    assert values[0] < 0 < values[-1]
    page.fill("[aria-controls=table-nodes]", "ONERROR")
    assert {name.rpartition(" = ")[0] for name in column(page, "nodes", 1)} == {IMAGE}
    assert page.inner_text("#warnings li") == IMAGE
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_the_window(visit, report, width):
    page = visit(report, width)
    page.select_option("#picker", label=f"{SCRIPT} = High")
    page.evaluate(_SETTLED)
    assert page.inner_text("#details h3") == f"{SCRIPT} = High"
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    graph, boxes = page.locator("#graph").bounding_box(), page.evaluate(_LABELS)
    for place, a in enumerate(boxes):
        assert 0 <= a["x1"] < a["x2"] <= graph["width"]
        assert 0 <= a["y1"] < a["y2"] <= graph["height"]
        for b in boxes[:place]:
            assert min(a["x2"], b["x2"]) <= max(a["x1"], b["x1"]) or min(a["y2"], b["y2"]) <= max(
                a["y1"], b["y1"]
            )


def test_a_model_no_better_than_chance_has_no_findings(visit, stable, tmp_path):
    score = Score("AUC", 0.52, 0.5, "5-fold cross-validation", no_better_than_chance=True)
    page = visit(stable.report(tmp_path / "chance.html", score=score))
    text = page.inner_text("body")
    assert text.startswith("The model is no better than chance")
    assert "=1+1" not in text
    assert "no better than chance" in page.inner_text("#methods-text")
    assert not page.is_visible("#graph")
    page.click("summary")
    assert page.inner_text("#network h2") == "Network (not a finding)"
    assert click(page, "=1+1 = High").locator("h3").inner_text() == "=1+1 = High"
