"""Fuzzes each reader, starting from its fixtures: fuzz.py SECONDS_EACH [FORMAT...]

The corpus, and any input that fails, are kept under build/fuzz.
"""

import gzip
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "fuzz"
FIXTURES = ROOT / "tests" / "fixtures"
LONGEST_INPUT = 32768
# For each of a recording's tables: the size of a row, and how many rows its seed keeps.
OPR_TABLES = [
    (64, 2),
    (2112, 1),
    (64, 4),
    (448, 5),
    (64, 4),
    (72, 64),
    (7168, 11),
    (1, 2500),
    (1024, 4),
    (4096, 2),
    (8, 2),
]


def unpacked(path: Path) -> bytes:
    """Changes to compressed bytes would seldom get past the checksum."""
    if path.suffix == ".opm":
        return subprocess.check_output(["zstd", "-dc", path])
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def shrunk(recording: bytes) -> bytes:
    """The least recording is 1 MiB, and nearly all of that is empty."""
    small = bytearray(recording[:512])
    for table, (size, count) in enumerate(OPR_TABLES):
        (offset,) = struct.unpack_from("<Q", recording, 88 + 16 * table)
        struct.pack_into("<QQ", small, 88 + 16 * table, len(small), count)
        small += recording[offset : offset + size * count]
    struct.pack_into("<Q", small, 24, len(small))
    return bytes(small)


def replies() -> dict[str, bytes]:
    """An agent's profiled runs, and its outputs, as agent/protocol/messages.h lays them out."""

    def text(content: bytes) -> bytes:
        return struct.pack("<Q", len(content)) + content

    tensor = text(b"float32") + struct.pack("<Q2qd", 2, 4, 8, 128)
    node = text(b"a") + text(b"MUL_MAT") + text(b"CPU") + struct.pack("<Q", 2) + 3 * tensor
    event = text(b"CONV_2D") + struct.pack("<H4q", 2, 10, 50, 0, 0)
    run = struct.pack("<qQ", 100, 1) + event + struct.pack("<?Q", False, 1) + node
    output = text(b"y") + struct.pack("<BQ2q", 12, 2, 1, 2) + text(bytes(8)) + bytes(8)
    return {
        "profiles": struct.pack("<BiQ", 1, 5, 1) + run + bytes(8),
        "outputs": struct.pack("<BiQ", 1, 6, 1) + output,
    }


def fuzz(name: str, seconds: int) -> bool:
    corpus = BUILD / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    if name == "numpy":
        np.save(corpus / "numbers", np.ones((2, 3), ">f4", order="F"))
        np.save(corpus / "text", np.array(["a", "bc"]))
    if name == "protocol":
        for kind, reply in replies().items():
            (corpus / kind).write_bytes(reply)
    for path in filter(Path.is_file, (FIXTURES / name).rglob("*")):
        (corpus / path.name).write_bytes(unpacked(path)[:LONGEST_INPUT])
    longest = LONGEST_INPUT
    if name == "opr":
        longest = (corpus / "small").write_bytes(shrunk(unpacked(FIXTURES / "opr" / "v1.opr.gz")))
    flags = [f"-max_total_time={seconds}", f"-max_len={longest}", "-timeout=10"]
    done = subprocess.run(
        [BUILD / "tests" / "fuzz_reader", *flags, corpus],
        cwd=BUILD,
        env=os.environ | {"OPMETER_FUZZ_FORMAT": name},
        capture_output=True,
        check=False,
    )
    lines = done.stderr.decode(errors="replace").splitlines()
    print(f"{name}:", *lines[-1 if done.returncode == 0 else -40 :], sep="\n  ", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    folders = {folder.name for folder in FIXTURES.iterdir() if folder.is_dir()}
    no_formats = {"fleet", "parquet"}
    every = ["numpy", "protocol", *sorted(folders - no_formats)]
    results = [fuzz(name, int(sys.argv[1])) for name in sys.argv[2:] or every]
    sys.exit(0 if all(results) else 1)
