"""--by memory, on models whose peak is known."""

import shlex

import numpy as np
import onnx
import pytest
from command import AGENT, CACHE, FIXTURES, QUICK, call, codes, error, report, run, text
from decoders import HEAD, HIDDEN, LAYERS, LLAMAS, WEIGHTS, WIDE, as_genai, as_gguf, phases
from models import FLOAT, graph, node, real, save, weights

ROWS = 4096
BY = "--by", "memory", "--threads", 1


def size(columns):
    return ROWS * columns * 4


def memory(model, *flags):
    return run(model, *BY, *flags)["memory"]


def live(found):
    return {one["tensor"]: one["bytes"] for one in found["live_at_peak"]}


def parts(found):
    return {part["name"]: part["bytes"] for part in found["parts"]}


def is_as_measured(found):
    return found["peak_activation_bytes"] == pytest.approx(found["needed_by_runs_bytes"], rel=0.05)


def chain(path, widths=(8, 1024, 2048, 16, 8), skip=False):
    """Products of these widths, whose tensors are t0, t1 and so on."""
    nodes = [node("MatMul", f"t{i} w{i}", f"t{i + 1}") for i in range(len(widths) - 1)]
    constants = {f"w{i}": weights(*widths[i : i + 2]) for i in range(len(nodes))}
    last = f"t{len(nodes)}"
    if skip:
        nodes.append(node("Max", f"t1 {last}", last := "y"))
    return save(path, nodes, {"t0": [ROWS, widths[0]]}, last, constants)


def test_a_chain_peaks_at_its_widest_pair(tmp_path):
    found = memory(chain(tmp_path / "m.onnx"))
    assert live(found) == {"t2": size(2048), "t1": size(1024), "t0": size(8)}
    assert (found["peak_at"], found["peak_activation_bytes"]) == ("T2", size(3080))
    assert [one["node"] for one in found["live_at_peak"]] == ["T2", "T1", ""]
    assert found["weights_bytes"] == 4 * (8 * 1024 + 1024 * 2048 + 2048 * 16 + 16 * 8)
    # The arena rounds a block up, to a power of two at most.
    assert size(3072) <= found["arena_in_use_bytes"] < 2 * size(3072)
    assert max(step["bytes"] for step in found["over_run"]) == size(3080)
    assert sum(parts(found).values()) + found["unexplained_bytes"] == found["run_peak_bytes"]
    assert abs(found["unexplained_bytes"]) < 0.1 * found["run_peak_bytes"]
    assert is_as_measured(found)


def test_a_skip_connection_stays_live(tmp_path):
    widths = 8, 256, 16, 2048, 16, 256
    plain = memory(chain(tmp_path / "plain.onnx", widths))
    skipping = memory(chain(tmp_path / "skips.onnx", widths, skip=True))
    assert live(skipping) == live(plain) | {"t1": size(256)}
    assert skipping["peak_at"] == "T3"
    assert is_as_measured(skipping)


@pytest.mark.parametrize(
    ("kind", "last", "tensors"), [("Tanh", "b", 1), ("Erf", "b", 2), ("Tanh", "a b", 2)]
)
def test_an_operator_that_works_in_place_counts_once(kind, last, tensors, tmp_path):
    """Erf has no such kernel, and a tensor that is read later cannot be written over."""
    nodes = [node("MatMul", "x w", "a"), node(kind, "a", "b")]
    nodes += [node("ReduceMax", name, f"most_{name}") for name in reversed(last.split())]
    nodes += [node("Sum", " ".join(f"most_{name}" for name in last.split()), "y")]
    if last != "b":
        nodes[-2] = node("Gather", "a place", "most_a")
        nodes.insert(-2, node("Cast", "most_b", "place", to=onnx.TensorProto.INT64))
    model = save(tmp_path / "m.onnx", nodes, {"x": [ROWS, 8]}, "y", {"w": weights(8, 2048)})
    found = memory(model)
    assert found["peak_activation_bytes"] == pytest.approx(tensors * size(2048), rel=0.01)
    assert is_as_measured(found)


