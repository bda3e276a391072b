import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
from collections import Counter

import export_readers as read
import pytest
from command import CACHE, FIXTURES, QUICK, call, command_line, error, report, self_time, text
from models import node, profile_of, real, real_inputs, save

ORT = FIXTURES / "onnxruntime"
PLAIN = ORT / "plain_cls_1.30.json.gz"
CUDA = FIXTURES / "kineto" / "cuda.json"
RECORDING = FIXTURES / "opr" / "v1.opr.gz"
FACES = CACHE / "models" / "face_detection_short_range.tflite"
FORMATS = ["perfetto", "chrome", "pprof", "folded", "csv", "model-explorer"]
WITH_CALLS = [
    "chrome/two_threads.json",
    "executorch/portable.etdp",
    "executorch/xnnpack.etdp",
    "kineto/cpu.json.gz",
    "kineto/cuda.json",
    "kineto/cuda_2021.json",
    "kineto/rocm.json",
    "onnxruntime/async_webgpu_magika_1.32.json.gz",
    "onnxruntime/concurrent_2threads_magika_1.26.json.gz",
    "onnxruntime/controlflow_loop_if_unnamed_1.26.json.gz",
    "onnxruntime/failed_midway_1.26.json",
    "onnxruntime/names_unescaped_1.26.json",
    "onnxruntime/parallel_mode_1.26.json",
    "opm/v1.opm",
    "tensorflow/conv.step[0-4].runmetadata.pb",
    "tensorflow/conv.step4.timeline.json.gz",
    "tensorflow/synthetic_gpu.runmetadata.pb",
    "xspace/conv.xplane.pb",
    "xspace/jax_pool.xplane.pb",
]
AVERAGES = [
    "openvino/average_csv",
    "tensorflow/conv.statsummarizer.full.txt",
    "tensorrt/new.*.json",
    "tflite/bench_conv_f32_xnnpack.pb",
    "tflite/bench_while_f32.stdout.txt",
]


@pytest.fixture
def export(tmp_path):
    """Gives the file. What was said on stderr is kept in `said`."""

    def export(to, *arguments):
        path = tmp_path / f"exported.{to}"
        done = call("export", *arguments, "--to", to, "-o", path)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
        export.said = done.stderr
        return path

    return export


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measured")
    for model in (real("magika"), FACES):
        text("run", model, *QUICK, "--threads", 1, "-o", folder / f"{model.stem}.opm")
    return {model: folder / f"{model.stem}.opm" for model in (real("magika"), FACES)}


def shown(*arguments):
    results = report("show", *arguments)
    return results if isinstance(results, list) else [results]


def whole(result):
    return self_time(result) + (result["unattributed_ns"] or 0)


def on_device(result):
    return sum(op["device_ns"] or 0 for op in result["operators"])


def by_name(pairs):
    sums = Counter()
    for name, time in pairs:
        sums[name] += time
    return +sums


def trace_of(path, *events):
    """Each is a name, a start and a duration, on one thread."""
    alike = {"ph": "X", "cat": "op", "pid": 1, "tid": 1}
    rows = [alike | {"name": name, "ts": ts, "dur": dur} for name, ts, dur in events]
    path.write_text(json.dumps(rows))
    return path


def check_totals(export, *arguments, results=None):
    results = [one for one in results or shown(*arguments) if one["operators"]]
    operators = [op for result in results for op in result["operators"]]
    host, device = sum(map(whole, results)), sum(map(on_device, results))

    rows = read.table(export("csv", *arguments))
    assert sum(int(row["self_ns"]) for row in rows) == host
    rows = [row for row in rows if row["name"] != "(unattributed)"]
    for row, op in zip(rows, operators, strict=True):
        for key in ("name", "type", "family", "backend", "scope", "link"):
            assert row[key].removeprefix("'") == (op[key] or "")
        for key in ("calls", "self_ns", "total_ns", "raw_ns", "device_ns", "flops"):
            assert (float(row[key]) if row[key] else None) == op.get(key)
        assert json.loads(row["source_nodes"]) == op["source_nodes"]

    stacks = read.folded(export("folded", *arguments))
    assert sum(time for stack, time in stacks.items() if "(device)" not in stack) == host
    assert sum(time for stack, time in stacks.items() if "(device)" in stack) == device

    path = export("pprof", *arguments)
    top = read.pprof_top(path)
    assert sum(flat for flat, _ in top.values()) == host
    names = [op["source_nodes"][0] if op["link"] == "linked" else op["name"] for op in operators]
    for name, time in by_name(zip(names, (op["self_ns"] for op in operators), strict=True)).items():
        assert {*name} & {*"\r\n"} or top[name][0] == time
    if device:
        assert sum(flat for flat, _ in read.pprof_top(path, "device").values()) == device


