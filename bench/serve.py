"""How long does a scrape of `opmeter serve` over 200 live recordings take?

Each is of a forked worker that has run PP-OCR's classifier, with its operators sampled, and that
runs it again before each scrape. The peer is prometheus_client's own way to sum the files of many
processes, given the same series. It is timed without HTTP.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from harness import BUILD, describe_machine
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.mmap_dict import MmapedDict, mmap_key
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.parser import text_string_to_metric_families

WORKERS = 200
SCRAPES = 21
MOST_SECONDS = 0.1
OPMETER = BUILD / "bin" / "opmeter"
SCRIPT = """
import os, sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
inputs, (done, tell), pipes = {"x": numpy.ones((1, 3, 48, 192), "f")}, os.pipe(), []
session.run(None, inputs)
for _ in range(int(sys.argv[2]) - 1):
    asked, ask = os.pipe()
    pipes.append(ask)
    if os.fork() == 0:
        for pipe in pipes:
            os.close(pipe)
        while os.read(asked, 1):
            session.run(None, inputs)
            os.write(tell, b".")
        os._exit(0)
for _ in sys.stdin:
    for pipe in pipes:
        os.write(pipe, b".")
        os.read(done, 1)
    print(flush=True)
"""


def start_server(stack: ExitStack, folder: str, *flags: str) -> Callable[[], bytes]:
    settings = os.environ | {"OTEL_SDK_DISABLED": "true"}
    words = [str(OPMETER), "serve", folder, "--port", "0", *flags]
    server = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=settings)
    stack.callback(stack.enter_context(server).terminate)
    assert server.stderr
    (url,) = re.findall(r"http://\S+", server.stderr.readline())
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return lambda: opener.open(url).read()


def peer_for(text: str, folder: str) -> Callable[[], bytes]:
    families = [one for one in text_string_to_metric_families(text) if one.type != "gauge"]
    for worker in range(WORKERS):
        files = {
            kind: MmapedDict(f"{folder}/{kind}_{worker}.db") for kind in ("counter", "histogram")
        }
        for family in families:
            for name, labels, value, *_ in family.samples:
                key = mmap_key(family.name, name, list(labels), list(labels.values()), "")
                files[family.type].write_value(key, value, 0)
        for file in files.values():
            file.close()
    registry = CollectorRegistry()
    MultiProcessCollector(registry, folder)
    return lambda: generate_latest(registry)


def main(models: Path) -> int:
    print(describe_machine())
    with ExitStack() as stack:
        folder, other = (stack.enter_context(tempfile.TemporaryDirectory()) for _ in range(2))
        words = [OPMETER, "record", "-o", folder, "--budget", "100%", "--max-size", "2000", "--"]
        words += [sys.executable, "-c", SCRIPT, models / "ppocr_cls.onnx", str(WORKERS)]
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        app = stack.enter_context(
            subprocess.Popen(
                list(map(str, words)), stdin=pipe, stdout=pipe, stderr=quiet, bufsize=0
            )
        )

        def run_each() -> None:
            assert app.stdin and app.stdout  # noqa: PT018
            app.stdin.write(b"\n")
            app.stdout.readline()

        for _ in range(5):
            run_each()
        plain = start_server(stack, folder)
        text = plain().decode()
        if f'opmeter_recordings{{state="live"}} {WORKERS}' not in text or "Conv" not in text:
            raise SystemExit("the workers are not all live, or have no operators")
        sides = {
            "opmeter": plain,
            "with --operator-names 50": start_server(stack, folder, "--operator-names", "50"),
            "prometheus_client": peer_for(text, other),
        }
        times: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(SCRAPES):
            run_each()
            for name, scrape in sides.items():
                start = time.perf_counter()
                scrape()
                times[name].append(time.perf_counter() - start)
    peer = statistics.median(times["prometheus_client"])
    for name, seconds in times.items():
        median = statistics.median(seconds)
        print(f"{name:26} median {1e3 * median:6.1f} ms, most {1e3 * max(seconds):6.1f} ms", end="")
        print(f", {median / peer:.2f}x the peer")
    return int(statistics.median(times["opmeter"]) >= MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
