"""Follows each guide in docs/guides: its `sh` blocks run in order, on small models."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from command import CACHE, OPMETER, ROOT
from decoders import LLAMAS, TEXT, as_gguf, make_weights
from loopback_ssh import board_in
from models import node, save, weights
from quantising import lookup, samples, stack

GUIDES = ROOT / "docs" / "guides"
# The guides' commands measure for minutes. This stands in front of them, and shortens that.
BRIEFLY = """
opmeter() {{
  case $1 in
    run) set -- "$@" --threads 1 --seconds 0.2 {more} ;;
    compare | optimize | tune) set -- "$@" --threads 1 --seconds {seconds} {more} ;;
  esac
  {opmeter} "$@"
}}
"""


class Reader:
    def __init__(self, guide, folder):
        self.blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (GUIDES / f"{guide}.md").read_text())
        self.folder = folder
        self.flags = ()  # For every command that measures.

    def run(self, block, status=0, seconds=1):
        more, opmeter = shlex.join(map(str, self.flags)), shlex.quote(str(OPMETER))
        script = BRIEFLY.format(more=more, opmeter=opmeter, seconds=seconds)
        script += re.sub(r"--seconds \S+", "", block)
        path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
        done = subprocess.run(
            ["sh", "-c", script],
            cwd=self.folder,
            env=os.environ | {"PATH": path},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def step(self, **options):
        """Runs the next block, and gives what it printed."""
        return self.run(self.blocks.pop(0), **options)


@pytest.fixture
def reader(request, tmp_path):
    """Of the guide that the test is named after. The test must use all of its blocks."""
    reader = Reader(request.node.name.removeprefix("test_").replace("_", "-"), tmp_path)
    yield reader
    assert reader.blocks == []


def assert_shows(output, *patterns):
    """A report wraps its sentences, so any run of white space counts as one space."""
    for pattern in patterns:
        assert re.search(pattern, " ".join(output.split())), f"no {pattern!r} in:\n{output}"


def products(path, count):
    """Its time is in proportion to `count` and to the rows of its input."""
    nodes = [node("MatMul", f"x{i} w", f"x{i + 1}") for i in range(count)]
    return save(path, nodes, {"x0": ["rows", 256]}, f"x{count}", {"w": weights(256, 256) / 16})


def test_every_guide_is_followed_here_and_listed_in_the_readme():
    for guide in GUIDES.glob("*.md"):
        assert "test_" + guide.stem.replace("-", "_") in globals()
        assert f"docs/guides/{guide.name}" in (ROOT / "README.md").read_text()


def test_faster_model(reader, tmp_path):
    reader.flags = "--opt-level", "all"  # Leaves `optimize` fewer settings to race.
    lookup(tmp_path / "model.onnx")
    (tmp_path / "samples").mkdir()
    for number in range(12):
        np.savez(tmp_path / "samples" / f"{number}.npz", ids=np.arange(64)[None] + number)
    # On a busy machine, the report says so in place of drawing findings from the operators.
    assert_shows(reader.step(), "latency median", "type .*MatMul", "exact rewrite|idle machine")
    assert_shows(
        reader.step(),
        r"tried .*one-hot products \S+x \(.*?\) kept",
        "verdict wrote fast.onnx, which is .* as fast",
        "retest .* 95% interval",
    )
    assert (tmp_path / "fast.onnx").exists()

    # The rest is for a model that has no exact gain to make.
    shutil.rmtree(tmp_path / "samples")
    stack(tmp_path / "model.onnx", is_bad=False)
    # With one row, reading the weights takes the time, so int8 wins without fast int8 instructions.
    samples(tmp_path / "samples", 70, rows=1)
    assert_shows(reader.step(), "dynamic int8", "verdict wrote int8.onnx")
    assert_shows(reader.step(), "verdict faster", "outputs different .* cosine", "MatMul became")


def test_slow_llm(reader, tmp_path):
    reader.flags = "--runtime-lib", LLAMAS["new"], "--new-tokens", 2
    as_gguf(tmp_path / "model.gguf")
    as_gguf(tmp_path / "smaller.gguf", make_weights(noise=0.1))
    (tmp_path / "sample.txt").write_text(TEXT[:20])
    # The tests' llama.cpp is built without optimisation, and takes seconds for a long prompt.
    for long, short in ("128", "8"), ("512", "12"), ("2048", "16"):
        reader.blocks = [block.replace(long, short) for block in reader.blocks]
    assert_shows(
        reader.step(),
        "context first token tokens/s attention tokens/s attention bandwidth cache 8 .* 12 .* 16 ",
        "decode 2 tokens after 8",
        r"blk\.\*\.\S+ ×3",
    )
    for _ in "a setting", "another file":
        output = reader.step(seconds=0.1)
        assert_shows(output, "prefill .*verdict .*decode .*verdict", "same next token", "KL")
    assert_shows(reader.step(seconds=0.1), "tried .*flash-attn o", "verdict")


SERVICE = """
import numpy as np, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession("model.onnx", options)
for request in range(300):
    session.run(None, {"x0": np.ones((512 if request % 30 == 15 else 4, 256), "f")})
