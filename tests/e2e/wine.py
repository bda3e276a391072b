"""Runs Windows programs under Wine. `pytest_plugins = ["wine"]` gives a test file the fixture.

PYTEST_DONT_REWRITE, since a test file imports this before pytest loads it as a plugin.
"""

import os
import subprocess
from pathlib import Path

import pytest
from command import CACHE, ROOT

WINDOWS_BUILD = ROOT / "build" / "windows-x86_64"
WINDOWS_RUNTIME = CACHE / "runtimes" / "windows-x86_64" / "onnxruntime.dll"


def windows_path(path):
    """Wine's drive Z: is the root of this machine."""
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """Each Path in a command, or in a setting of the environment, is given as a Windows path."""

    def __init__(self, prefix):
        self.prefix = prefix
        self.settings = {
            "WINEPREFIX": str(prefix),
            # Wine would offer to download these two.
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
            "WINEDEBUG": "-all",
            # Wine reads file names and arguments in the locale's encoding.
            "LC_ALL": "C.UTF-8",
            "ORT_DISABLE_TELEMETRY": "1",
        }

    @staticmethod
    def _text(word):
        return windows_path(word) if isinstance(word, Path) else str(word)

    def environment(self, **settings):
        return os.environ | self.settings | {key: self._text(one) for key, one in settings.items()}

    def start(self, *words, **settings):
        """The program, with a pipe for each of its streams."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = ["wine", *map(self._text, words)]
        return subprocess.Popen(
            command, env=self.environment(**settings), encoding="utf-8", **pipes
        )

    def run(self, *words, status=0, **settings):
        with self.start(*words, **settings) as program:
            try:
                stdout, stderr = program.communicate(timeout=300)
            finally:
                program.kill()
        assert program.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(words, status, stdout, stderr)


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    if "OPMETER_WINE" not in os.environ:
        pytest.skip("./dev test --full sets OPMETER_WINE, and runs the tests under Wine")
    own = Wine(tmp_path_factory.mktemp("wine"))

    def manage(*command):
        # Wine's services inherit these streams, and would hold a pipe open.
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(
            command, env=own.environment(), check=True, timeout=300, umask=0o022, **streams
        )

    # Otherwise the server and the services would stop and start again between tests.
    manage("wineserver", "--persistent")
    try:
        manage("wineboot", "--init")
        yield own
    finally:
        manage("wineserver", "--kill")
