"""`--html`: the reader's place, selection and focus, with a mouse, a keyboard or a finger."""

import re

import pages
import pytest
from pages import PHONE, centre, listed, selected, written
from playwright.sync_api import expect
from test_compare_files import session

browser, visit = pages.browser, pages.visit

SOFTMAX = "/encoder/layer.4/attention/self/Softmax"


def encoder():
    """Six blocks, each with one very short operator, and a head of 40. Block 5 is slow."""
    layers = []
    for block in range(6):
        scope = f"/encoder/layer.{block}/attention"
        layers += [
            (
                f"{scope}/output/dense/projection/MatMul",
                "MatMul",
                9000 + block + 6000 * (block == 5),
            ),
            (f"{scope}/self/Softmax", "Softmax", 2),
        ]
    return layers + [(f"/head/Add{i}", "Add", 500 - i) for i in range(40)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiles")
    other = [(name, kind, time + 90 * (name == SOFTMAX)) for name, kind, time in encoder()]
    return session(folder / "a.json", encoder(), runs=4), session(folder / "b.json", other[::-1])


@pytest.fixture(scope="module")
def both(files):
    return written(files[0].with_name("both.html"), "show", *files)


@pytest.fixture(scope="module")
def compared(files):
    return written(files[0].with_name("compared.html"), "compare", *files)


def choose_softmax(page):
    page.get_by_role("searchbox").fill("softmax layer.4")
    listed(page).click()
    expect(selected(page)).to_have_text(SOFTMAX)


def top_of(page, selector):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return page.locator(selector).bounding_box()["y"]


def test_a_link_a_reload_and_back_keep_the_place(visit, both):
    page = visit(both)
    page.locator(".chooser").get_by_text("b.json").click()
    page.get_by_role("searchbox").press_sequentially("softmax layer.4")
    listed(page).click()
    linked = visit(both, "#" + page.url.split("#")[1])
    expect(linked.locator("#operators .selected")).to_be_in_viewport()
    page.reload()
    for one in (page, linked):
        expect(one.locator("h1")).to_have_text("b.json")
        expect(selected(one)).to_have_text(SOFTMAX)
        expect(one.get_by_role("searchbox")).to_have_value("softmax layer.4")

    page.go_back()
    expect(selected(page)).to_contain_text("MatMul")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")
    page.go_back()
    expect(page.locator("h1")).to_have_text("a.json")


def test_a_comparisons_tab_is_in_the_address(visit, compared):
    page = visit(compared)
    page.locator(".tabs").get_by_text("B: b.json").click()
    linked = visit(compared, "#" + page.url.split("#")[1])
    page.reload()
    for one in (page, linked):
        expect(one.locator(".tabs [aria-current=true]")).to_have_text("B: b.json")
        expect(one.locator("h1")).to_have_text("b.json")
    page.go_back()
    expect(page.locator("#verdict")).to_be_visible()


def test_a_link_to_a_section_keeps_the_selection(visit, both):
    page = visit(both)
    choose_softmax(page)
    page.get_by_role("link", name="about").click()
    for one in (page, visit(both, "#" + page.url.split("#")[1])):
        expect(one.locator("#about")).to_be_in_viewport()
        expect(selected(one)).to_have_text(SOFTMAX)


def test_an_address_that_fits_nothing_shows_the_start(visit, both):
    page = visit(both, "#view=7&select=9999&section=%22%5D&search=%3Cb%3E%")
    expect(page.locator("h1")).to_have_text("a.json")
    expect(selected(page)).to_contain_text("MatMul")
    expect(page.get_by_role("searchbox")).to_have_value("<b>%")


def test_another_profile_opens_at_the_same_place(visit, both):
    page = visit(both, viewport={"width": 1400, "height": 500})
    choose_softmax(page)
    page.locator("#icicle").get_by_role("button", name="Type", exact=True).click()
    page.locator("#operators").evaluate("section => section.scrollIntoView()")
    before = top_of(page, "#operators")
    page.get_by_label("Shown view").select_option(label="b.json")
    expect(page.locator("h1")).to_have_text("b.json")
    expect(selected(page)).to_have_text(SOFTMAX)
    expect(listed(page)).to_have_text([SOFTMAX])
    expect(page.locator("#icicle h2")).to_have_text("Time by type")
    assert top_of(page, "#operators") == pytest.approx(before, abs=2)


def test_a_selection_follows_between_a_comparison_and_its_sides(visit, compared):
    page = visit(compared)
    page.get_by_role("searchbox").fill("Add33")
    listed(page, "#groups").click()
    expect(page.locator(".waterfall [aria-current=true]")).to_contain_text("more groups")
    for tab, table in (("B: b.json", "#operators"), ("Comparison", "#groups")):
        page.locator(".tabs").get_by_text(tab).click()
        expect(selected(page)).to_have_text("/head/Add33")
        expect(listed(page, table)).to_have_text(["/head/Add33"])


def test_a_short_operator_is_marked_in_every_chart(visit, both):
    page = visit(both)
    page.locator("#timeline canvas").click(position={"x": 5, "y": 10})
    expect(page.locator("#timeline .current")).to_contain_text("layer.0")
    page.locator(".icicle").get_by_label("/head ·").click()
    choose_softmax(page)
    mark = page.locator(".icicle [aria-current=true]")
    expect(mark).to_have_attribute("aria-label", re.compile(f"^{SOFTMAX} "))
    assert mark.bounding_box()["width"] >= 2
    expect(page.locator("#timeline .current")).to_contain_text(SOFTMAX)


def test_the_icicle_and_the_table_mark_every_operator(visit, both):
    page = visit(both)
    for step, (name, _, _) in enumerate(encoder()):
        page.locator("#timeline canvas").press("ArrowRight" if step else "Home")
        mark = page.locator(".icicle [aria-current=true]")
        expect(mark).to_have_attribute("aria-label", re.compile(f"^{name} "))
        expect(page.locator("#operators .selected .wrapped")).to_have_text(name)


def test_the_timelines_mark_moves_to_the_selection(visit, both):
    def marked_from():
        """Only a mark reaches the canvas's top row. This is its start, as a share of the width."""
        return page.locator("#timeline canvas").evaluate("""(canvas) => {
            const copy = new OffscreenCanvas(canvas.width, 1).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            const row = copy.getImageData(0, 0, canvas.width, 1).data;
            return row.findIndex((value) => value > 0) / row.length;
        }""")

    page = visit(both)
    page.locator("#timeline canvas").click(position={"x": 5, "y": 10})
    expect(selected(page)).to_contain_text("layer.0")
    assert marked_from() == pytest.approx(0, abs=0.01)
    choose_softmax(page)
    names, _, times = zip(*encoder(), strict=True)
    assert marked_from() == pytest.approx(sum(times[: names.index(SOFTMAX)]) / sum(times), abs=0.01)


def test_the_table_reaches_a_row_that_is_far_down(visit, both):
    page = visit(both)
    page.locator("#timeline canvas").press("End")
    expect(page.locator("#operators .selected")).to_contain_text("/head/Add39")
    expect(page.locator("#operators .gap")).to_contain_text("25 rows")


def test_repeated_blocks_are_folded_and_open(visit, both):
    page = visit(both)
    fold = page.locator("#operators .fold").first
    expect(fold).to_contain_text("/encoder/layer.*/attention/output/dense/projection/MatMul×6")
    expect(fold).to_contain_text("60.0 ms")
    fold.click()
    expect(page.locator("#operators .member")).to_have_count(6)
    expect(page.locator("#operators .member", has_text="differs")).to_contain_text("layer.5")
    page.locator("#operators .member").last.click()
    expect(selected(page)).to_contain_text("layer.0")
    fold.click()
    expect(page.locator("#operators .member")).to_have_count(0)

    page.locator(".icicle").get_by_label(
        "/encoder/layer.2/attention/output/dense/projection/M"
    ).click()
    expect(page.locator("#operators .member.selected")).to_contain_text("layer.2")
    page.get_by_role("button", name="Unfolded").click()
    expect(listed(page).first).to_contain_text("layer.5")
    expect(page.locator("#operators .fold")).to_have_count(0)


def test_focus_outlives_show_more_and_show_fewer(visit, both):
    page = visit(both)
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator(":focus")).to_have_text("/head/Add14")
    page.get_by_role("button", name="Show fewer").press("Enter")
    expect(page.locator(":focus")).to_have_text("/head/Add13")