def timeline(export, *arguments):
    """The slices, which are the same in both formats."""
    slices = read.perfetto(export("perfetto", *arguments))
    for one in slices:
        one.track = "Runs" if one.track.startswith("Runs") else one.track
    assert read.chrome(export("chrome", *arguments)) == slices
    assert min(one.start for one in slices) == 0
    return slices


def check_timeline(export, *arguments):
    results = shown(*arguments)
    everything = timeline(export, *arguments)
    profiles = dict.fromkeys(one.profile for one in everything)
    for profile, result in zip(profiles, results, strict=True):
        slices = [one for one in everything if one.profile == profile]
        runs = [one.duration for one in slices if one.track == "Runs"]
        count = result["profiler"]["runs"] if result["profiler"] else result["runs"]["used"]
        if runs and not result["profiler"]:
            assert len(runs) == count
            assert sum(runs) / count == pytest.approx(result["latency_ns"]["mean"], abs=1)
        calls = [one for one in slices if one.track != "Runs" and "(device)" not in one.track]
        times = by_name((one.name, one.duration - one.inside) for one in calls)
        key = "raw_ns" if result["profiler"] else "self_ns"
        expected = by_name((op["name"], op[key]) for op in result["operators"])
        # Each operator's mean is rounded to a nanosecond.
        namesakes = Counter(op["name"] for op in result["operators"])
        for name in {*times, *expected}:
            assert times[name] / count == pytest.approx(expected[name], abs=namesakes[name] / 2)
        kernels = sum(one.duration for one in slices if "(device)" in one.track)
        assert kernels / count == pytest.approx(on_device(result), abs=len(result["operators"]))
    again = report("show", export("chrome", *arguments))
    assert again["source"]["format"] == "chrome"
    assert self_time(again) == sum(s.duration - s.inside for s in everything if s.track != "Runs")
    return everything


@pytest.mark.parametrize("pattern", WITH_CALLS)
def test_every_format_with_calls(pattern, export):
    files = sorted(FIXTURES.glob(pattern))
    check_totals(export, *files)
    check_timeline(export, *files)


@pytest.mark.parametrize("pattern", AVERAGES)
def test_averages_have_totals_and_no_timeline(pattern, export, tmp_path):
    files = sorted(FIXTURES.glob(pattern))
    check_totals(export, *files)
    for to in ("perfetto", "chrome"):
        said = error("export", *files, "--to", to, "-o", tmp_path / "none")
        assert "only averages" in said
        assert "--to pprof" in said
    said = error("export", *files, "--to", "csv", "--run-range", "0:1", "-o", tmp_path / "none")
    assert "leave out --run-range" in said
    assert not (tmp_path / "none").exists()


def test_a_users_own_profile_goes_by_the_models_scopes(export, tmp_path):
    model = real("minilm")
    arguments = profile_of(model, real_inputs("minilm"), tmp_path), "--model", model
    check_totals(export, *arguments)
    slices = check_timeline(export, *arguments)
    (result,) = shown(*arguments)
    layer = "/encoder/layer.3"
    inside = [op for op in result["operators"] if f"{op['scope']}/".startswith(f"{layer}/")]
    time = sum(op["self_ns"] for op in inside)
    assert len(inside) > 10
    assert read.pprof_top(export("pprof", *arguments))[layer] == (0, time)
    stacks = read.folded(export("folded", *arguments))
    assert sum(t for stack, t in stacks.items() if stack[:2] == ("encoder", "layer.3")) == time
    assert ("encoder", "layer.3", "attention", "self", "Softmax") in stacks
    (softmax,) = (one for one in slices if one.name == f"{layer}/attention/self/Softmax")
    assert softmax.facts["inputs"] == "1x12x16x16"
    assert softmax.facts["scope"] == f"{layer}/attention/self"
    only = read.pprof(export("pprof", *arguments), "-top", "-tagfocus=type=^Softmax$")
    assert f"accounting for {self_time(result, 'Softmax')}ns" in only


