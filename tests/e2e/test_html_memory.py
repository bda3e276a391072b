"""`--html`: the memory of a profile, a sweep and a comparison, from real measurements."""

import json
import re
from types import SimpleNamespace

import pages
import pytest
from command import QUICK, call, text
from models import node, save, weights
from pages import (
    PHONE,
    centre,
    cut_off,
    data_of,
    edited,
    listed,
    sections,
    selected,
    widths,
    written,
)
from playwright.sync_api import expect
from test_compare_files import folder
from test_memory import BY, chain

browser, visit, opened = pages.browser, pages.visit, pages.opened

UNITS = {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}
WIDE = "<b>wide"


def amounts(locator):
    """Every number of bytes in the text, with its sign."""
    found = re.findall(r"(\u2212?)([\d.]+)\s([kMG]?B)\b", locator.inner_text())
    return [(-1 if minus else 1) * float(digits) * UNITS[unit] for minus, digits, unit in found]


def rounded(*sizes):
    """The sizes that are not 0, to the page's three digits."""
    return pytest.approx([size for size in sizes if size], rel=0.006)


def widening(path, rows, columns):
    nodes = [node("MatMul", "x w", WIDE, "WIDEN"), node("MatMul", f"{WIDE} v", "y")]
    constants = {"w": weights(8, columns), "v": weights(columns, 2)}
    return save(path, nodes, {"x": [rows, 8]}, "y", constants)


def gated(path, status, *arguments):
    """As `written`, for a comparison that exits with this status."""
    done = call("compare", *arguments, "--json", "--html", path)
    assert done.returncode == status, done.stderr
    return SimpleNamespace(path=path, result=json.loads(done.stdout))


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    place = tmp_path_factory.mktemp("measured")
    return written(place / "run.html", "run", chain(place / "m.onnx"), *QUICK, *BY)


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """B is far larger and slower than A."""
    place = tmp_path_factory.mktemp("grown")
    a, b = widening(place / "a.onnx", 4096, 16), widening(place / "b.onnx", 4096, 4096)
    flags = *BY, "--seconds", 0.1, "-o", place / "both.opm"
    return gated(place / "grown.html", 1, a, b, "--fail-if-larger", "10%", *flags)


def test_the_bar_has_every_measured_part_to_scale(visit, measured):
    page = visit(measured)
    memory = measured.result["memory"]
    parts = [part for part in memory["parts"] if part["bytes"]]
    sizes = [*(part["bytes"] for part in parts), memory["unexplained_bytes"]]
    legend = page.locator("#memory .legend")
    assert amounts(legend) == rounded(*sizes)
    for item, part in zip(legend.locator("li").all(), parts, strict=False):
        expect(item).to_contain_text(part["label"])
        expect(item.locator("small")).to_have_text("measured" if part["measured"] else "derived")

    slices = page.locator("#memory .parts .stack i")
    drawn, positive = widths(slices), [size for size in sizes if size > 0]
    shares = [size / sum(positive) for size in positive]
    assert [width / sum(drawn) for width in drawn] == pytest.approx(shares, abs=0.005)
    striped = slices.evaluate_all("all => all.map((i) => i.style.background.includes('gradient'))")
    derived = [not part["measured"] for part in parts if part["bytes"] > 0]
    assert striped[: len(derived)] == derived
    assert set(derived) == {True, False}
    assert amounts(page.locator("#memory .tiles > div").first) == rounded(memory["peak_bytes"])


def test_the_peak_leads_to_its_tensors_and_its_operator(visit, measured):
    page = visit(measured)
    expect(listed(page, "#memory")).to_have_text(["t2", "t1", "t0"])
    expect(page.locator("#memory tbody tr").first).to_contain_text("4096x204833.6 MB66.5%")
    listed(page, "#memory").nth(1).click()
    expect(selected(page)).to_have_text("T1")
    expect(page.locator("#memory svg")).to_contain_text("peak 50.5 MB")
    page.locator("#memory svg").scroll_into_view_if_needed()
    page.mouse.click(*centre(page.locator("#memory svg circle")))
    expect(selected(page)).to_have_text("T2")


def test_a_new_part_and_a_negative_rest_are_drawn(visit, measured, tmp_path):
    def overcount(data):
        memory = data["profiles"][0]["summary"]["memory"]
        size = memory["unexplained_bytes"] + 30_000_000
        memory["parts"].append({"name": "new", "label": "<i>new", "bytes": size, "measured": True})
        memory["unexplained_bytes"] = -30_000_000

    page = visit(edited(measured, tmp_path / "more.html", overcount), **PHONE)
    expect(page.locator("#memory .legend li")).to_contain_text(["<i>new", "\u221230.0 MB"])
    expect(page.locator("#memory")).to_contain_text("30.0 MB more than the peak")
    bar = page.locator("#memory .parts .stack")
    assert sum(widths(bar.locator("i"))) == pytest.approx(widths(bar)[0], abs=1)
    paints = bar.locator("i").evaluate_all("all => all.map((i) => i.style.background)")
    assert len(set(paints)) == len(paints)


