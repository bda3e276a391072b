"""`opmeter compare` and `tune` on the real runtimes.

No test rests on which side is faster, but for one whose slowdown no noise can hide.
"""

import json

import numpy as np
import onnxruntime as ort
import pytest
import tflite_models
from command import FIXTURES, OLDEST_RUNTIME, ROOT, call, codes, error, report, text
from models import node, real, save, weights
from onnxruntime.quantization import QuantType, quantize_dynamic
from test_compare_files import assert_rows_add_up

BRIEF = ("--seconds", 0.2)
CONV = FIXTURES / "tflite_models" / "conv_f32.tflite"


def compare(*arguments):
    result = report("compare", *arguments, *BRIEF)
    assert_rows_add_up(result)
    return result


def changes(result):
    return {change["name"]: (change["a"], change["b"]) for change in result["changes"]}


def group_of(result, label):
    (group,) = (group for group in result["groups"] if group["label"] == label)
    return group


@pytest.mark.sanitized
def test_one_model_under_two_setups(model, tmp_path):
    result = compare(model, "--threads", 1, "--b-threads", 2, "-o", tmp_path / "both.opm")
    assert changes(result) == {"threads": ("1", "2")}
    ratio = result["ratio"]
    assert ratio["low"] < ratio["estimate"] < ratio["high"]
    assert result["b"]["judged_ns"] / result["a"]["judged_ns"] == pytest.approx(
        ratio["estimate"], 1e-3
    )
    assert result["whole"]["a_ns"] == result["a"]["judged_ns"]
    assert result["a"]["processes"] >= 5
    assert all(
        result["b"][key] > 0 for key in ("load_ns", "first_ns", "cpu_ns", "peak_memory_bytes")
    )
    assert (result["matched_share"], result["outputs"]["generated_inputs"]) == (1, True)
    assert result["outputs"]["shared"][0]["largest_error"] == 0
    saved = report("show", tmp_path / "both.opm")
    assert [side["source"]["settings"]["threads"] for side in saved] == ["1", "2"]
    assert changes(report("compare", tmp_path / "both.opm")) == changes(result)


def test_a_side_that_does_a_thousand_times_the_work_is_the_slower(tmp_path):
    def products(name, size):
        nodes = [node("MatMul", "w w", "square"), node("ReduceSum", "square", "y")]
        nodes = [node("Mul", "x k", "w"), *nodes]
        return save(tmp_path / name, nodes, {"x": [1]}, "y", {"k": weights(size, size)})

    light, heavy = products("light.onnx", 8), products("heavy.onnx", 512)
    for sides, verdict, status in (((light, heavy), "slower", 1), ((heavy, light), "faster", 0)):
        done = call("compare", *sides, "--threads", 1, "--fail-if-slower", "3%", "--json", *BRIEF)
        result = json.loads(done.stdout)
        assert (result["verdict"], done.returncode) == (verdict, status)
        assert (result["ratio"]["estimate"] > 1) == (verdict == "slower")
        assert result["groups"][0]["a_types"] == ["MatMul"]


def test_two_versions_of_a_runtime(model):
    result = compare(
        model, "--a-runtime-lib", OLDEST_RUNTIME, "--b-python", ROOT / ".venv/bin/python"
    )
    assert changes(result)["version"] == ("1.16.3", ort.__version__)
    assert result["matched_share"] == 1