def test_scratch_memory_is_unexplained_and_is_no_slack(tmp_path):
    """Einsum multiplies two at a time, and the graph has no tensor for the first product."""
    nodes = [node("Einsum", "x up down", "y", equation="ab,bc,cd->ad")]
    constants = {"up": weights(8, 2048), "down": weights(2048, 8)}
    found = memory(save(tmp_path / "m.onnx", nodes, {"x": [ROWS, 8]}, "y", constants))
    assert found["peak_activation_bytes"] == size(16)
    assert found["unexplained_bytes"] > 0.9 * size(2048)


def test_a_view_takes_no_memory_and_keeps_its_tensor_live(tmp_path):
    nodes = [
        node("MatMul", "x w", "wide"),
        node("Reshape", "wide shape", "view"),
        node("Softmax", "view", "y"),
    ]
    constants = {"w": weights(8, 1024), "shape": np.array([-1, 512])}
    found = memory(save(tmp_path / "m.onnx", nodes, {"x": [ROWS, 8]}, "y", constants))
    assert live(found) == {"wide": size(1024), "y": size(1024), "x": size(8)}


def test_a_view_that_is_an_output_is_a_copy(tmp_path):
    nodes = [node("MatMul", "x w", "wide"), node("Reshape", "wide shape", "y")]
    constants = {"w": weights(8, 1024), "shape": np.array([-1, 512])}
    found = memory(save(tmp_path / "m.onnx", nodes, {"x": [ROWS, 8]}, "y", constants))
    assert (found["peak_at"], live(found)["y"]) == ("Y", size(1024))
    assert found["arena_in_use_bytes"] == pytest.approx(size(2048), rel=0.05)


def test_a_large_input_counts_once(tmp_path):
    model = save(tmp_path / "m.onnx", [node("ReduceMax", "x", "y")], {"x": [ROWS, 4096]}, "y")
    result = run(model, *BY)
    found = result["memory"]
    assert abs(found["unexplained_bytes"]) < 0.1 * found["run_peak_bytes"]
    assert found["load_peak_bytes"] < size(4096) < found["run_peak_bytes"] < 2 * size(4096)
    assert result["peak_memory_bytes"] == pytest.approx(found["peak_bytes"], rel=0.05)
    assert "peak_differs" not in codes(result)


def samples_in(folder, *rows, columns):
    folder.mkdir()
    for number, count in enumerate(rows):
        np.savez(folder / f"{number}.npz", x=np.full((count, columns), number, np.float32))
    return "--inputs", folder


def test_changing_inputs_adds_nothing_to_the_peak(tmp_path):
    """glibc would keep the buffers in which samples of this size arrive."""
    model = save(tmp_path / "m.onnx", [node("ReduceMax", "x", "y")], {"x": ["n", 1024]}, "y")
    one = run(model, "--dim", f"n={ROWS}")
    flags = *samples_in(tmp_path / "samples", *[ROWS] * 4, columns=1024), "--runs", 12
    several = report("run", model, *flags)
    assert several["peak_memory_bytes"] == pytest.approx(one["peak_memory_bytes"], rel=0.05)


def test_the_gate_sees_a_rare_large_sample(tmp_path):
    def tiling(name, times):
        nodes = [node("Tile", "x times", "tiled"), node("ReduceMax", "tiled", "y")]
        return save(tmp_path / name, nodes, {"x": ["n", 100]}, "y", {"times": np.array([times, 1])})

    flags = *samples_in(tmp_path / "samples", 1, 1, 1, 1, 250, columns=100), "--seconds", 0.1
    sides = tiling("a.onnx", 1), tiling("b.onnx", 500)
    done = call("compare", *sides, *flags, "--threads", 1, "--fail-if-larger", "10%")
    assert done.returncode == 1


def test_a_sequence_makes_the_figure_a_lower_bound(tmp_path):
    nodes = [
        node("SequenceConstruct", "x x", "both"),
        node("ConcatFromSequence", "both", "y", axis=0),
    ]
    result = run(save(tmp_path / "m.onnx", nodes, {"x": [ROWS, 512]}, "y"), *BY)
    assert "unsized_tensors" in codes(result)
    assert "dominant_tensor" not in {one["code"] for one in result["findings"]}


