"""`--html`: the views of sweeps, decoders, recordings, layers' errors and `optimize`."""

import sys

import pages
import pytest
from command import QUICK, text
from decoders import as_genai
from models import node, save, small, weights
from onnxruntime.quantization import quantize_dynamic
from pages import PHONE, centre, edited, listed, sections, selected, widths, written
from playwright.sync_api import expect
from quantising import BAD, lookup, stack

browser, visit, opened = pages.browser, pages.visit, pages.opened

MB = 1_000_000


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Only SCORES grows with the square of the length."""
    folder = tmp_path_factory.mktemp("sweep")
    nodes = [
        node("MatMul", "x w", "keys"),
        node("Gemm", "keys keys", "scores", transB=1),
        node("ReduceMax", "scores", "y"),
    ]
    inputs = {"x": ["sequence_length", 256]}
    model = save(folder / "m.onnx", nodes, inputs, "y", {"w": weights(256, 256)})
    flags = "--threads", 1, "--dim", "sequence_length=2048,64"
    return written(folder / "sweep.html", "run", model, *QUICK, *flags)


def test_a_sweep_has_a_page_for_each_size_that_a_phone_can_tell_apart(visit, sweep):
    page = visit(sweep, **PHONE)
    choices = page.locator(".chooser .name")
    expect(choices).to_have_text(["sequence_length=2048", "sequence_length=64"])
    box = choices.first.bounding_box()
    assert box["width"] > 200
    assert box["height"] < 30
    choices.last.tap()
    expect(page.locator("#headline")).to_contain_text("x 64x256")


def test_a_sweep_shows_the_time_that_grows(visit, sweep):
    page = visit(sweep)
    growth = page.locator("#growth")
    large, small = (one["latency_ns"]["mean"] for one in page.result)
    short, long = widths(growth.locator(".stack"))
    assert short == pytest.approx(max(2, long * small / large), abs=1)
    expect(growth).to_contain_text("32.0 times the input")
    large, small = (
        sum(op["self_ns"] for op in one["operators"] if op["family"] == "matmul")
        for one in page.result
    )
    factor = growth.locator("tr", has_text="matmul").locator("td").last.inner_text()
    assert float(factor.removesuffix("x")) == pytest.approx(large / small, rel=0.01)
    growth.get_by_role("button", name="Layer", exact=True).click()
    expect(listed(page, "#growth").first).to_have_text("SCORES")
    listed(page, "#growth").get_by_text("KEYS").click()
    growth.get_by_role("button", name="sequence_length=64").click()
    expect(selected(page)).to_have_text("KEYS")
    expect(page.locator("#selection")).to_contain_text("64x256")


def test_prefill_and_decode_are_drawn_against_context(opened, tmp_path):
    flags = "--context", "8,32", "--new-tokens", 2
    page = opened("run", as_genai(tmp_path / "decoder"), *QUICK, *flags)
    steps = [f"{name} at {context}" for context in (8, 32) for name in ("prefill", "decode")]
    expect(page.locator(".chooser .name")).to_have_text(steps)
    charts = page.locator("#contexts .pair > div")
    for chart, name in zip(charts.all(), ("prefill", "decode"), strict=True):
        own = [one for one in page.result["generation"]["phases"] if one["name"] == name]
        rows = [row.locator("td").all_inner_texts() for row in chart.locator("tbody tr").all()]
        assert [row[0] for row in rows] == ["8", "32"]
        rates = [one["tokens_per_second"] for one in own]
        assert [float(row[2]) for row in rows] == pytest.approx(rates, rel=0.01)
        expect(chart.locator("svg[width]")).to_contain_text("Context, in tokens")
    charts.last.get_by_role("button", name="32").click()
    expect(page.locator("h1")).to_contain_text("decode at 32")
    expect(page.locator("#headline")).to_contain_text("2 tokens after 32")
    expect(page.locator("#growth h2")).to_have_text("What grows in decode")


def test_a_recording_shows_latency_by_size_and_memory_over_time(opened, model, tmp_path):
    program = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
for rows in [1, 64, 8192] * 20:
    session.run(None, {"x": numpy.ones((rows, 64), "f")})
"""
    text("record", "-o", tmp_path / "recordings", "--", sys.executable, "-c", program, model)
    page = opened("show", tmp_path / "recordings")
    page.get_by_text("The figures of each size").click()
    rows = page.locator("#sizes tbody tr")
    expect(rows).to_contain_text(["1x6420", "64x6420", "8192x6420"])
    (x1, y1), _, (x2, y2) = map(centre, page.locator("#sizes [aria-label=dot] circle").all())
    assert x1 < x2
    assert y1 != y2

    process = page.result["recording"]["process"]
    most = max(point["resident_bytes"] for point in process["memory"])
    legend = page.locator("#resident .legend").inner_text().split()
    assert legend[:2] == ["process", str(process["pid"])]
    assert float(legend[-2]) * MB == pytest.approx(most, rel=0.01)
    expect(page.locator("#resident [aria-label=line] > path")).to_have_count(1)


