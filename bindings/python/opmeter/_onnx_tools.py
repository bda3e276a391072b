"""Runs one of the tools of `opmeter optimize`: _onnx_tools.py REQUEST.json FROM.onnx TO.onnx

It prints "ok", or why the tool failed. With no arguments it prints "ok" if the tools are installed.
It stands alone, since the command also runs it where the package is not installed.
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

Request = dict[str, Any]


def _load(path: Path, **options: Any) -> Any:
    import onnx

    return onnx.load(path, **options)


def _save(model: Any, path: Path) -> None:
    import onnx

    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data")


def _upgraded(source: Path, opset: int) -> Path:
    import onnx

    model = onnx.load(source, load_external_data=False)
    if any(one.domain in ("", "ai.onnx") and one.version >= opset for one in model.opset_import):
        return source
    model = onnx.version_converter.convert_version(model, opset)
    least = onnx.helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True)
    model.ir_version = max(model.ir_version, least)
    onnx.save(model, source)
    return source


def convert(_request: Request, source: Path, result: Path) -> None:
    source.rename(result)


def simplify(_request: Request, source: Path, result: Path, **options: Any) -> None:
    import onnxslim

    _save(onnxslim.slim(_load(source), **options), result)


def prepare(request: Request, source: Path, result: Path) -> None:
    simplify(request, source, result, skip_fusion_patterns=["FusionGemm"])


def fuse(_request: Request, source: Path, result: Path) -> None:
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_by_fusion

    # Each kind knows its own spellings of attention. The first also does what all of them do.
    fused = []
    for kind in "bert", "vit", "gpt2":
        options = FusionOptions(kind)
        # By default it only counts a mask's ones, which is wrong unless the padding is at the end.
        if kind != "vit":
            options.use_raw_attention_mask(True)
        try:
            fused.append(optimize_by_fusion(_load(source), kind, optimization_options=options))
        except Exception:
            if kind == "bert":
                raise
        if any("Attention" in node.op_type for node in fused[-1].nodes()):
            break
        del fused[1:]
    fused[-1].topological_sort()
    _save(fused[-1].model, result)


def _left_in_float(request: Request) -> list[str]:
    # The quantiser makes a MatMul of a Gemm before it looks at the list.
    return [name + ending for name in request["left_in_float"] for ending in ("", "_MatMul")]


def dynamic(request: Request, source: Path, result: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # The standard has an Attention too, which the quantiser does not know.
    nodes = _load(source, load_external_data=False).graph.node
    fused = {"Attention"} & {node.op_type for node in nodes if node.domain == "com.microsoft"}
    del nodes
    quantize_dynamic(
        source,
        result,
        op_types_to_quantize=["MatMul", *fused, *["LSTM"] * request.get("lstm", False)],
        per_channel=request["per_channel"],
        reduce_range=request["reduce_range"],
        weight_type=QuantType.QInt8 if request["signed"] else QuantType.QUInt8,
        nodes_to_exclude=_left_in_float(request),
        use_external_data_format=True,
        extra_options={"EnableSubgraph": True, "DefaultTensorType": 1},
    )


def _keep_in_float(path: Path, names: set[str]) -> None:
    """As it loads, the runtime quantises a layer between two quantised ones, with one scale for all
    of its weights. A Sum of one tensor in front of the layer prevents that."""
    import onnx

    model = onnx.load(path, load_external_data=False)
    nodes = model.graph.node
    dequantised = {one.output[0] for one in nodes if one.op_type == "DequantizeLinear"}
    for place, node in reversed(list(enumerate(nodes))):
        has_weights = node.op_type in ("Conv", "ConvTranspose", "Gemm")
        if has_weights and node.name in names and node.input[0] in dequantised:
            name = f"{node.name}_in_float"
            barrier = onnx.helper.make_node("Sum", [node.input[0]], [name], name)
            node.input[0] = name
            nodes.insert(place, barrier)
    onnx.save(model, path)


def static(request: Request, source: Path, result: Path) -> None:
    import numpy as np
    from onnxruntime.quantization import CalibrationMethod, QuantType, quantize_static

    class Samples:
        def __init__(self, files: list[Path]) -> None:
            self._all: Iterator[Request] = (dict(np.load(file)) for file in files)

        def get_next(self) -> Request | None:
            return next(self._all, None)

    # A histogram is made of every activation of every sample, all held at once.
    most = None if request["calibration"] == "MinMax" else 16
    quantize_static(
        source,
        result,
        Samples(sorted(Path("samples").iterdir())[:most]),
        op_types_to_quantize=["Conv", "MatMul", "Gemm"] if request["only_products"] else None,
        per_channel=request["per_channel"],
        reduce_range=request["reduce_range"],
        activation_type=QuantType.QInt8 if request["signed"] else QuantType.QUInt8,
        weight_type=QuantType.QInt8,
        nodes_to_exclude=_left_in_float(request),
        use_external_data_format=True,
        calibrate_method=CalibrationMethod[request["calibration"]],
    )
    _keep_in_float(result, set(request["left_in_float"]))


def blocks(request: Request, source: Path, result: Path) -> None:
    from onnxruntime.quantization import matmul_nbits_quantizer as quantiser

    settings = quantiser.DefaultWeightOnlyQuantConfig(
        block_size=request["block"],
        is_symmetric=request["symmetric"],
        accuracy_level=4,  # The products are in int8.
        bits=request["bits"],
    )
    model = _load(source)
    opsets = {one.domain: one.version for one in model.opset_import}
    made = quantiser.MatMulNBitsQuantizer(
        model, bits=request["bits"], algo_config=settings, nodes_to_exclude=_left_in_float(request)
    )
    made.process()
    # It raises the opset's number for operators that it does not use here.
    for one in made.model.model.opset_import:
        one.version = opsets.get(one.domain, one.version)
    _save(made.model.model, result)


def main(arguments: list[str]) -> str:
    if not arguments:
        packages = "onnx", "onnx_ir", "onnxruntime", "onnxslim", "sympy"
        return "ok" if all(find_spec(name) for name in packages) else ""
    file, source, result = map(Path, arguments)
    request = json.loads(file.read_bytes())
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.chdir(source.parent)
    tempfile.tempdir = str(source.parent)
    tools = convert, simplify, prepare, fuse, dynamic, static, blocks
    try:
        tool = next(one for one in tools if one.__name__ == request["tool"])
        tool(request, _upgraded(source, request.get("opset", 0)), result)
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:300]
    return "ok"


if __name__ == "__main__":
    # The tools print to stdout too.
    with os.fdopen(os.dup(1), "w", errors="replace") as answer:
        os.dup2(2, 1)
        answer.write(main(sys.argv[1:]))
