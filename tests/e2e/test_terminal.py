"""What a person sees."""

import os
import pty
import re
import subprocess
import unicodedata
from contextlib import suppress

import pytest
from command import FIXTURES, QUICK, call, command_line, text
from models import node, real, save

PROFILES = sorted((FIXTURES / "onnxruntime").glob("*.json*"))
COLOUR = re.compile(r"\x1b\[\d+m")
ODD_BLOCKS = re.compile(r"^differs .*\n( {9}.*\n)*", re.MULTILINE)


def assert_fits_one_screen(output):
    lines = output.splitlines()
    # Like the findings, the rows on odd blocks are there only if the run had something to report.
    tables = ODD_BLOCKS.sub("", output.split("\n saving share finding ")[0])
    assert len(tables.splitlines()) <= 24
    assert len(lines) <= 48
    for line in lines:
        assert sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) <= 80, line


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    settings = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    settings |= {"TERM": "xterm"} | environment
    process = subprocess.Popen(command_line(*arguments), stdout=theirs, stderr=theirs, env=settings)
    os.close(theirs)
    output = b""
    with suppress(OSError):  # Reading fails once the other end is closed.
        while block := os.read(ours, 4096):
            output += block
    os.close(ours)
    assert process.wait() == 0
    return output.decode().replace("\r\n", "\n")


@pytest.mark.sanitized
@pytest.mark.parametrize("profile", PROFILES, ids=lambda path: path.name)
def test_every_table_fits_one_screen(profile):
    assert_fits_one_screen(text("show", profile))
    for by in ("op", "type", "family", "backend", "scope", "shape"):
        assert_fits_one_screen(text("show", profile, "--by", by))


def test_a_run_fits_one_screen_and_has_every_part():
    output = text("run", real("minilm_int8"), "--runs", 100, "--dim", "sequence_length=8")
    assert_fits_one_screen(output)
    for part in ("batch_size=1", "median", "p90", "p99", "first", "runs/s", "CPU", "peak", "load"):
        assert part in output
    for part in ("█", "MatMul", "unattributed", "backend", "overhead"):
        assert part in output


def test_top_sets_the_rows():
    lines = text("show", PROFILES[0], "--by", "type", "--top", 2).splitlines()
    start = next(i for i, line in enumerate(lines) if "time share" in line)
    assert "more operators" in lines[start + 3]


def test_a_sweep_ends_with_its_sizes_side_by_side(model):
    lines = text("run", model, *QUICK, "--dim", "batch=2,5").splitlines()
    assert [line.split("  ")[-1] for line in lines[-3:]] == ["inputs", "x 2x64", "x 5x64"]


def test_colour_and_progress_are_for_terminals(model):
    shown = on_a_terminal("run", model, *QUICK)
    assert COLOUR.search(shown)
    assert re.search(r"\rprofiling operators +[█░]{24}", shown)
    assert "\x1b" not in on_a_terminal("run", model, *QUICK, NO_COLOR="1")
    piped = call("run", model, *QUICK)
    assert not set(piped.stdout + piped.stderr) & set("\x1b░")


@pytest.mark.parametrize("flags", [[], ["--by", "scope"], ["--json"]])
def test_control_characters_never_reach_the_terminal(flags, tmp_path):
    evil = "\x1b]0;x\x07\x9b\u202e"
    nodes = [node("Sin", f"x{evil}", "y", name=f"/a{evil}/b{evil}")]
    model = save(tmp_path / f"m{evil}.onnx", nodes, {f"x{evil}": [f"n{evil}"]}, "y")
    shown = COLOUR.sub("", on_a_terminal("run", model, *QUICK, *flags))
    assert not set(shown) & set("\x1b\x07\x9b\u202e")
    assert "\\u202e" in shown


@pytest.mark.parametrize(
    "command",
    [
        [],
        ["run"],
        ["show"],
        ["compare"],
        ["tune"],
        ["optimize"],
        ["record"],
        ["doctor"],
        ["export"],
        ["serve"],
    ],
)
def test_help_has_examples_and_fits(command):
    output = text(*command, "--help")
    assert "Examples:\n  opmeter " in output
    assert max(map(len, output.splitlines())) <= 80
    assert "…" not in output


def test_help_gives_defaults_and_says_which_flags_go_together():
    output = " ".join(text("run", "--help").split())
    assert "--seed N The random seed for generated inputs (default: 0)." in output
    assert "(default: all). Only for ONNX Runtime, TensorFlow." in output
    assert "Cannot be used with --like." in output
    assert "Requires --backend." in output