"""


def test_service_p99(reader, tmp_path):
    products(tmp_path / "model.onnx", 6)
    products(tmp_path / "fast.onnx", 1)
    (tmp_path / "app.py").write_text(SERVICE)
    for _ in "record", "show":
        assert_shows(
            reader.step(),
            "latency median .* p99",
            "shapes .* 10 runs: 512x256",
            "slowest .* UTC 512x256",
            "Their inputs were larger: 512x256",
        )
    assert list(tmp_path.glob("recordings/inputs/*/*.npz"))
    assert_shows(reader.step(), "inputs like 300 recorded runs", "MatMul")
    assert_shows(
        reader.step(),
        "A → B p99",
        r"B over A 0\.",
        "verdict (faster|inconclusive.*raise --seconds)",
    )


def test_gate_a_pull_request(reader, tmp_path):
    old, new, comment = tmp_path / "old", tmp_path / "new", tmp_path / "comment.md"
    old.mkdir()
    (new / "samples").mkdir(parents=True)
    np.savez(new / "samples" / "0.npz", x0=np.ones((32, 256), "f"))
    products(old / "model.onnx", 2)
    products(new / "model.onnx", 6)
    assert_shows(reader.step(status=1), "verdict slower", "gate failed: B is more than 3% slower")

    script = reader.blocks.pop(0)
    reader.run(script, status=1)
    assert_shows(comment.read_text(), "(?i)slower", r"\|.*MatMul.*\|")
    products(new / "model.onnx", 1)
    reader.run(script, status=0)
    assert_shows(comment.read_text(), "(?i)faster")
    # The workflow posts no comment for a comparison that failed.
    (new / "model.onnx").unlink()
    reader.run(script, status=2)
    assert comment.read_text() == ""


def test_measure_on_a_board(reader, tmp_path, tmp_path_factory, monkeypatch):
    products(tmp_path / "model.onnx", 6)
    products(tmp_path / "fast.onnx", 1)
    home = tmp_path_factory.mktemp("board")
    # This environment stands in for the one that the first step would download.
    assert "venv runtime && runtime/bin/pip install onnxruntime" in reader.blocks.pop(0)
    (home / "runtime").symlink_to(sys.prefix)
    with board_in(home, CACHE) as board:
        monkeypatch.setenv("PATH", board.path())
        assert_shows(reader.step(), "reached ssh://board", r"onnxruntime version \d")
        assert_shows(reader.step(), "machine ssh://board", "guessed --dim rows=", "latency median")
        assert "ssh://board" in (tmp_path / "board.html").read_text()
        cached = {file.read_bytes() for file in board.cache.glob("sent/model-*/*")}
        assert (tmp_path / "model.onnx").read_bytes() in cached
        assert_shows(reader.step(), "opt-level basic", "verdict")
        assert_shows(reader.step(), "verdict faster")