def test_an_added_operator_is_a_group_of_its_own(model, tmp_path):
    """It takes over the output's name, and there is one more output."""
    nodes = [
        node("MatMul", "x w", "product"),
        node("Sin", "product", "was_y", name="Y"),
        node("Neg", "was_y", "y", name="added"),
    ]
    other = save(
        tmp_path / "b.onnx", nodes, {"x": ["batch", 64]}, "y product", {"w": weights(64, 64)}
    )
    (tmp_path / "samples").mkdir()
    samples = [weights(rows, 64) for rows in (1, 2, 3)]
    for i, sample in enumerate(samples):
        np.save(tmp_path / "samples" / f"{i}.npy", sample)
    result = compare(model, other, "--inputs", tmp_path / "samples")
    added = group_of(result, "added")
    assert (added["a"], added["b"], added["matched_by"]) == ([], ["added"], None)
    largest = max(2 * abs(np.sin(sample @ weights(64, 64))).max() for sample in samples)
    (output,) = result["outputs"].pop("shared")
    assert (output["largest_error"], output["cosine"]) == pytest.approx((largest, -1), 1e-4)
    assert result["outputs"].pop("summary").startswith("different")
    assert result["outputs"] == {
        "equal": False,
        "samples": 3,
        "generated_inputs": False,
        "only_a": [],
        "only_b": ["product"],
    }


def test_a_quantised_convolution_is_one_group(tmp_path):
    quantize_dynamic(real("magika"), tmp_path / "int8.onnx", weight_type=QuantType.QUInt8)
    result = compare(real("magika"), tmp_path / "int8.onnx")
    (conv,) = (group for group in result["groups"] if "ConvInteger" in group["b_types"])
    assert "Conv" in conv["a_types"]
    assert {"DynamicQuantizeLinear", "Cast", "Mul"} <= set(conv["b_types"])
    assert (conv["matched_by"], result["quantisation"]["side"]) == ("tensor", "b")
    unmatched = {
        kind
        for g in result["groups"]
        if not g["matched_by"]
        for kind in g["a_types"] + g["b_types"]
    }
    assert unmatched <= {"ReorderInput", "ReorderOutput", "Reshape", "Transpose"}


