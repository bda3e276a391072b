"""`opmeter run` on TensorFlow. Each process that loads it takes a while, so runs are shared."""

import contextlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from command import FIXTURES, codes, command_line, error, links, run, self_time, shapes
from test_failures import workers_of

SOURCES = FIXTURES / "tensorflow_models"
CONV = SOURCES / "conv.graphdef.pb"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorflow")
    subprocess.run([sys.executable, SOURCES / "build.py"], cwd=folder, check=True)
    # From here on, only the SavedModel's own copy of its asset can fill its table.
    (folder / "words.txt").unlink()
    return folder


@pytest.fixture(scope="module")
def net(built):
    return run(built / "net")


def test_a_saved_model_is_sent_with_its_variables(built, net, apart):
    assert links(run(built / "net", *apart)) == links(net)


def without_calls(name):
    return re.sub(r"(Stateful)?PartitionedCall(_\d+)?/", "", name)


def linked(result, kind):
    return sorted(
        [without_calls(name) for name in op["source_nodes"]]
        for op in result["operators"]
        if kind in op["type"]
    )


def test_a_saved_model_needs_no_flags(net):
    source = net["source"]
    assert (source["format"], source["runtime_version"][:2]) == ("tensorflow", "2.")
    assert source["settings"]["signature"] == "serving_default"
    assert source["settings"]["threads"] == str(len(os.sched_getaffinity(0)))
    assert shapes(net) == {"ids": [1, 128], "pixels": [1, 16, 16, 3]}
    assert source["inputs"][0]["values"] == "random integers below 7"


def test_operators_link_through_functions_fusions_and_control_flow(net):
    assert linked(net, "Conv2D") == [
        ["left/conv", "left/bias", "left/relu"],
        ["right/conv", "right/bias", "right/relu"],
    ]
    assert linked(net, "Sin") == [["cond/then/cond/Sin"]]
    assert linked(net, "Sigmoid") == [["while/body/while/Sigmoid"]]
    assert linked(net, "LoopCond") == [["while"]]
    assert [op["calls"] for op in net["operators"] if op["type"] == "Sigmoid"] == [3]
    # One function that is called twice.
    products = [op["source_nodes"] for op in net["operators"] if "MatMul" in op["type"]]
    assert linked(net, "MatMul") == [["product"], ["product"]]
    assert products[0] != products[1]
    inserted = {op["type"] for op in net["operators"] if op["inserted"]}
    assert {"_Arg", "_Retval"} <= inserted <= {"_Arg", "_Retval", "NoOp", "Identity"}
    assert [op["name"] for op in net["operators"] if op["link"] in ("unknown", "ambiguous")] == []


def test_a_frozen_graph_needs_no_flags_and_its_times_add_up():
    # With one thread between operators, none overlap.
    result = run(CONV, env=os.environ | {"TF_NUM_INTEROP_THREADS": "1"})
    assert list(shapes(result)) == ["input"]
    assert "signature" not in result["source"]["settings"]
    assert [len(nodes) for nodes in linked(result, "Conv2D")] == [3, 3]
    assert self_time(result) + result["unattributed_ns"] == pytest.approx(
        result["latency_ns"]["mean"], rel=0.011
    )
    assert any(op["self_ns"] != op["raw_ns"] for op in result["operators"])


@pytest.mark.parametrize("name", ["serving_default", "text", "conv"])
def test_outputs_equal_those_of_the_python_api(built, tmp_path, name):
    model = [CONV] if name == "conv" else [built / "net", "--signature", name]
    run(*model, "--input", built / f"{name}.in.npz", "--save-outputs", tmp_path / "out.npz")
    ours, theirs = np.load(tmp_path / "out.npz"), np.load(built / f"{name}.out.npz")
    assert sorted(ours) == sorted(theirs)
    for key, expected in theirs.items():
        actual = ours[key].astype(str) if expected.dtype.kind == "U" else ours[key]
        np.testing.assert_array_equal(actual, expected)
    if name == "text":
        assert ours["numbers"].tolist() == [2, -1, -1]


def test_names_of_tensors_one_output_and_no_optimiser(built, tmp_path):
    result = run(
        built / "net" / "saved_model.pb",
        *("--shape", "serving_default_pixels=3x16x16x3", "--shape", "ids=2x5"),
        *("--output-name", "scores", "--opt-level", "disable"),
        *("--save-outputs", tmp_path / "out.npz"),
    )
    assert shapes(result) == {"ids": [2, 5], "pixels": [3, 16, 16, 3]}
    assert {key: a.shape for key, a in np.load(tmp_path / "out.npz").items()} == {"scores": (3, 8)}
    assert linked(result, "Relu") == [["left/relu"], ["right/relu"]]


def test_an_unknown_rank_is_reported(built):
    result = run(built / "net", "--signature", "anything")
    assert shapes(result) == {"x": []}
    assert "unknown_rank" in codes(result)
    # Its function is not inlined, so that operator is traced without its caller's name.
    assert linked(result, "Exp") == [["Exp"]]
    assert [op["link"] for op in result["operators"] if op["name"] == "Exp"] == ["linked"]


