"""The report in a headless browser, with real clicks: on a screen, on a phone and on paper."""

import io
import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.image import imread

from endopy.report import Score, write_report
from tests.report.conftest import IMAGE, PARVULA, SCRIPT

_SETTLED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
_CY = 'document.getElementById("graph")._cyreg.cy'
_LABELS = (
    f"{_CY}.nodes().map(node => node.renderedBoundingBox({{includeNodes: false, includeOverlays: false}}))"
)
_STICKING_OUT = """[...document.querySelectorAll("main :is(td, th, p, figure, li, .graph)")].filter(each => {
    const {left, right, width} = each.getBoundingClientRect();
    return width && (left < 0 || right > innerWidth || each.scrollWidth > each.clientWidth + 12);
}).map(each => each.textContent)"""
_A4_POINTS = 595


def place(page, item):
    return page.evaluate(
        f"id => {_CY}.$id(id)[id[0] === 'n' ? 'renderedPosition' : 'renderedMidpoint']()",
        item,
    )


def click(page, position):
    page.locator("#graph").evaluate("graph => graph.scrollIntoView({block: 'center'})")
    page.evaluate(_SETTLED)
    page.locator("#graph").click(position=position)
    return page.locator("#details")


def item_named(page, *parts):
    """The id of the first node, or else edge, with all these parts in its name."""
    page.evaluate(_SETTLED)
    options = page.eval_on_selector_all("#picker option", "all => all.map(each => [each.value, each.text])")
    return next(item for item, name in options if all(part in name for part in parts))


def column(page, table, number):
    return page.locator(f"#table-{table} tbody tr:visible td:nth-child({number})").all_inner_texts()


def in_window(page, box):
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"] + 1


def only_chromium(browser, what):
    if browser.browser_type.name != "chromium":
        pytest.skip(f"playwright cannot {what} in Firefox")


def test_clicks_show_the_rules_and_the_data(visit, report, stable):
    page = visit(report)
    details = click(page, place(page, item_named(page, SCRIPT)))
    assert details.locator("h3").inner_text() == SCRIPT
    rules = details.locator("table.rule td:first-child").all_inner_texts()
    assert len(rules) == min(10, sum(SCRIPT in text for text in stable.rules["condition"])) > 0
    assert all(SCRIPT in rule for rule in rules)
    assert sum(map(int, details.locator("table.group td:nth-child(2)").all_inner_texts())) == 600

    details = click(page, place(page, item_named(page, SCRIPT, IMAGE)))
    assert "Supported interaction" in details.inner_text()
    counts = details.locator("table.group td:nth-child(2)").all_inner_texts()
    assert (len(counts), sum(map(int, counts))) == (4, 600)
    page.select_option("#picker", item_named(page, "Veillonella"))
    assert details.locator("h3 i").inner_text().startswith("Veillonella")
    page.click("#reset")
    assert "Click a node" in details.inner_text()


def test_an_edge_under_a_label_takes_the_click_and_elsewhere_the_label_does(visit, report):
    page = visit(report)
    edge = item_named(page, SCRIPT, IMAGE)
    node = item_named(page, "Megasphaera")
    page.evaluate(
        f"""([node, edge]) => {{
            const [moved, at] = [{_CY}.$id(node), {_CY}.$id(edge).midpoint()];
            {_CY}.edges().not("#" + edge).remove();
            moved.style({{"text-halign": "right", "text-valign": "center", "text-margin-x": 30}});
            const box = moved.boundingBox({{includeNodes: false}});
            moved.shift({{x: at.x - (box.x1 + box.x2) / 2, y: at.y - (box.y1 + box.y2) / 2}});
        }}""",
        [node, edge],
    )
    click(page, place(page, edge))
    assert page.input_value("#picker") == edge
    middle = place(page, edge)
    page.evaluate(f"{_CY}.edges().remove() && 0")
    click(page, middle)
    assert page.input_value("#picker") == node