def test_a_change_of_layout_goes_by_the_model_s_node(tmp_path):
    constants = {"w": weights(64, 16, 3, 3)}
    nodes = [node("Conv", "x w", "y")]
    found = memory(save(tmp_path / "m.onnx", nodes, {"x": [1, 16, 64, 64]}, "y", constants))
    assert (found["peak_at"], live(found)["y"]) == ("Y", 64 * 62 * 62 * 4)


def body_of(nodes, carried, columns, outputs, turn="turn"):
    inputs = {turn: (onnx.TensorProto.INT64, []), f"{turn}_going": (onnx.TensorProto.BOOL, [])}
    return graph(
        [node("Identity", f"{turn}_going", f"{turn}_still_going"), *nodes],
        inputs | {carried: (FLOAT, [ROWS, columns])},
        f"{turn}_still_going {outputs}",
    )


def test_a_loop_holds_one_turn_and_what_it_carries(tmp_path):
    turn = [node("MatMul", "carried up", "wide"), node("MatMul", "wide down", "next")]
    body = body_of(turn, "carried", 256, "next")
    nodes = [node("MatMul", "x w", "start"), node("Loop", "turns yes start", "y", body=body)]
    constants = {"w": weights(8, 256), "up": weights(256, 1024), "down": weights(1024, 256)}
    constants |= {"turns": np.array(5), "yes": np.array(True)}
    found = memory(save(tmp_path / "m.onnx", nodes, {"x": [ROWS, 8]}, "y", constants))
    tensors = [(one["tensor"], one["bytes"]) for one in found["live_at_peak"] if one["bytes"] > 8]
    assert sorted(tensors) == [
        ("next", size(256)),
        ("next", size(256)),
        ("start", size(256)),
        ("wide", size(1024)),
        ("x", size(8)),
    ]
    assert found["peak_at"] == "NEXT"
    assert is_as_measured(found)


def test_a_loop_keeps_every_turn_s_scan_output(tmp_path):
    turn = [node("Neg", "carried", "next"), node("MatMul", "carried up", "wide")]
    body = body_of(turn, "carried", 8, "next wide")
    nodes = [node("Loop", "turns yes x", "last all", body=body), node("ReduceMax", "all", "y")]
    constants = {"up": weights(8, 256), "turns": np.array(6), "yes": np.array(True)}
    found = memory(save(tmp_path / "m.onnx", nodes, {"x": [ROWS, 8]}, "y", constants))
    assert live(found)["wide (of every turn)"] == live(found)["all"] == 6 * size(256)
    assert is_as_measured(found)


def test_loops_may_use_the_same_names(tmp_path):
    gathers = [node("Neg", "a", "a_next"), node("Abs", "a", "wide", "FIRST")]
    forgets = [node("MatMul", "b up", "wide"), node("MatMul", "wide down", "b_next")]
    nodes = [
        node("Loop", "turns yes x", "last all", body=body_of(gathers, "a", 8, "a_next wide")),
        node("Loop", "turns yes last", "y", body=body_of(forgets, "b", 8, "b_next")),
    ]
    constants = {"up": weights(8, 2048), "down": weights(2048, 8)}
    constants |= {"turns": np.array(4), "yes": np.array(True)}
    found = memory(save(tmp_path / "m.onnx", nodes, {"x": [ROWS, 8]}, "y all", constants))
    assert live(found)["wide"] == size(2048)
    assert is_as_measured(found)


def test_a_scan_holds_its_output_from_its_first_turn(tmp_path):
    turn = [node("MatMul", "row up", "wide"), node("MatMul", "wide down", "narrow")]
    body = graph(turn, {"row": [ROWS, 8]}, "narrow")
    nodes = [node("Scan", "x", "y", body=body, num_scan_inputs=1)]
    constants = {"up": weights(8, 1024), "down": weights(1024, 32)}
    found = memory(save(tmp_path / "m.onnx", nodes, {"x": [20, ROWS, 8]}, "y", constants))
    assert (live(found)["y"], live(found)["wide"]) == (20 * size(32), size(1024))
    assert is_as_measured(found)


