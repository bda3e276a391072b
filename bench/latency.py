"""Does opmeter report the latency that a bare loop over the runtime's C API has?

Each pair is a fresh process of each, making the same number of runs on the same inputs. A shared
machine's speed wanders by tens of percent within seconds, so the two take turns: one is stopped
while the other has a slice. The run that a stop cuts is slow on both sides, and moves no median.
The figure is the median over the pairs of opmeter's median latency over the loop's.
"""

import argparse
import itertools
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from harness import Arrays, Inputs, bare_command, bare_loop, describe_machine, opmeter_command

FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "fixtures"
PAIRS = 10
SECONDS = 1.5
SHORTEST_TURN = 0.03
RUNS_PER_TURN = 6
FEWEST_TURNS = 12
TOLERANCE = 0.03


def cases() -> dict[str, Arrays]:
    random = np.random.default_rng(0)
    return {
        "silero.onnx": {
            "input": random.random((1, 576), np.float32),
            "state": np.zeros((2, 1, 128), np.float32),
            "sr": np.array(16000),
        },
        "ppocr_cls.onnx": {"x": random.random((1, 3, 48, 192), np.float32)},
        "magika.onnx": {"bytes": random.integers(0, 256, (1, 2048), np.int32)},
        "minilm.onnx": {
            "input_ids": random.integers(0, 30000, (1, 128)),
            "attention_mask": np.ones((1, 128), np.int64),
            "token_type_ids": np.zeros((1, 128), np.int64),
        },
        "while_f32.tflite": {"input": random.random((32, 64), np.float32)},
        "face_detection_short_range.tflite": {"input": random.random((1, 128, 128, 3), np.float32)},
        "hand_landmark_lite.tflite": {"input_1": random.random((1, 224, 224, 3), np.float32)},
        "conv.graphdef.pb": {"input:0": random.random((1, 64, 64, 3), np.float32)},
    }


def with_children(pid: int) -> list[int]:
    """At any depth: the model runs in a child of opmeter's agent."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return [pid, *(one for child in children for one in with_children(child))]


def send(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, FileNotFoundError):
        for pid in with_children(process.pid):
            os.kill(pid, number)


def take_turns(commands: list[list[str]], turn: float) -> list[bytes]:
    """Each command's output. When one ends, the other goes on alone."""
    with ExitStack() as stack:
        outputs = [stack.enter_context(tempfile.TemporaryFile()) for _ in commands]
        processes = []
        for command, output in zip(commands, outputs, strict=True):
            processes.append(subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL))
            stack.callback(processes[-1].kill)
            send(processes[-1], signal.SIGSTOP)
        for process in itertools.cycle(processes):
            if any(other.poll() is not None for other in processes):
                break
            send(process, signal.SIGCONT)
            time.sleep(turn)
            send(process, signal.SIGSTOP)
        for process in processes:
            if process.poll() is None:
                send(process, signal.SIGCONT)
            if process.wait() != 0:
                raise SystemExit(f"{process.args!r} failed")
        return [os.pread(output.fileno(), output.tell(), 0) for output in outputs]


def ratios_for(model: Path, inputs: Inputs, threads: int) -> list[float]:
    latency = bare_loop([model], inputs, threads, runs=20)[0] / 1e9
    turn = max(SHORTEST_TURN, RUNS_PER_TURN * latency)
    runs = round(max(SECONDS, FEWEST_TURNS * turn) / latency)
    flags = ["--input", inputs.npz, "--threads", threads, "--runs", runs, "--warmup", runs // 5]
    commands = [opmeter_command("run", model, *flags), bare_command([model], inputs, threads, runs)]
    ratios = []
    for pair in range(PAIRS):
        order = 1 if pair % 2 == 0 else -1
        ours, bare = take_turns(commands[::order], turn)[::order]
        ratios.append(json.loads(ours)["latency_ns"]["median"] / int(bare))
    return ratios


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder of downloaded models")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", default="", help="a part of the names of the models to run")
    arguments = parser.parse_args()

    print(f"Latency over a bare loop's: median (range) of {PAIRS} pairs; {describe_machine()}")
    missed = False
    for name, arrays in cases().items():
        if arguments.only not in name:
            continue
        model = next(FIXTURES.rglob(name), arguments.models / name)
        with tempfile.TemporaryDirectory() as folder:
            ratios = ratios_for(model, Inputs(Path(folder), arrays), arguments.threads)
        ratio = statistics.median(ratios)
        within = abs(ratio - 1) <= TOLERANCE
        missed |= not within
        verdict = "within the target" if within else "outside"
        print(f"  {name:34} {ratio:.3f} ({min(ratios):.3f} to {max(ratios):.3f})  {verdict}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
