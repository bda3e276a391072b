"""Are a decoder's figures those of the runtimes' own tools, and a recording's those of `run`?

opmeter and its peer take turns, each in a fresh process, in alternating order. A figure is the
median over the rounds of opmeter's tokens a second over the peer's.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import BUILD, describe_machine, opmeter

GENAI, GGUF = "smollm_genai", "smollm_q4_0.gguf"
NEW_TOKENS = 16
# By context: the rounds, and the peer's repeats in each, which last about as long as opmeter's.
PLAN = {128: (5, 8), 2048: (3, 2)}
MOST_SECONDS, LEAST_LINKED, LEAST_COUNTED, MOST_POINTS = 30, 0.99, 0.95, 5
Rates = dict[str, float]


def output(*words: object) -> Any:
    return json.loads(subprocess.check_output(list(map(str, words)), stderr=subprocess.DEVNULL))


def phases(result: Any) -> dict[str, Any]:
    return {one["name"]: one for one in result["generation"]["phases"]}


class Bench:
    def __init__(self, cache: Path, threads: int) -> None:
        self.models, self.llama, self.threads = cache / "models", cache / "llama" / "fast", threads

    def run(self, name: str, *flags: object) -> dict[str, Any]:
        library = ["--runtime-lib", self.llama] if name == GGUF else []
        return phases(opmeter("run", self.models / name, *library, *flags))

    def chat(self, context: int, turns: int) -> list[object]:
        program = Path(__file__).with_name("genai_loop.py")
        return [
            sys.executable,
            program,
            self.models / GENAI,
            self.threads,
            context,
            NEW_TOKENS,
            turns,
        ]

    def genai(self, context: int, repeats: int) -> Rates:
        return dict(output(*self.chat(context, repeats + 1)))

    def llama_bench(self, context: int, repeats: int) -> Rates:
        program = self.llama / "llama_cpp" / "lib" / "llama-bench"
        command = program, "-m", self.models / GGUF, "-t", self.threads, "-fa", "auto", "-o", "json"
        (prefill,) = output(*command, "-p", context, "-n", 0, "-r", repeats)
        (decode,) = output(*command, "-p", 0, "-n", NEW_TOKENS, "-d", context, "-r", 16)
        return {
            "prefill": context * 1e9 / prefill["avg_ns"],
            "decode": NEW_TOKENS * 1e9 / decode["avg_ns"],
        }

    def defaults(self) -> bool:
        met = True
        for name in GENAI, "smollm_optimum", GGUF, "whisper":
            start = time.monotonic()
            found = self.run(name).values()
            seconds = time.monotonic() - start
            linked = min(one["linked_share"] for one in found)
            counted = min(one["roofline"]["modelled_share"] for one in found)
            print(f"  {name:18} {seconds:.1f} s, {linked:.1%} linked, {counted:.1%} counted")
            met &= seconds <= MOST_SECONDS and linked >= LEAST_LINKED and counted >= LEAST_COUNTED
        return met

    def against(self, name: str, peer: Callable[[int, int], Rates], tolerance: float) -> bool:
        met = True
        for context, (rounds, repeats) in PLAN.items():
            ratios: dict[str, list[float]] = {"prefill": [], "decode": []}
            for number in range(rounds):
                theirs = peer(context, repeats) if number % 2 == 0 else {}
                ours = self.run(name, "--context", context, "--threads", self.threads)
                for phase, rate in (theirs or peer(context, repeats)).items():
                    ratios[phase].append(ours[phase]["tokens_per_second"] / rate)
            for phase, each in ratios.items():
                ratio = statistics.median(each)
                print(
                    f"  {name:18} {phase:7} at {context:4}: {ratio:.3f} ({min(each):.3f} to"
                    f" {max(each):.3f}), at {ours[phase]['tokens_per_second']:.0f} tokens/s",
                    flush=True,
                )
                met &= abs(ratio - 1) <= tolerance
        return met

    def recording(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            output(BUILD / "bin" / "opmeter", "record", "-o", folder, "--", *self.chat(128, 20))
            recorded = phases(opmeter("show", folder))
        met = True
        for phase, measured in self.run(GENAI, "--threads", self.threads).items():
            gaps: Counter[str] = Counter()
            for sign, side in (1, measured), (-1, recorded[phase]):
                gaps.update(
                    {"unattributed": sign * side["unattributed_ns"] / side["latency_ns"]["mean"]}
                )
                for op in side["operators"]:
                    gaps.update({op["type"]: sign * op["share"]})
            points = 50 * sum(map(abs, gaps.values()))
            samples = recorded[phase]["profiler"]["runs"]
            print(f"  {phase:7} {points:.1f}% of the time is in another type, on {samples} samples")
            met &= points <= MOST_POINTS
        return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="the folder with models and llama")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", default="", help="a word from the headings of the parts to run")
    arguments = parser.parse_args()
    bench = Bench(arguments.cache, arguments.threads)
    parts: dict[str, Callable[[], bool]] = {
        "With no flags": bench.defaults,
        "Over llama-bench": lambda: bench.against(GGUF, bench.llama_bench, 0.05),
        "Over onnxruntime-genai": lambda: bench.against(GENAI, bench.genai, 0.1),
        "A recording against `run`": bench.recording,
    }
    print(describe_machine())
    missed = False
    for heading, part in parts.items():
        if arguments.only in heading:
            print(heading, flush=True)
            missed |= not part()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