def test_what_is_picked_comes_into_view(visit, report):
    page = visit(report)
    page.set_viewport_size({"width": 1280, "height": 420})
    page.select_option("#picker", item_named(page, SCRIPT))
    assert page.eval_on_selector("#details", "panel => (panel.scrollTop = 200, panel.scrollTop)") > 0
    item = item_named(page, "Veillonella")
    page.evaluate(f"{_CY}.zoom(5).pan({{x: 9000, y: 9000}}) && 0")
    page.select_option("#picker", item)
    assert in_window(page, page.locator("#details h3").bounding_box())
    at, graph = place(page, item), page.locator("#graph").bounding_box()
    assert 0 < at["x"] < graph["width"]
    assert 0 < at["y"] < graph["height"]
    assert 0 < graph["y"] + at["y"] < 420


def test_bars_of_a_regression_share_one_scale(visit, regression, tmp_path):
    page, lengths = visit(regression.report(tmp_path / "weight.html")), {}
    for name in ("weak", "strong"):
        page.select_option("#picker", label=name)
        lengths[name] = page.locator("#details .bar > span").last.bounding_box()["width"]
    y = regression._content.y
    shifts = {name: abs(y[regression.variable_values(name) == 1].mean() - y.mean()) for name in lengths}
    assert lengths["weak"] / lengths["strong"] == pytest.approx(shifts["weak"] / shifts["strong"], abs=0.02)


def test_tables_sort_and_filter_and_names_stay_text(visit, report, stable):
    page = visit(report)
    for falling in (True, False):
        page.click("#table-nodes th:has-text('Influence')")
        values = [float(text.replace("\N{MINUS SIGN}", "-")) for text in column(page, "nodes", 3)]
        assert values == sorted(values, reverse=falling)
    assert values[0] < 0 < values[-1]
    page.fill("[aria-controls=table-nodes]", "ONERROR")
    assert column(page, "nodes", 1) == [IMAGE]
    assert page.inner_text("#warnings li") == IMAGE

    count, total = sum(PARVULA in text for text in stable.rules["condition"]), len(stable.rules)
    for typed, expected in [("Veillonella parvula", count), (PARVULA, count), ("Absentia", 0)]:
        page.fill("[aria-controls=table-rules]", typed)
        assert len(column(page, "rules", 1)) == expected
        assert page.inner_text("#count-rules") == f"Filtered by “{typed}”: {expected} of {total} rows."
    assert 0 < count < total
    for typed in ("s_Clostridium_sp_ASF356", "g_unnamed_Erysipelotrichaceae"):
        page.fill("[aria-controls=table-associations]", typed)
        assert len(column(page, "associations", 1)) == 1

    page.goto("about:blank")
    page.go_back()
    typed = page.input_value("[aria-controls=table-rules]")
    assert len(column(page, "rules", 1)) == (0 if typed else total)


def test_all_can_be_read_on_a_phone(visit, report):
    page = visit(report, 390)
    item = item_named(page, SCRIPT)
    page.select_option("#picker", item)
    panel = page.locator("#details").bounding_box()
    assert in_window(page, panel)
    assert 0 < page.locator("#graph").bounding_box()["y"] + place(page, item)["y"] < panel["y"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(_STICKING_OUT) == []
    assert (
        page.locator("#table-interactions td:nth-child(2)").first.get_attribute("data-heading") == "Supported"
    )
    graph, boxes = page.locator("#graph").bounding_box(), page.evaluate(_LABELS)
    for number, a in enumerate(boxes):
        assert 0 <= a["x1"] < a["x2"] <= graph["width"]
        assert 0 <= a["y1"] < a["y2"] <= graph["height"]
        for b in boxes[:number]:
            apart = [min(a[f"{axis}2"], b[f"{axis}2"]) <= max(a[f"{axis}1"], b[f"{axis}1"]) for axis in "xy"]
            assert any(apart)

    click(page, {"x": 3, "y": 3})
    before = page.evaluate("scrollY")
    page.mouse.wheel(0, 150)
    page.wait_for_function(f"() => scrollY > {before + 50}", timeout=5000)


def test_a_swipe_over_the_zoomed_network_scrolls_and_a_tap_picks(browser, visit, report):
    only_chromium(browser, "swipe")
    page = visit(report, 390, has_touch=True, is_mobile=True)
    item = item_named(page, "Megasphaera")
    page.locator("#graph").tap(position=place(page, item))
    page.wait_for_selector("#details h3 >> text=Megasphaera")
    page.tap("#zoom-in")
    page.select_option("#picker", item)
    at, graph, before = place(page, item), page.locator("#graph").bounding_box(), page.evaluate("scrollY")
    session, x, y = page.context.new_cdp_session(page), graph["x"] + at["x"], graph["y"] + at["y"]
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
        session.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y + 25 * step}]}
        )
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"() => scrollY < {before - 50}", timeout=5000)


