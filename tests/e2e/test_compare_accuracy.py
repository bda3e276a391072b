"""What `compare` says of two models' outputs and layers."""

import numpy as np
import onnxruntime as ort
import pytest
from command import codes, error, report, run_on, text
from models import node, save, weights
from onnxruntime import quantization
from quantising import BAD, WIDTH, samples, stack
from tflite_models import Model, filled

BRIEF = "--seconds", 0.1, "--threads", 1


def test_class_scores_have_their_agreement(tmp_path):
    first, second = weights(WIDTH, 20), weights(WIDTH, 20) + np.roll(weights(WIDTH, 20), 1, 0)
    nodes = [node("MatMul", "x w", "logits"), node("Identity", "logits", "embedding")]
    a, b = (
        save(tmp_path / name, nodes, {"x": [1, 1, WIDTH]}, "logits embedding", {"w": matrix})
        for name, matrix in (("a.onnx", first), ("b.onnx", second))
    )
    folder = samples(tmp_path / "samples", 50, rows=1)
    x = np.stack([np.load(file).ravel() for file in folder.iterdir()])
    ranks = np.argmax(np.argsort(-(x @ second)) == (x @ first).argmax(1)[:, None], 1)
    outputs = report("compare", a, b, "--inputs", folder, *BRIEF)["outputs"]
    logits, embedding = outputs["shared"]
    assert logits["top1_agreement"] == np.mean(ranks == 0) < np.mean(ranks < 5) < 1
    assert logits["top5_agreement"] == np.mean(ranks < 5)
    assert (embedding["top1_agreement"], outputs["equal"]) == (None, False)
    assert f"{100 * np.mean(ranks > 0):.1f}% of the top-1 choices change" in outputs["summary"]
    assert "outputs  identical" in text("compare", a, a, *BRIEF)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, folder):
        self.all = ({"x": np.load(file)} for file in folder.iterdir())

    def get_next(self):
        return next(self.all, None)


@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QOperator"])
def test_the_layer_that_quantises_badly_comes_first(form, tmp_path):
    a, b, folder = stack(tmp_path / "a.onnx"), tmp_path / "b.onnx", samples(tmp_path / "s", 2)
    if form == "dynamic":
        quantization.quantize_dynamic(a, b, reduce_range=True)
    else:
        settings = {"activation_type": quantization.QuantType.QUInt8, "reduce_range": True}
        quantization.quantize_static(
            a, b, Calibration(folder), quantization.QuantFormat[form], **settings
        )
    result = report("compare", a, b, "--inputs", folder, "--layers", *BRIEF)
    first, *others = layers = result["layer_errors"]
    assert (first["node"], first["tensor"]) == (BAD, "p2")
    assert first["lost_db"] > 15 + max(one["lost_db"] for one in others)
    by_node = {one["node"]: one for one in layers}
    # The next layer is as wrong, through no fault of its own.
    assert by_node["P3"]["sqnr_db"] < 5 < 25 < by_node["P3"]["own_sqnr_db"]
    assert by_node["P0"]["sqnr_db"] == by_node["P0"]["own_sqnr_db"]
    assert min(first["a_ns"], first["b_ns"]) > 0


def dense_tflite(path, signature, spoilt=None):
    model = Model()
    x = model.input("x", [1, 32])
    for layer in range(4):
        values = np.roll(weights(32, 32), layer, 0) / 6
        values = np.round(values * 4) / 4 if layer == spoilt else values
        matrix = model.tensor(f"w{layer}", [32, 32], values=values)
        options = filled("FullyConnectedOptions")
        x = model.op("FULLY_CONNECTED", [x, matrix], f"dense{layer}", options=options)
    return model.outputs(x, signature=signature).save(path)


@pytest.mark.sanitized
@pytest.mark.parametrize("signature", [None, "serve"])
def test_a_tflite_model_has_its_layers_and_its_inner_tensors(signature, tmp_path):
    a, b = (
        dense_tflite(tmp_path / "a.tflite", signature),
        dense_tflite(tmp_path / "b.tflite", signature, spoilt=1),
    )
    layers = report("compare", a, b, "--layers", *BRIEF)["layer_errors"]
    assert [(one["node"], one["lost_db"] > 0) for one in layers] == [
        ("dense1", True),
        *((f"dense{layer}", False) for layer in (0, 2, 3)),
    ]
    assert [one["sqnr_db"] is None for one in layers] == [False, True, False, False]
    x = weights(1, 32)
    _, found = run_on(a, {"x": x}, tmp_path, "--output-name", "dense0")
    np.testing.assert_allclose(found["dense0"], x @ (weights(32, 32) / 6).T, atol=1e-5)


def test_an_inner_tensor_is_an_output_when_it_is_named(tmp_path, apart):
    path = stack(tmp_path / "m.onnx", save_as_external_data=True)
    x = weights(1, 2, WIDTH)
    _, found = run_on(
        path, {"x": x}, tmp_path, "--output-name", "a0", "--output-name", "hidden", *apart
    )
    np.testing.assert_allclose(
        found["a0"], np.tanh(x @ weights(WIDTH, WIDTH) * 1.4 / WIDTH**0.5), atol=1e-5
    )
    np.testing.assert_allclose(
        found["hidden"], ort.InferenceSession(path).run(None, {"x": x})[0], atol=1e-5
    )
    assert "no node of the main graph" in error("run", path, "--output-name", "a9")


def test_models_with_no_tensor_in_common_say_so(tmp_path):
    a, b = (save(tmp_path / f"{y}.onnx", [node("Sin", "x", y)], {"x": [4]}, y) for y in "ab")
    result = report("compare", a, b, "--layers", *BRIEF)
    assert (result["layer_errors"], "no_layer_errors" in codes(result)) == (None, True)
