"""The real models on the real runtime."""

from collections import Counter

import numpy as np
import pytest
from command import FIXTURES, OLDEST_RUNTIME, call, codes, error, report, run, self_time, shapes
from link_oracle import Oracle
from models import profile_of, real, real_inputs

NAMES = ["minilm", "minilm_int8", "magika", "ppocr_det", "ppocr_rec", "ppocr_cls", "silero"]


@pytest.fixture(scope="module", params=NAMES)
def measured(request, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp("model")
    inputs = real_inputs(name)
    np.savez(folder / "inputs.npz", **inputs)
    # Rounding to int8 lets the two graphs drift apart.
    oracle = Oracle(real(name), inputs, folder, 3e-2 if name.endswith("int8") else 1e-3)
    return run(real(name), "--input", folder / "inputs.npz"), oracle


def test_every_operator_is_linked_or_inserted(measured):
    result, _ = measured
    assert [
        op["name"] for op in result["operators"] if op["link"] not in {"linked", "inserted"}
    ] == []
    assert result["linked_share"] == 1
    inserted = {op["type"] for op in result["operators"] if op["inserted"]}
    assert inserted <= {"ReorderInput", "ReorderOutput", "Reshape", "Transpose", "Cast"}


def test_each_product_belongs_to_one_operator(measured):
    result, oracle = measured
    owners = Counter(name for op in result["operators"] for name in op["source_nodes"])
    assert {owners[name] for name in oracle.products()} == {1}


def test_tensor_values_confirm_the_links(measured):
    result, oracle = measured
    linked = [op for op in result["operators"] if op["link"] == "linked"]
    named = [op for op in linked if oracle.can_check(op["name"])]
    assert len(named) >= len(linked) - 2  # Silero's If and its condition have no names.
    assert [op for op in named if not oracle.confirms(op["name"], op["source_nodes"])] == []


def test_tensor_values_refuse_wrong_links(measured):
    result, oracle = measured
    ops = [op for op in result["operators"] if op["source_nodes"] and oracle.can_check(op["name"])]
    ops.sort(key=lambda op: op["type"])
    swapped = zip(ops, ops[1:] + ops[:1], strict=True)
    confirmed = sum(oracle.confirms(op["name"], other["source_nodes"]) for op, other in swapped)
    assert confirmed <= 0.2 * len(ops)


def test_links_from_names_alone_agree(measured, tmp_path):
    result, oracle = measured
    confirmed = {op["name"]: op["source_nodes"] for op in result["operators"]}
    shown = report(
        "show", profile_of(oracle.model, oracle.inputs, tmp_path), "--model", oracle.model
    )
    assert shown["linked_share"] > 0.99
    for op in shown["operators"]:
        if op["source_nodes"]:
            assert op["source_nodes"][0] == confirmed[op["name"]][0]
            assert set(op["source_nodes"]) <= set(confirmed[op["name"]])


def test_times_add_up_to_the_mean_latency(measured):
    result, _ = measured
    assert result["unattributed_ns"] >= 0
    assert self_time(result) + result["unattributed_ns"] == result["latency_ns"]["mean"]
    assert all(0 < op["self_ns"] <= op["total_ns"] for op in result["operators"])
    assert all(op["raw_ns"] is not None for op in result["operators"])


@pytest.mark.parametrize(
    "name", ["minilm", "minilm_int8", "magika", "ppocr_det", "ppocr_rec", "ppocr_cls"]
)
def test_it_needs_no_shape_flag(name):
    result = run(real(name))
    assert result["source"]["guessed"]
    assert all(shape[0] == 1 for shape in shapes(result).values())


def test_minilm_gets_inputs_that_suit_their_roles():
    inputs = run(real("minilm_int8"))["source"]["inputs"]
    assert {tensor["name"]: (tensor["shape"], tensor["values"]) for tensor in inputs} == {
        "input_ids": ([1, 128], "random integers below 30522"),
        "attention_mask": ([1, 128], "all 1"),
        "token_type_ids": ([1, 128], "all 0"),
    }


def test_a_failed_guess_names_a_flag_that_works():
    message = error("run", real("silero"))
    flag = message.split("; add ")[1].split(",")[0].split()
    assert flag[0] == "--shape"
    assert "Conv" in {op["type"] for op in run(real("silero"), *flag)["operators"]}


def test_a_container_holds_its_branch_once():
    result = run(real("silero"), "--shape", "input=1x576")
    (branch,) = (op for op in result["operators"] if op["type"] == "If")
    inside = [op for op in result["operators"] if op["name"].startswith("16k/")]
    assert len(inside) > 30
    held = branch["self_ns"] + sum(op["self_ns"] for op in inside)
    assert branch["total_ns"] == pytest.approx(held, abs=len(inside) + 1)


def test_scopes_roll_up_by_module():
    done = call(
        "run",
        real("minilm"),
        "--runs",
        3,
        "--dim",
        "sequence_length=16",
        "--by",
        "scope",
        "--top",
        40,
    )
    rows = {line.split()[-1] for line in done.stdout.splitlines() if line}
    assert {"/encoder", "/encoder/layer.0", "/encoder/layer.0/attention"} <= rows


@pytest.mark.parametrize("name", ["minilm", "minilm_int8", "magika", "ppocr_cls"])
def test_the_oldest_runtime(name, tmp_path):
    np.savez(tmp_path / "inputs.npz", **real_inputs(name))
    result = run(real(name), "--runtime-lib", OLDEST_RUNTIME, "--input", tmp_path / "inputs.npz")
    assert result["source"]["runtime_version"] == "1.16.3"
    assert result["linked_share"] == 1
    assert self_time(result) + result["unattributed_ns"] == result["latency_ns"]["mean"]


@pytest.mark.parametrize("profile", ["quant_magika_fp32_1.26", "async_webgpu_magika_1.32"])
def test_a_profile_from_another_version_or_backend_links_by_name(profile):
    path = FIXTURES / "onnxruntime" / f"{profile}.json.gz"
    result = report("show", path, "--model", real("magika"))
    assert result["linked_share"] > 0.99
    (convolution,) = (op for op in result["operators"] if op["type"] == "Conv")
    assert convolution["source_nodes"][0].endswith("/Conv_0/Conv2D")


def test_the_wrong_model_links_nothing():
    result = report(
        "show", FIXTURES / "onnxruntime/plain_cls_1.24.json.gz", "--model", real("magika")
    )
    assert not any(op["source_nodes"] for op in result["operators"])
    assert "partly_linked" in codes(result)
