"""XNNPACK's events name no node. In these models the right links are known all the same.

Convolutions of one type differ a thousandfold in their work, which no noise can hide.
"""

import pytest
from command import run
from tflite_models import Model

HEAVY, LIGHT = 512, 1


def by_node(model, folder, *outputs):
    result = run(model.outputs(*outputs).save(folder / "m.tflite"))
    assert {op["link"] for op in result["operators"]} <= {"linked", "inserted"}
    return {tuple(op["source_nodes"]): op for op in result["operators"]}, result["partitions"]


def start(int8):
    model = Model(int8)
    return model, model.input("large", [1, 32, 32, 32]), model.input("small", [1, 2, 2, 2])


def assert_heavy(operators, heavy, *light):
    for name in light:
        assert operators[heavy,]["type"] == operators[name,]["type"]
        assert operators[heavy,]["raw_ns"] > 20 * operators[name,]["raw_ns"]


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("place", range(3))
def test_parallel_branches_of_one_type(place, int8, tmp_path):
    model, large, small = start(int8)
    names = ["a", "b", "c"]
    for i, name in enumerate(names):
        model.conv(large if i == place else small, name, HEAVY if i == place else LIGHT)
    assert_heavy(by_node(model, tmp_path, *names)[0], names.pop(place), *names)


@pytest.mark.sanitized
@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("heavy_waits", [False, True])
def test_an_undelegated_node_reorders_branches(heavy_waits, int8, tmp_path):
    """`waits` comes before `free` in the file, and runs after it."""
    model, large, small = start(int8)
    slow, quick = (large, HEAVY), (small, LIGHT)
    waits, free = (slow, quick) if heavy_waits else (quick, slow)
    first = model.op("TANH", [waits[0]], "first", scale=1 / 128)
    model.op("QUANTIZE" if int8 else "ABS", [first], "second")
    model.conv(model.undelegated("second", "reversed"), "waits", waits[1])
    model.conv(free[0], "free", free[1])
    operators, partitions = by_node(model, tmp_path, "waits", "free")
    assert [part["last"] for part in partitions] == ["free", "reversed", "waits"]
    assert_heavy(operators, *(("waits", "free") if heavy_waits else ("free", "waits")))


def test_a_node_that_nothing_uses_takes_no_operator(tmp_path):
    model, large, small = start(False)
    model.conv(small, "unused", LIGHT)
    model.conv(large, "used", LIGHT)
    assert list(by_node(model, tmp_path, "used")[0]) == [("used",)]


def test_what_is_fused_goes_with_its_convolution(tmp_path):
    model = Model()
    x = model.input("x", [1, 8, 8, 4])
    edges = model.integers("edges", [[0, 0], [0, 0], [0, 0], [0, 4]])
    model.op("RELU", [model.conv(x, "wide", 8)], "fused")
    model.op("PAD", [x, edges], "padded", [1, 8, 8, 8])
    model.add("padded", model.conv(x, "narrow", 8, side=1), "sum", relu=True)
    model.op("RELU6", [model.op("TANH", ["sum"], "tanh")], "apart")
    result = run(model.outputs("fused", "apart").save(tmp_path / "m.tflite"))
    found = sorted((op["source_nodes"], op["type"].split(" (")[0]) for op in result["operators"])
    assert found == [
        (["apart"], "Clamp"),
        (["narrow"], "Fully Connected"),
        (["padded"], "Constant Pad"),
        (["sum"], "Add"),
        (["sum"], "Clamp"),
        (["tanh"], "TanH"),
        (["wide", "fused"], "Convolution"),
    ]


def test_a_gpu_may_reorder_branches_so_their_links_say_so(software_gpu, tmp_path):
    model = Model()
    stem = model.conv(model.input("x", [1, 8, 8, 4]), "stem", 4)
    path = model.outputs(model.conv(stem, "a", 4), model.conv(stem, "b", 8)).save(tmp_path / "m")
    result = run(path, "--backend", "webgpu")
    links = sorted((op["link"], sorted(op["source_nodes"])) for op in result["operators"])
    assert [link for link in links if link[0] != "inserted"] == [
        ("ambiguous", ["a", "b"]),
        ("ambiguous", ["a", "b"]),
        ("linked", ["stem"]),
    ]
    assert result["linked_share"] < 1
