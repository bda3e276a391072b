"""`opmeter serve`, and apps for it to watch."""

import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, suppress

from command import ROOT, command_line
from in_app import api, check, options_for, recorded_in, result_of
from prometheus_client.parser import text_string_to_metric_families

RUNS = "opmeter_inference_duration_seconds_count"
AWKWARD = 'a "b"\n\\{é}.onnx'
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.05)
    return result


_PORTS = itertools.count()


def free_port():
    """Below the ports that the system gives out, and apart from those of other test processes."""
    while True:
        port = 20000 + os.getpid() % 200 * 50 + next(_PORTS) % 50
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def without_otel():
    return {key: value for key, value in os.environ.items() if not key.startswith("OTEL_")}


class Server:
    def __init__(self, stack, folder, *flags, **settings):
        self.log = stack.enter_context(tempfile.TemporaryFile("a+"))  # noqa: SIM115
        words = command_line("serve", folder, *flags, *(() if "--port" in flags else ("--port", 0)))
        self.process = subprocess.Popen(words, stderr=self.log, env=without_otel() | settings)
        stack.callback(self.process.wait)
        stack.callback(self.process.kill)
        until(lambda: "/metrics" in self.said() or self.process.poll() is not None)
        self.address = re.search(r"at http://(127\.0\.0\.1:\d+)/metrics", self.said())[1]

    def said(self):
        return os.pread(self.log.fileno(), 1 << 20, 0).decode()

    def text(self):
        with fetch(f"http://{self.address}/metrics") as answer:
            return answer.read().decode()

    def samples(self):
        families = text_string_to_metric_families(self.text())
        return [sample for family in families for sample in family.samples]

    def total(self, name, **labels):
        return sum(
            one.value
            for one in self.samples()
            if one.name == name and all(one.labels.get(key) == labels[key] for key in labels)
        )

    def stop(self):
        self.process.terminate()
        assert self.process.wait(120) == 0, self.said()


class App:
    """An unchanged program on ONNX Runtime, under `opmeter record`."""

    def __init__(self, stack, folder, model, budget="1%"):
        program = sys.executable, ROOT / "tests" / "programs" / "serving_app.py", model
        self.process = stack.enter_context(
            subprocess.Popen(
                command_line("record", "-o", folder, "--budget", budget, "--", *program),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                start_new_session=True,
            )
        )

    def run(self, runs, batch=1, width=64):
        print(runs, batch, width, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "\n"
        return self

    def fail(self, runs):
        return self.run(runs, width=3)

    def close(self):
        self.process.stdin.close()
        assert self.process.wait() == 0

    def kill(self):
        with open(f"/proc/{self.process.pid}/task/{self.process.pid}/children") as children:
            for child in children.read().split():
                with suppress(ProcessLookupError):  # One child's death may end another.
                    os.kill(int(child), signal.SIGKILL)
        self.process.wait()


class Site(ExitStack):
    """A folder, with all that a test starts around it."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        folder.mkdir()

    def serve(self, *flags, **settings):
        return Server(self, self.folder, *flags, **settings)

    def app(self, model, **options):
        return App(self, self.folder, model, **options)

    def add_death_in_run(self, model, scratch):
        """A copy that is made during a run is what a process that died then would leave."""
        with recorded_in(scratch) as recording:
            session, run = result_of(check, "session_open", b"own", options_for(model)), bytes(256)
            api("run_begin", session, None, run)
            shutil.copy(recording.file, self.folder)
            api("run_end", run, None)
            api("session_close", session)
