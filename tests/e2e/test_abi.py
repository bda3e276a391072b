import os
import subprocess

import pytest
from command import BUILD, OLDEST_RUNTIME, report
from models import node, save


@pytest.mark.sanitized
@pytest.mark.parametrize("oldest", [False, True])
def test_our_declaration_matches_the_real_library(oldest, tmp_path, software_gpu):
    installed = report("doctor")["runtimes"][0]
    nodes = [node("Neg", "x", "y"), node("Abs", "x", "z")]
    settings = {
        "LIBRARY": str(OLDEST_RUNTIME) if oldest else installed["library"],
        "PLUGIN": installed["plugins"]["webgpu"],
        "MODEL": str(save(tmp_path / "m.onnx", nodes, {"x": ["batch", 2]}, "y z")),
        "FOLDER": str(tmp_path),
        "ASAN_OPTIONS": "detect_leaks=0",  # The runtime's environment is never released.
    }
    done = subprocess.run(
        [BUILD / "tests/abi_test"], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert ("SKIPPED" in done.stdout) == oldest
