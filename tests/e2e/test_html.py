"""`--html`: what the page of a profile or a comparison says, and what its file holds."""

import json
import os
import re
import shlex
import sys

import numpy as np
import pages
import pytest
from command import FIXTURES, QUICK, error, text
from models import node, save, weights
from pages import PHONE, cut_off, data_of, edited, listed, sections, selected, written
from playwright.sync_api import expect
from test_compare_files import FLOAT, INT8, folder, session
from tflite_models import Model

ORT = FIXTURES / "onnxruntime"
LAYERS = [
    ("/net/stem/Conv", "Conv", 300),
    ("/net/stem/Relu", "Relu", 100),
    ("/net/head/MatMul", "MatMul", 400),
    ("/net/head/Softmax", "Softmax", 200),
]
HOSTILE = [
    "</script><script>window.ran=1</script>",
    "<img src=x onerror=window.ran=1>",
    "<!--<script>",
    "'\"><svg onload=window.ran=1>&amp;",
]

browser, visit, opened = pages.browser, pages.visit, pages.opened


@pytest.fixture
def layers(tmp_path):
    return session(tmp_path / "layers.json", LAYERS)


def test_its_figures_are_the_terminals(opened):
    path = FLOAT
    page, printed = opened("show", path), text("show", path)
    median = re.search(r"median (\S+ \S+)", printed)[1]
    expect(page.locator(".tiles > div").first).to_contain_text(median)
    rows = re.findall(r"^ *(\S+ .?s) +(\S+%)", printed, re.M)[:5]
    assert len(rows) == 5
    for row, (time, share) in zip(page.locator("#operators tbody tr").all(), rows, strict=False):
        expect(row).to_contain_text(time + share)
    expect(page.locator("#operators footer")).to_contain_text(f"of {len(page.result['operators'])}")


def test_the_table_sorts_and_searches(opened, layers):
    page = opened("show", layers)
    by_time = [name for name, _, _ in sorted(LAYERS, key=lambda layer: -layer[2])]
    expect(listed(page)).to_have_text(by_time)
    page.get_by_role("button", name="Operator", exact=True).click()
    expect(listed(page)).to_have_text(sorted(by_time))
    page.get_by_role("button", name="Time", exact=True).dblclick()
    expect(listed(page)).to_have_text(by_time[::-1])
    page.get_by_role("searchbox").fill("STEM activation")
    expect(listed(page)).to_have_text(["/net/stem/Relu"])
    page.get_by_role("searchbox").fill("(")
    expect(page.locator("#operators footer")).to_contain_text("Nothing matches")


def test_the_icicle_and_the_timeline_are_to_scale_and_select(opened, layers):
    page = opened("show", layers)
    icicle = page.locator(".icicle")

    def part(name):
        return icicle.get_by_label(name).bounding_box()["width"] / icicle.bounding_box()["width"]

    assert part("/net/stem/Conv") == pytest.approx(0.3, abs=0.01)
    icicle.get_by_label("/net/stem ·").click()
    expect(icicle.get_by_label("/net/head/MatMul")).to_have_count(0)
    assert part("/net/stem/Conv") == pytest.approx(0.75, abs=0.01)
    icicle.get_by_label("/net/stem/Relu").click()
    expect(selected(page)).to_have_text("/net/stem/Relu")
    expect(page.locator("#operators .selected")).to_contain_text("/net/stem/Relu")

    canvas = page.locator("#timeline canvas")
    width = canvas.bounding_box()["width"]
    for at, name in ((0.85, "Softmax"), (0.28, "Conv"), (0.32, "Relu"), (0.45, "MatMul")):
        canvas.click(position={"x": at * width, "y": 10})
        expect(selected(page)).to_contain_text(name)
    for _ in range(3):
        page.get_by_label("Zoom in").click()
    canvas.click(position={"x": 5, "y": 10})
    expect(page.locator("#timeline .current")).to_contain_text("MatMul · 400 µs · at 400 µs")
    expect(page.locator("#timeline h2")).to_have_text("One run")


