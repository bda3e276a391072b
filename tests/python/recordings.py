"""Many recordings, made from a few real ones by changing their bytes.

See docs/internals/opr-format.md.
"""

import re
import struct
from functools import cache
from pathlib import Path

import numpy as np
import opmeter
import pyarrow as pa

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
REAL = FIXTURES / "fleet"
OPERATORS = ["first", "wave", "second", "squash", "third", "share"]
RUNS = 600
LANES, MODELS, ROWS, SERIES, TEXT = 1, 3, 5, 6, 7
ROW = np.dtype(
    [("kind", "u1"), ("", "V7"), ("text", "<u4", 2), ("key", "<u8"), ("totals", "<u8", (2, 3))]
)


@cache
def templates():
    """Each with what the profiler added to a call, in nanoseconds."""
    files = sorted([*REAL.glob("old/*"), *REAL.glob("again/*")])
    return [
        (
            pa.input_stream(file).read(),
            opmeter.load(file)["profiler"]["removed_per_call_ns"],
        )
        for file in files
    ]


def table(content, number, dtype):
    offset, count = struct.unpack_from("<QQ", content, 88 + 16 * number)
    return np.frombuffer(content, dtype, count, offset)


def replace(content, old, new):
    assert len(old) == len(new)
    start = content.index(old.encode())
    content[start : start + len(old)] = new.encode()


def scale_operators(content, cost_ns, speed, factors):
    """The process's speed scales the profiler's cost too, and an operator's factor does not."""
    rows, text = table(content, ROWS, ROW), table(content, TEXT, "u1")
    cells = table(content, LANES, ("<u8", 264))[:, :256].reshape(-1, 64, 4)
    (nanos_per_tick,) = struct.unpack_from("<d", content, 32)
    work = new_work = gained = 0
    for number in np.flatnonzero(rows["kind"] == 2):
        start, size = rows["text"][number]
        name = text[start : start + size].tobytes().split(b"\0")[0].decode()
        owners = [cells[lane, cell, 1:] for lane, cell in np.argwhere(cells[..., 0] == number + 1)]
        for totals in [rows["totals"][number, 0], *owners] if name in factors else []:
            raw = int(totals[2])
            own = max(raw - int(totals[0]) * cost_ns / nanos_per_tick, 0)
            work, new_work = work + own, new_work + own * factors[name] * speed
            totals[1:] = (raw + own * (factors[name] - 1)) * speed
            gained += int(totals[2]) - raw
    model = table(content, MODELS, ("<u8", 56))[2]
    # The unsampled runs take as much longer as the operators now do.
    slower = new_work / work
    for series in table(content, SERIES, ("<u8", 896)):
        if series[2]:
            series[2:5] = (
                int(series[2] * slower),
                ~np.uint64(~series[3] * slower),
                series[4] * slower,
            )
    model[4] = int(model[4]) + gained * nanos_per_tick


def generate(
    folder, count, seed, version="1.32.0", processor="AMD EPYC", speed=1, slower=None, renamed=None
):
    """Each process has a speed of its own, and so does each operator in it."""
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        template, cost_ns = templates()[random.integers(len(templates()))]
        content = bytearray(template)
        identity = re.search(rb'"id":"\d+-(\w+)"', content)[1].decode()
        replace(content, identity, f"{seed:08x}{number:08x}"[-len(identity) :])
        replace(content, '"host":"a"', f'"host":"{number % 10}"')
        replace(content, "1.32.0", version)
        replace(content, "AMD EPYC", processor)
        own = speed * random.lognormal(sigma=0.05)
        factors = {name: random.lognormal(sigma=0.03) for name in OPERATORS}
        for name, factor in (slower or {}).items():
            factors[name] *= factor
        scale_operators(content, cost_ns, own, factors)
        if renamed:
            replace(content, *renamed)
        packed = pa.Codec("zstd").compress(content, asbytes=True)
        (folder / f"{seed}-{number}.opr.zst").write_bytes(packed)
    return folder