@pytest.mark.parametrize("model", [real("magika"), FACES], ids=["onnxruntime", "litert"])
def test_a_measurement(model, measured, export):
    check_totals(export, measured[model])
    assert "corrected for the profiler's cost" in export.said
    slices = check_timeline(export, measured[model])
    assert "with the profiler's cost left in" in export.said
    unknown = [one for one in slices if one.facts.get("start") == "synthetic"]
    assert unknown == [one for one in slices if one.facts.get("backend") == "XNNPACK"]
    assert all("synthetic" in one.track for one in unknown)
    assert bool(unknown) == ("synthetic" in export.said) == (model == FACES)


def test_model_explorer_finds_every_node(measured, export, tmp_path):
    ocr = real("ppocr_cls")
    cases = {model: [saved] for model, saved in measured.items()}
    cases[ocr] = [profile_of(ocr, real_inputs("ppocr_cls"), tmp_path), "--model", ocr]
    pairs, expected = [], []
    for model, arguments in cases.items():
        pairs += [model, export("model-explorer", *arguments).rename(tmp_path / model.stem)]
        operators = shown(*arguments)[0]["operators"]
        linked = [op for op in operators if op["link"] == "linked"]
        expected.append(by_name((op["source_nodes"][0], op["self_ns"]) for op in linked))
        rest = sum(op["self_ns"] for op in operators) - expected[-1].total()
        assert (f"{rest / 1000:.3f} µs a run" in export.said) == (rest > 0)
    for placed, times in zip(read.overlays(*pairs), expected, strict=True):
        assert len(times) > 20
        assert by_name((key, round(value * 1000)) for key, value in placed.items()) == times


def test_model_explorer_says_what_it_cannot_place(export, tmp_path):
    def refusal(*files):
        return error("export", *files, "--to", "model-explorer", "-o", tmp_path / "none")

    assert "give the profiled model with --model" in refusal(PLAIN)
    assert "opmeter run" in refusal(FIXTURES / "tflite" / "bench_while_f32.pb")
    assert "by numeric ids" in refusal(FIXTURES / "tensorflow" / "conv.step0.runmetadata.pb")
    assert "--to pprof" in refusal(CUDA)
    nodes = [node("Sin", "x", "a", "results"), node("Cos", "a", "b", ""), node("Tan", "b", "y")]
    model = save(tmp_path / "model.onnx", nodes, {"x": [4]}, "y")
    profile = profile_of(model, {"x": [0.0] * 4}, tmp_path)
    overlay = read.strict_json(export("model-explorer", profile, "--model", model))
    assert overlay["results"].keys() == {"b", "Y"}
    assert "named results" in export.said
    assert "1 nodes are identified by their first output" in export.said
    assert "--profile" in refusal(profile, profile, "--model", model)


@pytest.mark.sanitized
@pytest.mark.parametrize("runs", ["0:", "0:1", "1:2"])
def test_kernels_keep_their_launchers(runs, export):
    slices = timeline(export, CUDA, "--run-range", runs)
    launchers = {flow: one.name for one in slices for flow in one.launches}
    pairs = [(launchers.pop(flow), one.name) for one in slices for flow in one.launched_as]
    first = [
        ("aten::addmm", "Memset (Device)"),
        ("aten::addmm", "gemm"),
        ("aten::copy_", "Memcpy DtoH (Device -> Pinned)"),
        ("MmBackward0", "gemm"),
    ]
    second = [("my::replay", "gemm"), ("my::replay", "relu"), ("my::replay", "softmax")]
    assert (pairs, launchers) == ({"0:": first + second, "0:1": first, "1:2": second}[runs], {})