def test_a_loop_in_a_loop_holds_a_turn_of_each(tmp_path):
    turn = [node("MatMul", "inner up", "wide"), node("MatMul", "wide down", "next")]
    inner = node("Loop", "turns yes outer", "done", body=body_of(turn, "inner", 64, "next", "i"))
    nodes = [node("Loop", "turns yes x", "y", body=body_of([inner], "outer", 64, "done"))]
    constants = {"up": weights(64, 2048), "down": weights(2048, 64)}
    constants |= {"turns": np.array(3), "yes": np.array(True)}
    found = memory(save(tmp_path / "m.onnx", nodes, {"x": [ROWS, 64]}, "y", constants))
    tensors = [one["tensor"] for one in found["live_at_peak"] if one["bytes"] > 8]
    assert (found["peak_at"], sorted(tensors)) == ("NEXT", ["done", "next", "next", "wide", "x"])
    assert is_as_measured(found)


@pytest.mark.parametrize("xnnpack", ["on", "off"])
def test_tflite_names_its_own_tensors(xnnpack):
    found = memory(CACHE / "models" / "face_detection_short_range.tflite", "--xnnpack", xnnpack)
    assert live(found)["input"] == 128 * 128 * 3 * 4
    assert found["peak_activation_bytes"] == sum(live(found).values())
    assert found["live_at_peak"][0]["shape"].startswith("1x64x64x")


def test_a_tflite_loop_has_its_body():
    found = memory(FIXTURES / "tflite_models" / "while_f32.tflite")
    assert found["peak_at"] == "loop/Tanh"
    assert live(found)["loop/MatMul"] == live(found)["loop/Tanh"] == 32 * 64 * 4


@pytest.mark.parametrize("kind", ["genai", "gguf"])
def test_a_decoder_has_its_cache_apart(kind, tmp_path):
    model = [as_genai(tmp_path / "genai")]
    if kind == "gguf":
        model = [as_gguf(tmp_path / "m.gguf"), "--runtime-lib", LLAMAS["new"]]
    found = phases(run(*model, *BY, "--context", 200))
    prefill, decode = (found[phase, 200]["memory"] for phase in ("prefill", "decode"))
    cache = 200 * LAYERS * 2 * HEAD * (4 if kind == "genai" else 2)
    assert parts(decode)["kv_cache"] == pytest.approx(cache, rel=0.1)
    assert prefill["peak_activation_bytes"] >= 200 * WIDE * 4 > decode["peak_activation_bytes"] / 2
    assert not any("present" in name or "cache" in name for name in live(prefill))


def test_minilm_s_parts_explain_its_peak_and_the_advice_lowers_it():
    result = run(real("minilm"), *BY, "--dim", "sequence_length=512")
    found = result["memory"]
    assert abs(found["unexplained_bytes"]) < 0.1 * found["run_peak_bytes"]
    assert found["live_at_peak"][0]["shape"] == "1x12x512x512"
    assert "/attention/self/" in found["peak_at"]


def advice(result, code):
    (finding,) = (one for one in result["findings"] if one["code"] == code)
    return shlex.split(finding["command"] or "")[1:]


def test_turning_the_arena_off_frees_its_slack(tmp_path):
    """glibc would keep blocks of these sizes."""
    widths = 8, 500, 8, 1000, 8, 1500, 8
    result = run(chain(tmp_path / "m.onnx", widths), *BY)
    compared = report(*advice(result, "arena_slack"), "--seconds", 0.1)
    a, b = (compared["memory"][side]["run_peak_bytes"] for side in "ab")
    assert a - b > 0.7 * parts(result["memory"])["allocator_slack"]
    again = run(tmp_path / "m.onnx", *BY, "--arena", "release")
    assert "arena_slack" not in {one["code"] for one in again["findings"]}


def test_external_data_removes_a_peak_at_load(tmp_path):
    def made(name, **options):
        constants = {"table": weights(20000, 1024)}
        inputs = {"ids": (onnx.TensorProto.INT64, [4])}
        nodes = [node("Gather", "table ids", "y")]
        return run(save(tmp_path / name, nodes, inputs, "y", constants, **options), *BY)

    inside, apart = made("inside.onnx"), made("apart.onnx", save_as_external_data=True)
    assert (inside["memory"]["peak_stage"], advice(inside, "peak_at_load")) == ("load", [])
    assert apart["memory"]["peak_bytes"] < inside["memory"]["peak_bytes"] / 2


