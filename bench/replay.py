"""An unchanged program for `opmeter record`: replay.py MODEL SECONDS CASES.npz

It runs the model on one thread, on the cases in turn. Each key of the archive is PLACE/INPUT, and
`order` has the places.
"""

import itertools
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime as ort

Feed = dict[str, np.ndarray]


def save_cases(path: Path, cases: list[Feed], order: list[int]) -> Path:
    arrays = {f"{i}/{name}": array for i, case in enumerate(cases) for name, array in case.items()}
    np.savez(path, allow_pickle=False, order=order, **arrays)
    return path


def feeds(path: Path) -> Iterator[Feed]:
    cases: dict[int, Feed] = {}
    with np.load(path) as archive:
        for key in set(archive) - {"order"}:
            place, name = key.split("/", 1)
            cases.setdefault(int(place), {})[name] = archive[key]
        return itertools.cycle([cases[place] for place in archive["order"]])


def session_of(model: Path, profile_prefix: Path | None = None) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    if profile_prefix:
        options.enable_profiling, options.profile_file_prefix = True, str(profile_prefix)
    return ort.InferenceSession(model, options)


def run_for(session: ort.InferenceSession, cases: Iterator[Feed], seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        session.run(None, next(cases))


if __name__ == "__main__":
    run_for(session_of(Path(sys.argv[1])), feeds(Path(sys.argv[3])), float(sys.argv[2]))