@pytest.mark.sanitized
def test_a_range_of_runs(export, tmp_path):
    source = ORT / "controlflow_loop_if_unnamed_1.26.json.gz"
    everything = timeline(export, source, "--warmup", 0)
    runs = [one for one in everything if one.track == "Runs"]
    count = len(runs)
    assert [run.name for run in runs] == [f"run {i}" for i in range(count)]
    for picked, kept in {
        "1:2": runs[1:2],
        ":2": runs[:2],
        "1:": runs[1:],
        "1:999": runs[1:],
    }.items():
        start, end = kept[0].start, kept[-1].start + kept[-1].duration
        slices = timeline(export, source, "--run-range", picked)
        assert [(one.name, one.start + start, one.duration, one.inside) for one in slices] == [
            (one.name, one.start, one.duration, one.inside)
            for one in everything
            if start <= one.start < end
        ]
        assert f"{len(kept)} of {count} runs" in export.said
    check_totals(export, source, "--run-range", "0:", results=shown(source, "--warmup", 0))
    check_totals(export, source, "--run-range", "2:", results=shown(source, "--warmup", 2))

    def refusal(*flags):
        return error("export", source, "--to", "csv", "-o", tmp_path / "none", *flags)

    assert f"which are 0:{count}" in refusal("--run-range", f"{count}:")
    assert "excludes" in refusal("--run-range", "0:1", "--warmup", 1)
    for bad in ("3", "2:2", "2:1", "-1:", "a:b", "1:2:3", "1.5:2", "0:99999999999999999999"):
        assert "give A:B" in refusal(f"--run-range={bad}")


def test_a_failed_run_can_be_picked(export):
    source = ORT / "failed_midway_1.26.json"
    names = [
        one.name
        for run in range(shown(source)[0]["runs"]["total"])
        for one in timeline(export, source, "--run-range", f"{run}:{run + 1}")
    ]
    assert (
        sum(name.endswith("(failed)") for name in names) == shown(source)[0]["runs"]["failed"] > 0
    )


def test_several_profiles(export, tmp_path):
    folder = tmp_path / "profiles"
    for name, source in {"a/trace": CUDA, "b/trace": CUDA, "c/ort": PLAIN}.items():
        (folder / name).parent.mkdir(parents=True)
        shutil.copy(source, folder / name)
    check_totals(export, folder)
    flows = [flow for one in check_timeline(export, folder) for flow in one.launches]
    assert len(flows) == len(set(flows)) > 0
    labels = ["trace", "trace #1", "ort"]
    top = read.pprof_top(export("pprof", folder))
    assert [top[label][1] for label in labels] == list(map(whole, shown(folder)))
    check_totals(export, folder, "--profile", 2, results=shown(PLAIN))
    assert "the last profile is number 2" in error(
        "export", folder, "--profile", 3, "--to", "csv", "-o", "-"
    )
    averages = FIXTURES / "tensorrt" / "new.profile.json"
    assert {one.profile for one in timeline(export, folder, averages)} == set(labels)
    assert "left out new.profile.json: the profile holds only averages" in export.said


@pytest.mark.sanitized
def test_a_recording(export):
    check_totals(export, RECORDING)
    slices = timeline(export, RECORDING)
    assert "kept for being slow" in export.said
    kept = {
        (result["source"]["model"], run["duration_ns"]): run
        for result in shown(RECORDING)
        for run in [*result["recording"]["slowest"], result["recording"]["after_slow_run"]]
        if run
    }
    profiles = {one.profile for one in slices}
    kept = {key: run for key, run in kept.items() if key[0] in profiles}
    assert {(one.profile, one.duration) for one in slices if one.track == "Runs"} == kept.keys()
    assert Counter((one.name, one.duration) for one in slices if one.track != "Runs") == Counter(
        (event["name"], event["duration_ns"]) for run in kept.values() for event in run["events"]
    )


def test_a_recorded_program(model, export, tmp_path):
    program = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
