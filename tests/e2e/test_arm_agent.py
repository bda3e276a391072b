"""The aarch64 agent that the wheel carries, under qemu, on the real aarch64 ONNX Runtime."""

import os

import numpy as np
import pytest
from command import BUILD, CACHE, report, run_on
from models import node, save, weights

pytestmark = pytest.mark.skipif(
    os.uname().machine == "aarch64", reason="test_ssh.py runs this agent on this machine itself"
)

CORE = """processor\t: {}
Features\t: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm asimddp
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x4
CPU part\t: 0xd0b
CPU revision\t: 1

"""


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    """The flags for it. The runtime crashes if it sees this machine's own /proc/cpuinfo."""
    root = tmp_path_factory.mktemp("arm")
    (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    (root / "proc").mkdir()
    (root / "proc" / "cpuinfo").write_text("".join(map(CORE.format, range(os.cpu_count()))))
    agent = BUILD / "libexec" / "opmeter" / "agents" / "linux-aarch64" / "opmeter-agent"
    launcher = root / "agent"
    launcher.write_text(
        f'#!/bin/sh\nexec qemu-aarch64 -cpu cortex-a76 -L {root} -0 "$0" {agent} "$@"'
    )
    launcher.chmod(0o700)
    return f"exec:{launcher}", CACHE / "runtimes" / "linux-aarch64"


@pytest.fixture
def convolution(tmp_path):
    nodes = [
        node("Conv", "x w", "features"),
        node("Relu", "features", "active"),
        node("GlobalAveragePool", "active", "pooled"),
        node("Flatten", "pooled", "flat"),
        node("MatMul", "flat head", "scores"),
        node("Softmax", "scores", "y"),
    ]
    constants = {"w": weights(8, 3, 3, 3), "head": weights(8, 5) / 8}
    return save(tmp_path / "m.onnx", nodes, {"x": [1, 3, 16, 16]}, "y", constants)


def test_it_gives_the_outputs_of_x86_and_names_an_arm_machine(arm, convolution, tmp_path):
    inputs = {"x": weights(1, 3, 16, 16)}
    here = run_on(convolution, inputs, tmp_path)[1]
    flags = "--on", arm[0], "--runtime-lib", arm[1], "--threads", 1
    result, there = run_on(convolution, inputs, tmp_path, *flags)
    np.testing.assert_allclose(there["y"], here["y"], rtol=1e-5)
    assert "Cortex-A76" in result["source"]["machine"]
    assert result["source"]["machine"].endswith("aarch64")
    assert result["linked_share"] == 1
    linked = {name for op in result["operators"] for name in op["source_nodes"]}
    assert linked == {"FEATURES", "ACTIVE", "POOLED", "FLAT", "SCORES", "Y"}


def test_doctor_finds_its_runtime(arm):
    found = report("doctor", "--on", arm[0], "--runtime-lib", arm[1])
    assert "cpu" in found["runtimes"][0]["backends"]