def test_the_keyboard_reaches_every_operator(opened, layers):
    page = opened("show", layers)

    def tab_to(selector, *keys):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                break
        for key in keys:
            page.keyboard.press(key)

    tab_to("#operators .name", "ArrowDown", "ArrowDown", "Enter")
    expect(selected(page)).to_have_text("/net/head/Softmax")
    tab_to(".icicle button", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown", "Enter")
    expect(selected(page)).to_have_text("/net/stem/Conv")
    tab_to("canvas", "End", "ArrowLeft")
    expect(selected(page)).to_have_text("/net/head/MatMul")


def test_a_measurement_has_a_roofline_shapes_and_source_nodes(opened, tmp_path):
    nodes = [
        node("MatMul", "x w", "product", "/big/MatMul"),
        node("Sin", "product", "wave"),
        node("MatMul", "wave v", "y", "/small/MatMul"),
    ]
    constants = {"w": weights(512, 512), "v": weights(512, 4)}
    model = save(tmp_path / "m.onnx", nodes, {"x": [128, 512]}, "y", constants)
    page = opened("run", model, *QUICK)
    assert {"latency", "operators", "icicle", "roofline", "timeline"} <= sections(page)
    expect(page.locator("#roofline svg")).to_contain_text("float32")

    page.locator("#operators").get_by_text("/small/MatMul").click()
    page.locator("#roofline svg").scroll_into_view_if_needed()
    dots = page.locator("#roofline [aria-label=dot]").first.locator("circle").all()
    most_intense = max((dot.bounding_box() for dot in dots), key=lambda box: box["x"])
    page.mouse.click(
        *(most_intense[a] + most_intense[b] / 2 for a, b in (("x", "width"), ("y", "height")))
    )
    expect(selected(page)).to_have_text("/big/MatMul")
    panel = page.locator("#selection")
    for words in ("128x512", "512x512", "67.1 MFLOP", "calls"):
        expect(panel).to_contain_text(words)
    expect(panel.locator(".nodes li")).to_have_text(["MatMul /big/MatMul"])


def test_findings_and_warnings_are_given_whole(opened):
    page = opened("show", ORT / "async_webgpu_magika_1.32.json.gz")
    findings, warnings = page.result["findings"], page.result["warnings"]
    assert findings
    assert warnings
    expect(page.locator("#warnings li")).to_contain_text([one["message"] for one in warnings])
    for key in ("message", "next_step"):
        expect(page.locator(".findings > li")).to_contain_text([one[key] for one in findings])


def test_a_finding_leads_to_its_operators(opened, tmp_path):
    tiny = [(f"add{i}", "Add", 2) for i in range(200)]
    page = opened("show", session(tmp_path / "tiny.json", [("conv", "Conv", 300), *tiny]))
    expect(selected(page)).to_have_text("conv")
    page.locator(".chips button").first.click()
    expect(selected(page)).to_have_text("add0")
    page.get_by_role("button", name="and 197 more").click()
    page.locator(".chips").get_by_text("add199").click()
    expect(selected(page)).to_have_text("add199")


def test_a_findings_command_is_copied_without_the_senders_folders(opened, tmp_path):
    model = tmp_path / "it's.onnx"
    save(model, [node("MatMul", "x w", "y")], {"x": [256, 512]}, "y", {"w": weights(512, 512)})
    threads = 2 * os.cpu_count() + 1
    np.save(tmp_path / "x.npy", weights(256, 512))
    page = opened(
        "run",
        model,
        "--input",
        f"x={tmp_path}/x.npy",
        *QUICK,
        "--threads",
        threads,
        permissions=["clipboard-read", "clipboard-write"],
    )
    commands = [one["command"] for one in page.result["findings"] if one["command"]]
    # The order of the findings depends on the measurement, and not every command takes the input.
    at = next(at for at, command in enumerate(commands) if "x.npy" in command)
    page.get_by_role("button", name="Copy").nth(at).click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    copied = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert {"it's.onnx", "x=x.npy"} <= set(copied)
    assert copied == [word.replace(f"{tmp_path}/", "") for word in shlex.split(commands[at])]
    expect(page.locator("#findings")).to_contain_text("in a folder that has the files")


def test_a_time_above_the_profiled_one_is_explained(visit, model, tmp_path):
    def slow_down(data):
        first, second = data["profiles"][0]["summary"]["operators"]
        first["raw_ns"], second["raw_ns"] = first["self_ns"] // 2, 2 * second["self_ns"] + 1000

    measured = written(tmp_path / "run.html", "run", model, *QUICK, "--dim", "batch=512")
    page = visit(edited(measured, tmp_path / "slow.html", slow_down))
    expect(page.locator("#selection")).to_contain_text("more than was profiled")
    listed(page).get_by_text(page.result["operators"][1]["label"], exact=True).click()
    expect(page.locator("#selection")).to_contain_text("The time is corrected")


def test_a_failed_run_is_identified(opened, tmp_path):
    path = ORT / "failed_midway_1.26.json"
    page = opened("show", path)
    expect(page.locator("#headline")).to_contain_text("run 2 failed")
    expect(page.locator("#timeline")).to_contain_text("run 3 of 3")
    expect(page.locator("#timeline h2")).to_have_text("One run")

    expect(opened("show", path, "--warmup", 0).locator("#latency")).to_contain_text("A cross is")

    events = json.loads(path.read_text())
    ends = [at for at, event in enumerate(events) if event["name"] == "model_run"]
    (tmp_path / "two.json").write_text(json.dumps(events[: ends[1] + 1]))
    page = opened("show", tmp_path / "two.json", "--warmup", 1)
    expect(page.locator("#headline")).to_contain_text("run 2 failed")
    expect(page.locator("#timeline h2")).to_have_text("One run, which failed")


def test_tensorrts_backend_is_named(opened):
    page = opened("show", FIXTURES / "tensorrt" / "new.profile.json")
    expect(page.locator("#about")).to_contain_text("TensorRT 100%")


def test_a_comparison_lists_or_counts_every_source_node_of_an_operator(opened, visit, tmp_path):
    def fuse_more(data):
        data["profiles"][1]["summary"]["operators"][0]["more_nodes"] = 6

    nodes = [node("MatMul", "x w", "product"), node("Add", "product b", "sum")]
    constants = {"w": weights(64, 64), "b": weights(64)}
    model = save(
        tmp_path / "m.onnx", [*nodes, node("Relu", "sum", "y")], {"x": [8, 64]}, "y", constants
    )
    saved = tmp_path / "m.opm"
    text("run", model, *QUICK, "-o", saved)
    page = opened("compare", saved, saved)
    page.get_by_role("searchbox").fill("relu 8x64")
    listed(page, "#groups").click()
    sources = page.locator("#selection h3:text('Source nodes of B') + .nodes li")
    assert sorted(sources.all_inner_texts()) == ["Add SUM", "MatMul PRODUCT", "Relu Y"]
    page = visit(edited(page, tmp_path / "more.html", fuse_more))
    expect(page.locator("#selection .nodes li").last).to_have_text("and 6 more")


def test_a_comparison_is_a_waterfall_with_intervals(opened, tmp_path):
    a = folder(tmp_path / "a", [1000, 1040, 960, 1020, 980])
    b = folder(tmp_path / "b", [1500, 1540, 1460, 1520, 1480])
    page = opened("compare", a, b)
    conv = page.result["groups"][0]
    # Student's t for 8 degrees of freedom, times a standard error of 20 µs.
    assert (conv["low_ns"], conv["high_ns"]) == pytest.approx((453_880, 546_120), abs=10)
    expect(page.locator("h1")).to_contain_text("slower: B takes")
    row = page.locator(".waterfall button").first
    expect(row).to_contain_text("+500 µs*")
    step, interval = (row.locator(kind).bounding_box() for kind in (".step", ".interval"))
    assert (interval["x"] - step["x"]) / step["width"] == pytest.approx(454 / 500, abs=0.01)
    assert interval["width"] / step["width"] == pytest.approx(92 / 500, abs=0.01)
    expect(page.locator("#selection circle")).to_have_count(10)
    page.locator(".waterfall button").last.click()
    expect(selected(page)).to_have_text("relu")
    page.get_by_role("button", name=re.compile("^B: ")).click()
    expect(listed(page)).to_have_text(["conv", "relu"])
    expect(page.locator("#operators tbody tr").first).to_contain_text("1.50 ms")


def test_two_lone_files_get_no_interval_and_their_steps_reach_the_whole(opened):
    page = opened("compare", FLOAT, INT8)
    expect(page.locator("h1")).to_contain_text("may be noise")
    assert cut_off(page) == []
    expect(page.locator(".interval, #verdict svg")).to_have_count(0)
    *_, last, whole = (step.bounding_box() for step in page.locator(".waterfall .step").all())
    change = page.result["unattributed"]["delta_ns"], page.result["whole"]["delta_ns"]
    ends = [box["x"] + box["width"] * (d > 0) for box, d in zip((last, whole), change, strict=True)]
    assert ends[0] == pytest.approx(ends[1], abs=1.5)


def test_names_stay_text(opened, tmp_path):
    hostile = [(name, name, 100 * (9 - i)) for i, name in enumerate(HOSTILE)]
    path = session(tmp_path / "<b>.json", [*hostile, ("a\u202eb\x1b", "Add", 100)])
    for command, table in ((("show", path), "#operators"), (("compare", path, path), "#groups")):
        page = opened(*command)
        assert sorted(listed(page, table).all_inner_texts()) == sorted([*HOSTILE, r"a\u202eb\x1b"])
        for name in HOSTILE:
            listed(page, table).get_by_text(name, exact=True).click()
            expect(selected(page)).to_have_text(name)
        for cell in page.locator(".icicle .leaf").all():
            # Scrolling hides the tip, a frame later.
            cell.scroll_into_view_if_needed()
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            cell.hover()
            assert page.locator(".tip").evaluate("tip => !tip.hidden && !tip.firstElementChild")
        assert "<b>.json" in page.title()
        assert page.evaluate("[window.ran, document.scripts.length]") == [None, 2]
        expect(page.locator("img, [onload]")).to_have_count(0)


def test_the_page_may_load_nothing_and_carries_its_licences(opened, layers, tmp_path):
    page = opened("show", layers)
    (tmp_path / "beside.css").write_text("")
    refused = page.evaluate("""() => new Promise((done) => {
        addEventListener("securitypolicyviolation", (event) => done(event.violatedDirective));
        const link = Object.assign(document.createElement("link"), {rel: "stylesheet"});
        link.onload = () => done("loaded");
        link.href = "beside.css";
        document.head.append(link);
    })""")
    assert refused.startswith("style-src")
    assert any("Content Security Policy" in line for line in page.noise)
    page.close()
    page.noise.clear()
    notices = page.path.read_text().rsplit("<!--", 1)[1]
    for words in ("preact", "@observablehq/plot", "d3-zoom", "Permission is hereby granted"):
        assert words in notices


def test_it_follows_the_theme_and_can_be_told(opened, layers):
    def is_dark(page):
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    page = opened("show", layers, color_scheme="dark")
    assert is_dark(page)
    page.emulate_media(color_scheme="light")
    assert not is_dark(page)
    page.get_by_role("button", name="Light / dark").click()
    assert is_dark(page)


@pytest.mark.parametrize("command", [("show", INT8), ("compare", FLOAT, INT8)], ids=lambda c: c[0])
def test_it_fits_a_phone(opened, command):
    page = opened(*command, **PHONE)
    assert cut_off(page) == []
    expect(page.locator("#selection")).to_be_hidden()
    page.locator("tbody .name").nth(1).tap()
    expect(selected(page)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.keyboard.press("Escape")
    expect(page.locator("#selection")).to_be_hidden()


@pytest.mark.parametrize(
    ("path", "charts"),
    [
        ("openvino/average_csv", set()),
        ("tflite/bench_conv_f32_xnnpack.pb", set()),
        ("kineto/cuda.json", {"timeline"}),
        ("xspace/jax_pool.xplane.pb", {"latency", "timeline"}),
        ("onnxruntime/parallel_mode_1.26.json", {"latency", "roofline", "timeline"}),
    ],
)
def test_a_source_gets_only_the_charts_that_it_supports(opened, path, charts):
    page = opened("show", FIXTURES / path)
    assert sections(page) & {"latency", "roofline", "timeline"} == charts
    if "timeline" not in charts:
        expect(page.locator("#about")).to_contain_text("A timeline needs")
        expect(page.locator("#selection")).to_contain_text("only averages")
    if "roofline" in charts:
        expect(page.locator("#roofline")).to_contain_text("The roof is unknown")


def test_an_xnnpack_report_is_synthetic_and_searched_by_all_that_its_panel_shows(opened):
    page = opened("run", FIXTURES / "tflite_models" / "conv_f32.tflite", *QUICK)
    expect(page.locator("#timeline h2")).to_have_text("One run (synthetic)")
    operators = data_of(page.path)["profiles"][0]["summary"]["operators"]
    conv = next(op for op in operators if op["nodes"] and op["nodes"][0]["type"] == "CONV_2D")
    (use,) = conv["shapes"]
    for words in ("CONV_2D", use["inputs"][0], use["outputs"][0]):
        page.get_by_role("searchbox").fill(words)
        expect(listed(page).get_by_text(conv["short_label"], exact=True)).to_be_visible()


def test_a_search_tells_operators_apart_by_source_type_and_by_either_shape(opened, tmp_path):
    model = Model()
    model.conv(model.input("x", [1, 16, 16, 3]), "first", 5)
    model.conv("first", "second", 7)
    page = opened("run", model.outputs("second").save(tmp_path / "m.tflite"), *QUICK)
    for words, found in (
        ("CONV_2D", ["first", "second"]),
        ("CONV_2D 1x16x16x3", ["first"]),
        ("CONV_2D 1x16x16x7", ["second"]),
    ):
        page.get_by_role("searchbox").fill(words)
        expect(listed(page)).to_have_count(len(found))
        assert sorted(listed(page).all_inner_texts()) == found


def test_a_1x1_convolution_that_xnnpack_multiplies_counts_as_convolution(opened, tmp_path):
    model = Model()
    model.conv(model.input("x", [1, 64, 64, 32]), "narrow", 32, side=1)
    page = opened("run", model.outputs("narrow").save(tmp_path / "m.tflite"), *QUICK)
    expect(page.locator("#selection .under")).to_contain_text("Fully Connected")
    expect(page.locator("#selection .under")).to_contain_text("convolution")
    expect(page.locator("#headline .legend")).not_to_contain_text("matmul")


def test_a_folder_of_recordings_has_a_page_for_each_model(opened, model, tmp_path):
    other = save(tmp_path / "other.onnx", [node("Cos", "x", "y")], {"x": [1, 64]}, "y")
    program = """
import sys, numpy, onnxruntime
for model in sys.argv[1:]:
    session = onnxruntime.InferenceSession(model)
    for _ in range(50):
        session.run(None, {"x": numpy.ones((1, 64), "f")})
"""
    recordings = tmp_path / "recordings"
    text("record", "-o", recordings, "--", sys.executable, "-c", program, model, other)
    page = opened("show", recordings)
    page.locator(".chooser").get_by_text("other.onnx").click()
    expect(page.locator("h1")).to_have_text("other.onnx")
    assert {"latency", "recording", "processes"} <= sections(page)
    page = opened("compare", recordings, recordings)
    expect(page.locator(".tabs button")).to_have_count(6)


@pytest.mark.sanitized
def test_more_operators_than_fit_are_counted(tmp_path):
    many = [(f"/{'layer' * 50}{i // 50}/{i}", "Add", 1 + i % 9) for i in range(20_000)]
    page = tmp_path / "many.html"
    text("show", session(tmp_path / "many.json", many, runs=2), "--html", page)
    assert page.stat().st_size < 3e6
    (profile,) = data_of(page)["profiles"]
    shown = profile["summary"]["operators"]
    assert 100 < len(shown) == 20_000 - profile["others"]["operators"]
    assert sum(op["self_ns"] for op in shown) + profile["others"]["self"] == profile["whole"]
    assert sum(bar[5] for bar in profile["timeline"]["bars"]) == 20_000


@pytest.mark.sanitized
def test_it_overwrites_no_input_and_is_not_left_by_a_failure(layers, tmp_path):
    assert "must end in .html" in error("show", "--html", layers, FLOAT)
    assert "--html" in error("show", layers, "--html", tmp_path / "absent" / "r.html")
    disguised = layers.rename(tmp_path / "layers.html")
    for command in (("show", disguised), ("show", tmp_path), ("compare", FLOAT, disguised)):
        assert "would overwrite an input" in error(*command, "--html", disguised)
    error("show", disguised, "--warmup", 9, "--html", tmp_path / "r.html")
    assert list(tmp_path.iterdir()) == [disguised]
