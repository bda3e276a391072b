"""What the benchmarks share: starting opmeter and its peer, the bare loop."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from onnx.helper import np_dtype_to_tensor_dtype

BUILD = Path(__file__).resolve().parent.parent / "build" / "release"
Arrays = Mapping[str, np.ndarray]


def opmeter_command(*arguments: object) -> list[str]:
    return [str(word) for word in (BUILD / "bin" / "opmeter", *arguments, "--json")]


def opmeter(*arguments: object) -> Any:
    done = subprocess.run(opmeter_command(*arguments), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def record(folder: Path, model: Path, seconds: float, cases: Path) -> Path:
    """Adds one process of replay.py to the folder."""
    program = sys.executable, Path(__file__).with_name("replay.py"), model, seconds, cases
    words = BUILD / "bin" / "opmeter", "record", "-o", folder, "--", *program
    subprocess.run([str(word) for word in words], check=True, stderr=subprocess.DEVNULL)
    return folder


@cache
def doctor() -> Any:
    return opmeter("doctor")


def library_of(runtime: str) -> str:
    (library,) = (one["library"] for one in doctor()["runtimes"] if one["name"] == runtime)
    return str(library)


def describe_machine() -> str:
    found = (one for one in doctor()["runtimes"] if one["library"])
    versions = ", ".join(f"{one['name']} {one['version']}" for one in found)
    return f"{doctor()['machine']}; {versions}"


class Inputs:
    """One set of arrays, saved in the form that each side reads."""

    def __init__(self, folder: Path, arrays: Arrays) -> None:
        self.npz = folder / "inputs.npz"
        self.raw = folder / "inputs.raw"
        np.savez(self.npz, allow_pickle=False, **arrays)
        with self.raw.open("wb") as file:
            for name, array in arrays.items():
                kind = np_dtype_to_tensor_dtype(array.dtype)
                fields = [name, kind, array.ndim, *array.shape, array.nbytes]
                file.write(" ".join(map(str, fields)).encode() + b"\n" + array.tobytes())


def bare_command(models: Sequence[Path], inputs: Inputs, threads: int, runs: int) -> list[str]:
    runtime = {".onnx": "onnxruntime", ".tflite": "litert", ".pb": "tensorflow"}[models[0].suffix]
    loop = "bare_loop" if runtime == "onnxruntime" else f"bare_loop_{runtime}"
    output = ["output:0"] if runtime == "tensorflow" else []
    words = [
        BUILD / "bench" / loop,
        library_of(runtime),
        threads,
        runs,
        inputs.raw,
        *models,
        *output,
    ]
    return [str(word) for word in words]


def bare_loop(models: Sequence[Path], inputs: Inputs, threads: int, runs: int) -> list[int]:
    """Each model's median latency in nanoseconds, from one fresh process."""
    output = subprocess.check_output(
        bare_command(models, inputs, threads, runs), stderr=subprocess.DEVNULL
    )
    return [int(line) for line in output.split()]