def chain(path, kernels, named=True):
    """Convolutions that are numbered in order, as exporters do."""
    tensors = ["x", *(f"t{i}" for i in range(len(kernels) - 1)), "y"]
    nodes = [
        node("Conv", f"{tensors[i]} w{i}", tensors[i + 1], pads=[size // 2] * 4)
        for i, size in enumerate(kernels)
    ]
    for i, one in enumerate(nodes):
        one.name = f"Conv_{i}" if named else ""
    constants = {f"w{i}": weights(16, 16, size, size) for i, size in enumerate(kernels)}
    return save(path, nodes, {"x": [1, 16, 8, 8]}, "y", constants)


@pytest.mark.parametrize("named", [True, False])
def test_a_layer_that_renumbers_the_rest_is_the_only_new_one(named, tmp_path):
    a, b = (
        chain(tmp_path / "a.onnx", [7, 1, 7, 1], named),
        chain(tmp_path / "b.onnx", [3, 7, 1, 7, 1], named),
    )
    groups = compare(a, b, "--opt-level", "basic")["groups"]
    old, new = (
        [[f"Conv_{i}" if named else "y" if i == count - 1 else f"t{i}"] for i in range(count)]
        for count in (4, 5)
    )
    assert sorted((g["a_nodes"], g["b_nodes"]) for g in groups) == list(
        zip([[], *old], new, strict=True)
    )


def test_a_quantised_tflite_model_gets_the_same_numbers():
    quantised = FIXTURES / "tflite_models" / "conv_int8.tflite"
    for sides in ((CONV, quantised), (quantised, CONV)):
        result = compare(*sides)
        (output,) = result["outputs"]["shared"]
        assert (output["largest_error"] < 0.02, output["cosine"] > 0.99) == (True, True)


def test_a_guess_at_other_sizes_passes_no_gate(model, tmp_path):
    other = save(tmp_path / "b.onnx", [node("Neg", "x", "y")], {"x": ["batch", "rows", 64]}, "y")
    done = call("compare", model, other, "--shape", "x=512x64", "--fail-if-slower", "900%", *BRIEF)
    assert (done.returncode, "the times are not comparable" in done.stderr) == (3, True)


def test_outputs_that_are_no_numbers_are_not_called_equal(tmp_path):
    nodes = [node("Sub", "x k", "t"), node("Sqrt", "t", "y")]
    path = save(tmp_path / "m.onnx", nodes, {"x": [1, 4]}, "y", {"k": np.float32([100])})
    assert "NaN" in compare(path)["outputs"]["shared"][0]["problem"]


def test_onnx_against_tflite(tmp_path):
    lite = tflite_models.Model()
    lite.op("TANH", [lite.conv(lite.input("image", [1, 8, 6, 3]), "filter", 4)], "out")
    kernel = (0.1 * np.random.default_rng([4, 3, 3, 3]).standard_normal([4, 3, 3, 3])).astype("f")
    nodes = [node("Conv", "x w", "c", pads=[1] * 4), node("Tanh", "c", "y")]
    onnx = save(
        tmp_path / "m.onnx", nodes, {"x": [1, 3, 8, 6]}, "y", {"w": kernel.transpose(0, 3, 1, 2)}
    )
    result = compare(
        onnx, lite.outputs("out").save(tmp_path / "m.tflite"), "--a-opt-level", "basic"
    )
    assert changes(result)["runtime"] == ("onnxruntime", "tflite")
    assert [result[side]["source"]["settings"]["threads"] for side in "ab"] == ["1", "1"]
    assert result["outputs"]["shared"][0]["largest_error"] < 1e-5
    assert sorted((g["a_nodes"], g["b_nodes"]) for g in result["groups"]) == [
        (["C"], ["filter"]),
        (["Y"], ["out"]),
    ]


def test_inputs_that_do_not_fit_are_not_passed_off_as_the_same(model):
    result = compare(model, CONV)
    assert (result["outputs"], "inputs_differ" in codes(result)) == (None, True)


@pytest.mark.parametrize(
    "other",
    [CONV, FIXTURES / "tensorflow_models" / "conv.graphdef.pb"],
    ids=["litert", "tensorflow"],
)
def test_several_callers(other):
    result = compare(CONV, other, "--callers", 3, "--metric", "p90")
    assert (result["callers"], result["metric"]) == (3, "p90")
    assert result["outputs"]["shared"][0]["largest_error"] < 1e-5


def test_an_error_says_whose_it_is(model, tmp_path):
    assert "B: " in error("compare", model, "--b-backend", "absent")
    assert "holds no .npy" in error("compare", model, "--inputs", tmp_path)
    assert "give one size" in error("compare", model, "--dim", "batch=1,2")
    assert "--warmup is for profile files" in error("compare", model, "--warmup", 1)


def test_tune_confirms_what_it_keeps(model):
    result = report("tune", model, *BRIEF, "--backend", "cpu")
    tried = [trial["name"] for trial in result["trials"]]
    assert {"opt-level"} <= set(tried) <= {"threads", "spinning", "opt-level"}
    assert (result["confirmation"] is not None) == any(trial["kept"] for trial in result["trials"])
    confirmed = result["confirmation"] is not None and result["confirmation"]["verdict"] == "faster"
    assert (result["winner"] is not None) == confirmed


def test_tune_keeps_the_flags_that_were_given():
    flags = ("--threads", 1, "--backend", "cpu", "--for", "throughput", *BRIEF)
    result = report("tune", CONV, *flags)
    assert ([trial["name"] for trial in result["trials"]], result["metric"]) == (
        ["xnnpack"],
        "mean",
    )
    assert "nothing that was tried beats" in text("tune", CONV, *flags, "--xnnpack", "on")


def test_two_files_of_one_name_are_told_apart(model, tmp_path):
    files = [tmp_path / side / "out" / "model.onnx" for side in ("old", "new")]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_bytes(model.read_bytes())
    for form in ((), ("--markdown",)):
        shown = text("compare", *files, *BRIEF, *form)
        assert "old/out/model.onnx" in shown
        assert "new/out/model.onnx" in shown