def test_the_printed_page_is_whole(browser, visit, report):
    only_chromium(browser, "print")
    if not shutil.which("pdftotext"):
        pytest.skip("poppler's pdftotext is not on PATH")
    page = visit(report)
    page.fill("[aria-controls=table-rules]", "Megasphaera")
    page.eval_on_selector(
        "#table-edges tbody", "body => { body.innerHTML = body.innerHTML.repeat(60 / body.rows.length + 1) }"
    )
    pdf = page.pdf(format="A4")

    def poppler(*command):
        return subprocess.run(command, input=pdf, capture_output=True, check=True).stdout

    pages = [
        " ".join(text.split()) for text in poppler("pdftotext", "-layout", "-", "-").decode().split("\f")
    ]
    assert any("Filtered by “Megasphaera”:" in text for text in pages)
    assert any(re.search(r"Features Supported Size .*Conditions", text) for text in pages)
    assert (
        sum(bool(re.search("Variable With Importance Influence Directions Evidence", text)) for text in pages)
        > 1
    )
    words = re.findall(r'xMax="([\d.]+)"', poppler("pdftotext", "-bbox", "-", "-").decode())
    assert max(map(float, words)) < _A4_POINTS - 30
    # Chromium shrinks a page that is too wide, so the layout itself is checked too.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 800})
    assert page.evaluate(_STICKING_OUT) == []
    assert page.is_visible(".still")

    key = next(number for number, text in enumerate(pages, 1) if "Size and width: importance" in text)
    for number, colour in [(1, (0, 114, 178)), (key, (230, 159, 0))]:
        image = imread(
            io.BytesIO(poppler("pdftoppm", "-png", "-r", "40", "-f", str(number), "-l", str(number), "-"))
        )
        assert (np.abs(255 * image[..., :3] - colour).max(axis=2) < 30).sum() > 5


def test_a_result_with_no_finding_says_so_first(visit, noise, tmp_path):
    score = Score("AUC", 0.52, 0.5, "5-fold cross-validation", no_better_than_chance=True)
    page = visit(noise.report(tmp_path / "chance.html", score=score), 390)
    text = page.inner_text("body")
    assert text.startswith("The model is no better than chance")
    assert "No finding. The data supports none of the 12 features" in text
    assert page.locator("#findings li, #graph").count() == 0
    assert page.evaluate(_STICKING_OUT) == []


def test_each_class_has_a_network_and_tables_of_its_own(visit, stable, regression, tmp_path):
    page = visit(write_report({"a": stable, "b": regression}, tmp_path / "two.html"))
    ids = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
    assert len(set(ids)) == len(ids)
    page.locator("#picker-2").scroll_into_view_if_needed()
    page.select_option("#picker-2", label="weak")
    assert page.inner_text("#details-2 h3") == "weak"
    assert "Click a node" in page.inner_text("#details")
    page.fill("[aria-controls=table-nodes-2]", "weak")
    assert column(page, "nodes-2", 1) == ["weak"]


def test_a_later_class_is_drawn_once_it_is_reached(visit, stable, tmp_path):
    page = visit(write_report(dict.fromkeys("abc", stable), tmp_path / "report.html"))
    drawn = 'document.getElementById("findings-3").checkVisibility({contentVisibilityAuto: true})'
    assert not page.evaluate(drawn)
    page.locator("#classes a").last.click()
    page.locator("#class-3 nav a", has_text="Network").click()
    page.locator("#graph-3 canvas").first.wait_for()
    assert in_window(page, page.locator("#graph-3").bounding_box() | {"height": 0})