def test_a_recording_without_operators_offers_a_command_without_folders(opened, model, tmp_path):
    program = """
import sys, numpy, onnxruntime
onnxruntime.InferenceSession(sys.argv[1]).run(None, {"x": numpy.ones((1, 64), "f")})
"""
    folder = tmp_path / "recordings"
    text("record", "-o", folder, "--budget", 0, "--", sys.executable, "-c", program, model)
    command = opened("show", folder).locator("#operators code")
    assert command.inner_text().split()[:3] == ["opmeter", "run", "small.onnx"]


def test_each_layers_error_is_drawn_against_its_time(opened, tmp_path):
    a, b = stack(tmp_path / "a.onnx"), tmp_path / "b.onnx"
    quantize_dynamic(a, b, reduce_range=True)
    page = opened("compare", a, b, "--layers", "--seconds", 0.1, "--dim", "rows=2")
    expect(listed(page, "#layers").first).to_have_text(BAD)
    listed(page, "#layers").get_by_text("P0").click()
    expect(selected(page)).to_have_text("P0")
    page.locator("#layers svg").scroll_into_view_if_needed()
    dots = page.locator("#layers [aria-label=dot]").first.locator("circle").all()
    assert len(dots) == len(page.result["layer_errors"])
    page.mouse.click(*min(map(centre, dots), key=lambda point: point[1]))
    expect(selected(page)).to_have_text(BAD)


def test_an_optimisation_draws_its_steps_above_its_comparison(opened, visit, tmp_path):
    flags = "-o", tmp_path / "<i>fast.onnx", "--seconds", 1, "--threads", 1, "--opt-level", "all"
    page = opened("optimize", lookup(tmp_path / "m.onnx"), *flags, **PHONE)
    expect(page.locator("#steps h2")).to_contain_text("<i>fast.onnx, which is")
    kept = page.locator("#steps .kept")
    expect(kept).to_contain_text("one-hot products")
    bar, unchanged = (kept.locator(part).bounding_box() for part in (".step", ".zero"))
    assert bar["width"] > 50
    assert bar["x"] + bar["width"] == pytest.approx(unchanged["x"], abs=1)
    expect(page.locator("#verdict h1")).to_contain_text("faster")
    assert {"steps", "verdict", "waterfall"} <= sections(page)
    expect(page.locator("#selection")).to_contain_text("only the main node of each operator")

    def widen(data):
        data["optimisation"]["steps"][0]["ratios"][0].update(low=1e-9, high=1)

    page = visit(edited(page, tmp_path / "wide.html", widen))
    whisker = page.locator("#steps .interval").first
    expect(whisker).to_have_css("border-left-width", "0px")
    expect(whisker).to_have_css("border-right-width", "1px")
    page = opened("optimize", small(tmp_path / "small.onnx"), *flags)
    expect(page.locator("#steps h2")).to_contain_text("wrote nothing")