def test_ids_for_a_keras_embedding_are_in_range(built):
    (ids,) = run(built / "keras")["source"]["inputs"]
    assert ids["values"] == "random integers below 11"


def test_a_graph_is_fed_what_its_outputs_need(built):
    result = run(built / "ends.pb", "--output-name", "looped")
    assert shapes(result) == {"x": [4], "step": [4]}
    assert ["looped"] in links(result)


def most_threads(*flags):
    """Of any worker in a run. The first lives for half a second however fast the machine is."""
    most = 0
    line = command_line("run", CONV, "--seconds", 0.5, "--warmup", 1, *flags)
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError):  # A process can end at any point.
                for worker in workers_of(process):
                    most = max(most, len(os.listdir(f"/proc/{worker}/task")))
            time.sleep(0.02)
    assert process.returncode == 0
    return most


def test_threads_take_effect(monkeypatch):
    monkeypatch.setenv("TF_NUM_INTEROP_THREADS", "1")
    many = 2 * os.cpu_count() + 20
    assert most_threads("--threads", 1) < many < most_threads("--threads", many)


def test_a_custom_operator_needs_its_library(built, tmp_path):
    assert re.search("operator Twice;.* --custom-ops", error("run", built / "custom.pb"))
    wheel = Path(importlib.util.find_spec("tensorflow").origin).parent
    library = tmp_path / "twice.so"
    sources = [SOURCES / "twice.cc", *wheel.glob("libtensorflow_*.so.2")]
    compiler = ["c++", "-shared", "-fPIC", f"-I{wheel}/include"]
    subprocess.run([*compiler, *sources, "-o", library], check=True)
    assert linked(run(built / "custom.pb", "--custom-ops", library), "Twice") == [["y"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("net --signature x", "signatures are anything, serving_default, text$"),
        ("net --output-name x", "outputs are scores, vectors$"),
        ("net --opt-level basic", "only disable and all"),
        ("net --xnnpack off", "TensorFlow does not support --xnnpack"),
        ("net --backend webgpu", "--backend webgpu: this TensorFlow has only cpu"),
        ("net --custom-ops absent.so", "--custom-ops: .*absent.so"),
        ("no_signature", "no signature to call; export it again"),
        ("ends.pb", "--output-name; the graph ends in .*looped, aside, trained$"),
        ("ends.pb --output-name y", "no such node; the graph ends in"),
        ("ends.pb --output-name aside:1", "that node has 1 output$"),
        ("ends.pb --output-name trained", "not frozen.* weight; freeze it"),
        ("ends.pb --signature x", "a frozen graph has no signatures"),
        ("ends.pbtxt", "GraphDef in the text format; save it as binary"),
        ("model.keras", "Keras file.*export"),
        ("training", "checkpoint.*export a SavedModel"),
        ("training/checkpoint", "checkpoint.*export a SavedModel"),
        ("training/weights-1", "checkpoint.*export a SavedModel"),
        ("training/weights-1.index", "checkpoint.*export a SavedModel"),
        ("training/weights-1.data-00000-of-00001", "checkpoint.*export a SavedModel"),
    ],
)
def test_an_error_names_the_cause_and_the_remedy(built, arguments, message):
    assert re.search(message, error("run", *arguments.split(), cwd=built))


@pytest.mark.parametrize(
    ("part", "size", "message"),
    [
        ("variables/variables.index", None, "variables are missing.*copy the whole"),
        ("variables/variables.data-00000-of-00001", None, "variables are missing"),
        ("variables/variables.data-00000-of-00001", 100, "variables or assets are missing or dam"),
        ("assets/words.txt", None, "variables or assets are missing or damaged"),
        ("saved_model.pb", 3000, "SavedModel that is damaged or cut short"),
    ],
)
def test_a_saved_model_that_is_not_whole(built, tmp_path, part, size, message):
    folder = shutil.copytree(built / "net", tmp_path / "net")
    if size is None:
        (folder / part).unlink()
    else:
        os.truncate(folder / part, size)
    assert re.search(message, error("run", folder))


def test_other_files_are_named_for_what_they_are(built, tmp_path):
    (tmp_path / "saved_model.pbtxt").write_text("saved_model_schema_version: 1\n")
    assert "SavedModel in the text format" in error("run", tmp_path)
    for content, message in [
        (b"\x89HDF\r\n\x1a\n" + bytes(64), "Keras file"),
        (CONV.read_bytes()[:1000], "GraphDef that is damaged or cut short"),
        ((built / "net" / "saved_model.pb").read_bytes(), "only as saved_model.pb"),
    ]:
        (tmp_path / "model").write_bytes(content)
        assert message in error("run", tmp_path / "model")


def test_an_onnx_model_is_not_taken_for_one_by_its_name(model, tmp_path):
    renamed = shutil.copy(model, tmp_path / "saved_model.pb")
    assert run(renamed)["source"]["format"] == "onnxruntime"