def test_the_panel_opens_at_its_top_and_gives_focus_back(visit, both):
    page = visit(both, **PHONE | {"viewport": {"width": 390, "height": 400}})
    panel, rows = page.locator("#selection"), page.locator("#operators .name")
    rows.nth(1).press("Enter")
    assert panel.evaluate("panel => { panel.scrollTop = 999; return panel.scrollTop; }") > 0
    rows.nth(2).press("Enter")
    expect(panel).to_have_js_property("scrollTop", 0)
    panel.evaluate("panel => { panel.scrollTop = 999; }")
    page.get_by_role("button", name="Close").press("Enter")
    expect(panel).to_be_hidden()
    expect(rows.nth(2)).to_be_focused()
    page.keyboard.press("Enter")
    expect(selected(page)).to_be_in_viewport()
    expect(panel).to_have_js_property("scrollTop", 0)


def test_a_phone_shows_the_layers_number(visit, both):
    page = visit(both, **PHONE)
    page.get_by_role("searchbox").fill("layer.3 matmul")
    assert listed(page).evaluate("""name => {
        const text = document.createRange();
        text.selectNodeContents(name);
        const [inner, outer] = [text, name.closest("td")].map((one) => one.getBoundingClientRect());
        return inner.left >= outer.left && inner.right <= outer.right;
    }""")


def test_a_swipe_on_the_timeline_scrolls_the_page_or_pans(visit, both):
    page = visit(both, **PHONE)
    touch = page.context.new_cdp_session(page)

    def swipe(across, down):
        x, y = centre(page.locator("#timeline canvas"))
        moves = [{"x": x + across * i / 8, "y": y + down * i / 8} for i in range(9)]
        touch.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": moves[:1]})
        for move in moves[1:]:
            touch.send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [move]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    for _ in range(3):
        page.get_by_label("Zoom in").tap()
    axis = page.locator("#timeline .axis")
    ticks = axis.text_content()
    swipe(-160, 0)
    expect(axis).not_to_have_text(ticks)
    before = page.evaluate("scrollY")
    swipe(0, 150)
    expect(page.locator("html")).not_to_have_js_property("scrollTop", before)