session.run(None, {"x": numpy.ones((1, 64), "f")})
"""
    folder = tmp_path / "recordings"
    text("record", "-o", folder, "--", sys.executable, "-c", program, model)
    check_totals(export, folder, "--model", model)
    overlay = read.strict_json(export("model-explorer", folder, "--model", model))
    assert overlay["results"].keys() == {"PRODUCT", "Y"}
    assert "--to pprof" in error("export", folder, "--to", "chrome", "-o", "-")


@pytest.mark.sanitized
def test_calls_that_overlap_keep_their_times(export, tmp_path):
    events = [("a", 0, 10), ("b", 5, 10), ("c", 6, 10), ("d", 7, 1), ("e", 20, 5), ("f", 22, 5)]
    slices = timeline(export, trace_of(tmp_path / "trace.json", *events))
    assert [(one.name, one.start / 1000, one.duration / 1000) for one in slices] == events
    spare = [one.track.partition(" (")[2] for one in slices]
    assert spare == ["", "overlap 1)", "overlap 2)", "", "", "overlap 1)"]
    assert "3 calls overlap" in export.said


@pytest.mark.sanitized
def test_names_stay_text(export, tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", '=",=1']
    others = ["a;b", "two\nlines", 'say "x" \\', "é中", "step 3", "/", "a//b/", "\u2028", "<b>"]
    names = formulas + others
    source = trace_of(tmp_path / "=t.json", *((n, 10 * i, 1) for i, n in enumerate(names)))
    check_totals(export, source)
    assert [one.name for one in check_timeline(export, source)] == names
    rows = read.table(export("csv", source))
    assert [row["name"] for row in rows] == [f"'{name}" for name in formulas] + others
    assert {row["profile"] for row in rows} == {"'=t.json"}
    stacks = read.folded(export("folded", source))
    assert len(stacks) == len(names)
    assert {("a,b (op)",), ("two\\nlines (op)",)} <= stacks.keys()
    numbered = trace_of(tmp_path / "numbered.json", ("op 3", 0, 1))
    assert read.folded(export("folded", numbered)) == {("op_3",): 1000}


def test_bytes_that_are_not_utf8(export, tmp_path):
    model = save(tmp_path / "model.onnx", [node("Sin", "x", "y", "/a????/b")], {"x": [4]}, "y")
    model.write_bytes(model.read_bytes().replace(b"????", b"\xff\xc3(\xed"))
    saved = tmp_path / os.fsdecode(b"\xfe.opm")
    text("run", model, *QUICK, "-o", saved)
    (op,) = shown(saved)[0]["operators"]
    assert "\ufffd" in op["source_nodes"][0]
    check_totals(export, saved)
    assert timeline(export, saved)[-1].facts["source_nodes"] == op["source_nodes"][0]
    assert list(read.strict_json(export("model-explorer", saved))["results"]) == op["source_nodes"]


def test_no_input_is_overwritten(model, tmp_path):
    folder = tmp_path / "profiles"
    folder.mkdir()
    source = shutil.copy(CUDA, folder / "trace.json")
    outside = shutil.copy(CUDA, tmp_path / "outside.json")
    (folder / "link.json").symlink_to(outside)
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    before = model.read_bytes()
    for inputs, output in [
        ([source], source),
        ([source], tmp_path / "soft"),
        ([source], tmp_path / "hard"),
        ([source], folder / "absent" / ".." / "trace.json"),
        ([folder], source),
        ([folder], outside),
        (["-"], source),
        ([source, "--model", model], model),
    ]:
        with source.open() as stdin:
            said = error("export", *inputs, "--to", "chrome", "-o", output, stdin=stdin)
        assert "overwrite an input" in said
    assert source.read_bytes() == outside.read_bytes() == CUDA.read_bytes()
    assert model.read_bytes() == before


def test_it_replaces_an_export_but_no_model_or_profile(model, tmp_path):
    profile = tmp_path / "other.json"
    profile.write_bytes(CUDA.read_bytes())
    for output in (model, profile):
        before = output.read_bytes()
        assert "a model or a profile" in error("export", PLAIN, "--to", "csv", "-o", output)
        assert output.read_bytes() == before
    for to in [*FORMATS[:-1], "chrome"]:
        text("export", PLAIN, "--to", to, "-o", tmp_path / "out")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    output = tmp_path / "out"
    output.write_text("old")
    for to in FORMATS[:-1]:
        said = error("export", PLAIN, "--to", to, "-o", output, preexec_fn=little_room)
        assert "too large" in said
    assert (list(tmp_path.iterdir()), output.read_text()) == ([output], "old")


def test_pipes_and_terminals(export):
    piped = text("export", "-", "--to", "folded", "-o", "-", input=CUDA.read_text())
    assert piped == export("folded", CUDA).read_text()
    ours, theirs = pty.openpty()
    words = command_line("export", CUDA, "--to", "pprof", "-o", "-")
    done = subprocess.run(words, stdout=theirs, stderr=subprocess.PIPE, text=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, "is a binary format" in done.stderr) == (2, True)
    assert ", ".join(FORMATS) in error("export", CUDA, "--to", "svg", "-o", "-")
