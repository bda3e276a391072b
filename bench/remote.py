"""Is the latency that is measured through ssh that of a local run, however slow the link is?

The target is this machine, through a real sshd on loopback. As in latency.py, each pair is a fresh
command of each kind, making the same number of runs, and the two take turns. Each is first let run
alone until its worker is under way, since the remote one takes longer to get there. A row of one
local command against another shows what the machine's noise alone does to the ratio.
"""

import argparse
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

from harness import Inputs, bare_loop, describe_machine, opmeter_command
from latency import RUNS_PER_TURN, SHORTEST_TURN, TOLERANCE, cases, with_children

sys.path.append(str(Path(__file__).resolve().parent.parent / "scripts"))
from loopback_ssh import Board, board_in

PAIRS = 16
SECONDS = 1.5
DELAYS = (0, 0.1)
MODELS = ("silero.onnx", "ppocr_cls.onnx", "minilm.onnx")


class Side:
    """One command, with the processes on the board if it has any."""

    def __init__(self, command: list[str], board: Board | None, stack: ExitStack) -> None:
        self.output = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self.desk = subprocess.Popen(command, stdout=self.output, stderr=subprocess.DEVNULL)
        stack.callback(self.desk.kill)
        self.root = board.server.pid if board else self.desk.pid
        self.worker = Path("/nowhere")

    def processes(self) -> list[int]:
        with suppress(OSError):
            return sorted({*with_children(self.desk.pid), *with_children(self.root)})
        return self.processes()

    def send(self, number: int) -> None:
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def await_runs(self, load_seconds: float) -> None:
        """Until its first worker has used more processor time than loading takes."""
        while self.desk.poll() is None:
            for folder in (Path(f"/proc/{pid}") for pid in self.processes()):
                with suppress(OSError):
                    used = int((folder / "schedstat").read_text().split()[0]) / 1e9
                    if b"--worker" in (folder / "cmdline").read_bytes() and used > load_seconds:
                        self.worker = folder
                        return
            time.sleep(0.005)
        raise SystemExit(f"{self.desk.args!r} ended early")

    def median(self) -> float:
        self.send(signal.SIGCONT)
        if self.desk.wait() != 0:
            raise SystemExit(f"{self.desk.args!r} failed")
        self.output.seek(0)
        return float(json.load(self.output)["latency_ns"]["median"])


def ratio_of_pair(local: list[str], board: Board | None, turn: float, order: int) -> float:
    """Without a board, both commands are local."""
    remote = [*local, "--on", "ssh://board", "--runtime-lib", sys.prefix] if board else local
    with ExitStack() as stack:
        sides = []
        for command, place in [(remote, board), (local, None)][::order]:
            sides.append(Side(command, place, stack))
            sides[-1].await_runs(0.4)
            sides[-1].send(signal.SIGSTOP)
        # A side that has done its timing waits, so that its profiling does not slow the other.
        while timing := [side for side in sides if side.worker.exists()]:
            for side in timing:
                side.send(signal.SIGCONT)
                time.sleep(turn)
                side.send(signal.SIGSTOP)
        there, here = [side.median() for side in sides][::order]
    return there / here


def print_row(label: str, command: list[str], board: Board | None, turn: float) -> float:
    """Returns the median ratio."""
    ratios = [ratio_of_pair(command, board, turn, (-1) ** i) for i in range(PAIRS)]
    ratio = statistics.median(ratios)
    print(f"  {label:36} {ratio:.3f} ({min(ratios):.3f} to {max(ratios):.3f})", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="the folder that ./dev downloads into")
    parser.add_argument("--only", default="", help="a part of the names of the models to run")
    arguments = parser.parse_args()

    print(f"Latency through ssh over a local run's: median (range) of {PAIRS} pairs")
    print(describe_machine())
    missed = False
    with tempfile.TemporaryDirectory() as name, board_in(Path(name), arguments.cache) as board:
        os.environ["PATH"] = board.path()
        for file in (one for one in MODELS if arguments.only in one):
            model, inputs = arguments.cache / "models" / file, Inputs(Path(name), cases()[file])
            latency = bare_loop([model], inputs, 1, runs=20)[0] / 1e9
            runs = round(SECONDS / latency)
            flags = "--input", inputs.npz, "--threads", 1, "--runs", runs, "--warmup", runs // 3
            command = opmeter_command("run", model, *flags)
            turn = max(SHORTEST_TURN, RUNS_PER_TURN * latency)
            print_row(f"{file}, local on both sides", command, None, turn)
            for board.wire.delay in DELAYS:
                label = f"{file}, {board.wire.delay * 1000:.0f} ms each way"
                missed |= abs(print_row(label, command, board, turn) - 1) > TOLERANCE
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
