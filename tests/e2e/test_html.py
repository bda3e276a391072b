"""`--html`, in Chromium. Every page that a test opens must be silent and ask for nothing."""

import json
import os
import re
import sys

import pytest
from command import FIXTURES, QUICK, error, report, text
from models import node, save, small, weights
from onnxruntime.quantization import quantize_dynamic
from playwright.sync_api import expect, sync_playwright
from quantising import BAD, lookup, stack
from test_compare_files import FLOAT, INT8, folder, session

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
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
NOTHING_MADE_UP = re.compile(r"\b(NaN|undefined|null|Infinity)\b")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path="/usr/bin/chromium")
        yield browser
        browser.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Runs a command with --html, and gives its page. `page.result` is the command's JSON."""
    pages, noise = [], []

    def open_page(*arguments, **options):
        path = tmp_path / f"report{len(pages)}.html"
        result = report(*arguments, "--html", path)
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 900}} | options)
        pages.append(page)
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda problem: noise.append(str(problem)))
        page.on("request", lambda asked: asked.url == path.as_uri() or noise.append(asked.url))
        page.goto(path.as_uri())
        page.result, page.path, page.noise = result, path, noise
        assert not NOTHING_MADE_UP.search(page.locator("#page").inner_text())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert noise == []


@pytest.fixture
def layers(tmp_path):
    return session(tmp_path / "layers.json", LAYERS)


def selected(page):
    return page.locator("#selection h2")


def listed(page, table="#operators"):
    return page.locator(f"{table} tbody .tail")


def sections(page):
    return set(page.locator("main > section").evaluate_all("all => all.map((one) => one.id)"))


def data_of(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text())[1])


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


def test_a_findings_command_is_copied(opened, tmp_path):
    model = tmp_path / "it's.onnx"
    save(model, [node("MatMul", "x w", "y")], {"x": [256, 512]}, "y", {"w": weights(512, 512)})
    threads = 2 * os.cpu_count() + 1
    page = opened(
        "run",
        model,
        *QUICK,
        "--threads",
        threads,
        permissions=["clipboard-read", "clipboard-write"],
    )
    commands = [one["command"] for one in page.result["findings"] if one["command"]]
    assert commands
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == commands[0]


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


def test_an_optimisation_lists_its_steps_above_its_comparison(opened, tmp_path):
    flags = "-o", tmp_path / "<i>fast.onnx", "--seconds", 1, "--threads", 1, "--opt-level", "all"
    page = opened("optimize", lookup(tmp_path / "m.onnx"), *flags)
    expect(page.locator("#steps h2")).to_contain_text("<i>fast.onnx, which is")
    expect(page.locator("#steps .kept")).to_contain_text("one-hot products")
    expect(page.locator("#verdict h1")).to_contain_text("faster")
    assert {"steps", "verdict", "waterfall"} <= sections(page)
    page = opened("optimize", small(tmp_path / "small.onnx"), *flags)
    expect(page.locator("#steps h2")).to_contain_text("wrote nothing")


def test_layers_are_listed_by_what_they_lose(opened, tmp_path):
    a, b = stack(tmp_path / "a.onnx"), tmp_path / "b.onnx"
    quantize_dynamic(a, b, reduce_range=True)
    page = opened("compare", a, b, "--layers", "--seconds", 0.1, "--dim", "rows=2")
    expect(listed(page, "#layers").first).to_have_text(BAD)


def test_two_lone_files_get_no_interval_and_their_steps_reach_the_whole(opened):
    page = opened("compare", FLOAT, INT8)
    expect(page.locator("h1")).to_contain_text("may be noise")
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
    expect(page.locator("#selection")).to_be_hidden()
    page.locator("tbody .name").nth(1).tap()
    expect(selected(page)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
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


def test_xnnpacks_timeline_is_called_synthetic(opened):
    page = opened("run", FIXTURES / "tflite_models" / "conv_f32.tflite", *QUICK)
    expect(page.locator("#timeline h2")).to_have_text("One run (synthetic)")


def test_a_sweep_has_a_page_for_each_size(opened, model):
    page = opened("run", model, *QUICK, "--dim", "batch=2,48")
    choices = page.locator(".chooser .name")
    expect(choices).to_contain_text(["x 2x64", "x 48x64"])
    choices.last.click()
    expect(page.locator("#headline")).to_contain_text("x 48x64")
    expect(page.locator("#selection")).to_contain_text("48x64")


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
    assert "ends in .html" in error("show", "--html", layers, FLOAT)
    assert "--html" in error("show", layers, "--html", tmp_path / "absent" / "r.html")
    disguised = layers.rename(tmp_path / "layers.html")
    for command in (("show", disguised), ("show", tmp_path), ("compare", FLOAT, disguised)):
        assert "would overwrite an input" in error(*command, "--html", disguised)
    error("show", disguised, "--warmup", 9, "--html", tmp_path / "r.html")
    assert list(tmp_path.iterdir()) == [disguised]