def test_a_sweep_draws_each_peak_on_one_scale(opened, tmp_path):
    model = widening(tmp_path / "m.onnx", "rows", 4096)
    page = opened("run", model, *QUICK, *BY, "--dim", "rows=4096,64")
    large, small = (one["memory"]["run_peak_bytes"] for one in page.result)
    assert amounts(page.locator("#memory .sizes")) == rounded(small, large)
    short, long = widths(page.locator("#memory .sizes .stack"))
    assert short / long == pytest.approx(small / large, abs=0.005)
    page.locator("#memory").get_by_role("button", name="rows=64").click()
    expect(page.locator("#memory tbody tr").first).to_contain_text(f"{WIDE}from WIDEN64x4096")


def test_a_comparison_gives_each_parts_change_and_the_peaks(visit, grown):
    page = visit(grown, **PHONE)
    a, b = (grown.result[side]["peak_memory_bytes"] for side in "ab")
    assert amounts(page.locator("#memory .tiles")) == rounded(b - a, a, b)
    assert cut_off(page) == []

    sides = [grown.result["memory"][side] for side in "ab"]
    figures = [
        {part["label"]: part["bytes"] for part in side["parts"]}
        | {
            "unexplained": side["unexplained_bytes"],
            "Peak while running": side["run_peak_bytes"],
            "Peak while loading": side["load_peak_bytes"],
        }
        for side in sides
    ]
    rows = page.locator("#memory .changes tbody tr").all()
    shown = {row.locator("td").first.inner_text(): amounts(row) for row in rows}
    assert shown.keys() == figures[0].keys() | figures[1].keys()
    for label, sizes in shown.items():
        a, b = (side.get(label, 0) for side in figures)
        assert [size for size in sizes if size] == rounded(a, b, b - a), label
    short, long = widths(page.locator("#memory .peaks .stack"))
    a, b = (side["run_peak_bytes"] for side in sides)
    assert short / long == pytest.approx(a / b, abs=0.01)


def test_a_comparison_names_the_tensors_that_made_the_difference(visit, grown):
    page = visit(grown)
    row = page.locator("#memory tbody tr:has(.name)").first
    expect(row).to_contain_text(f"{WIDE}4096x16 → 4096x4096")
    assert amounts(row) == rounded(*(4 * 4096 * columns for columns in (16, 4096, 4080)))
    listed(page, "#groups").get_by_text("Y", exact=True).click()
    row.click()
    expect(selected(page)).to_have_text("WIDEN")


def test_a_failed_memory_gate_is_in_the_verdict_and_beside_the_peaks(visit, grown):
    page = visit(grown)
    for section in ("#verdict", "#memory"):
        expect(page.locator(f"{section} .gate.failed")).to_contain_text(
            re.compile("Memory gate failed.* 10%")
        )


def test_each_gate_has_its_own_result(visit, grown, tmp_path):
    gates = "--fail-if-larger", "1000%", "--fail-if-slower", "1%"
    # The file has one process of each side, which gives no interval for the time.
    page = visit(gated(tmp_path / "saved.html", 3, grown.path.with_name("both.opm"), *gates))
    expect(page.locator("#verdict .gate.inconclusive")).to_contain_text("Time gate inconclusive")
    expect(page.locator("#verdict .gate.passed")).to_contain_text("Memory gate passed")

    a = folder(tmp_path / "a", [1000, 1040, 960, 1020, 980])
    b = folder(tmp_path / "b", [1500, 1540, 1460, 1520, 1480])
    page = visit(gated(tmp_path / "traces.html", 1, a, b, *gates))
    expect(page.locator("#verdict .gate.failed")).to_contain_text("Time gate failed")
    expect(page.locator("#memory .gate.inconclusive")).to_contain_text("Memory gate inconclusive")
    expect(page.locator("#memory .tiles dd")).to_have_text("unknown → unknown")


def test_a_page_has_no_memory_section_unless_it_was_asked_for(opened, model, tmp_path):
    saved = tmp_path / "m.opm"
    text("run", model, *QUICK, "-o", saved)
    for command in (("show", saved), ("compare", saved, saved)):
        assert "memory" not in sections(opened(*command))


def test_a_comparison_counts_the_tensors_that_it_has_no_room_for(opened, tmp_path):
    def fan(path, columns):
        names = [f"t{i}" for i in range(210)]
        nodes = [node("Mul", f"x c{name}", name) for name in names]
        constants = {f"c{name}": weights(1, columns) + i for i, name in enumerate(names)}
        nodes.append(node("Sum", " ".join(names), "y"))
        return save(path, nodes, {"x": [4, 1]}, "y", constants)

    a, b = fan(tmp_path / "a.onnx", 8), fan(tmp_path / "b.onnx", 16)
    page = opened("compare", a, b, *BY, "--seconds", 0.1)
    more = len(page.result["memory"]["tensors"]) - 200
    expect(page.locator("#memory footer")).to_contain_text(f"{more} smaller changes not listed")
    side = data_of(page.path)["comparisons"][0]["comparison"]["memory"]["a"]
    assert (len(side["live_at_peak"]), side["over_run"]) == (200, [])