def test_no_prepacking_removes_the_peak_that_external_data_leaves(tmp_path):
    nodes, constants = [node("MatMul", "x w", "y")], {"w": weights(4096, 4096)}
    model = save(
        tmp_path / "m.onnx", nodes, {"x": [1, 4096]}, "y", constants, save_as_external_data=True
    )
    result = run(model, *BY)
    (step,) = (one["next_step"] for one in result["findings"] if one["code"] == "peak_at_load")
    flag = "--session-config", "session.disable_prepacking=1"
    assert " ".join(flag) in step
    assert memory(model, *flag)["peak_bytes"] < 0.7 * result["memory"]["peak_bytes"]


def test_a_dominant_tensor_s_sweep_shows_it_grow(tmp_path):
    nodes = [
        node("Transpose", "x", "t"),
        node("MatMul", "x t", "pairs"),
        node("ReduceMax", "pairs", "y"),
    ]
    model = save(tmp_path / "m.onnx", nodes, {"x": ["n", 8]}, "y")
    command = advice(run(model, *BY, "--dim", "n=4000"), "dominant_tensor")
    assert advice(run(model, *BY, "--shape", "x=4000x8"), "dominant_tensor") == []
    half, whole = report(*command, *QUICK)
    assert [live(one["memory"])["pairs"] for one in (half, whole)] == [16e6, 64e6]
    assert text(*command, *QUICK).splitlines()[-1].split()[-4:-2] == ["64.1", "MB"]


def test_keeping_the_last_logits_removes_a_prompt_s_dominant_tensor(tmp_path):
    def prefill(name, **options):
        folder = as_genai(tmp_path / name, WEIGHTS | {"output": weights(32768, HIDDEN)}, **options)
        return phases(run(folder, *BY, "--context", 256))["prefill", 256]

    whole, last = prefill("whole"), prefill("last", last_only=True)
    (step,) = (one["next_step"] for one in whole["findings"] if one["code"] == "dominant_tensor")
    assert "hidden_states[:, -1:]" in step
    assert whole["memory"]["run_peak_bytes"] - last["memory"]["run_peak_bytes"] > 255 * 32768 * 3.6


def test_compare_names_the_tensors_and_gates_on_the_peak(tmp_path):
    small = chain(tmp_path / "small.onnx", (8, 16, 8, 8))
    large = chain(tmp_path / "large.onnx", (8, 4096, 8, 8))
    gate = "--fail-if-larger", "10%", "--threads", 1, "--seconds", 0.1
    done = call("compare", small, large, *gate, "-o", tmp_path / "both.opm")
    assert (done.returncode, "failed: B's peak memory is more than 10% larger" in done.stdout) == (
        1,
        True,
    )
    result = report("compare", large, small, *gate)
    assert result["gate"] == "passed"
    assert result["memory"]["tensors"][0] == {
        "tensor": "t1",
        "a_bytes": size(4096),
        "b_bytes": size(16),
    }
    assert call("compare", tmp_path / "both.opm", *gate[:2]).returncode == 1
    trace = next((FIXTURES / "onnxruntime").glob("*.json*"))
    assert call("compare", trace, trace, *gate[:2]).returncode == 3


def test_it_is_saved_and_goes_through_an_agent(model, tmp_path):
    saved = tmp_path / "p.opm"
    printed = text("run", model, *QUICK, *BY, "-o", saved, "--on", f"exec:{AGENT}")
    assert "activations peak at 768 B in Y" in printed
    assert text("show", saved, "--by", "memory") == printed
    assert max(map(len, printed.splitlines()[3:])) <= 80
    assert run(model, "-o", saved)["memory"] is None
    assert "opmeter run MODEL --by memory" in error("show", saved, "--by", "memory")


def test_tensorflow_has_no_activations_and_says_so():
    result = run(FIXTURES / "tensorflow_models" / "conv.graphdef.pb", *BY)
    assert (result["memory"]["peak_activation_bytes"], "no_activations" in codes(result)) == (
        None,
        True,
    )
    assert "working_memory" in parts(result["memory"])
