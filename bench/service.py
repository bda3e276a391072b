"""`record` on a service: the way back to the desk, a storm of forks, and a scrape among idlers."""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from harness import BUILD, describe_machine, opmeter

OPMETER = str(BUILD / "bin" / "opmeter")
TRIALS = 5
CAP_MEGABYTES = 64
SERVICE = """
import sys, flask, numpy as np, onnxruntime as ort
from werkzeug.serving import make_server
options = ort.SessionOptions()
options.intra_op_num_threads = 1
session, app = ort.InferenceSession(sys.argv[1], options), flask.Flask("service")
@app.get("/<int:batch>/<int:tokens>")
def embed(batch, tokens):
    ids = np.full((batch, tokens), 2000)
    feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    return {"first": float(session.run(None, feed)[0].flat[0])}
server = make_server("127.0.0.1", 0, app)
print(server.port, flush=True)
server.serve_forever()
"""
FORKS = """
import contextlib, os, statistics, sys, time, numpy as np, onnxruntime as ort
options = ort.SessionOptions()
options.intra_op_num_threads = 1
session, feed = ort.InferenceSession(sys.argv[1], options), {"x": np.ones((1, 3, 48, 192), "f")}
session.run(None, feed)
times, most = [], 0
for child in range(1500):
    start = time.perf_counter()
    os.wait() if os.fork() else (session.run(None, feed), os._exit(0))
    times.append(time.perf_counter() - start)
    size = 0
    for entry in os.scandir(sys.argv[2]) if child % 10 == 0 else ():
        with contextlib.suppress(FileNotFoundError):
            size += entry.stat().st_size
    most = max(most, size)
print(statistics.mean(times), most)
"""
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def recorded(folder: str, script: str, *arguments: object) -> list[str]:
    flags = "-o", folder, "--max-size", CAP_MEGABYTES
    return [
        str(word)
        for word in (OPMETER, "record", *flags, "--", sys.executable, "-c", script, *arguments)
    ]


def like_over_recorded(model: Path, seed: int) -> float:
    """Of mean latencies, for 300 requests of which five are huge."""
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        words = recorded(folder, SERVICE, model)
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as service:
            assert service.stdout
            port = int(service.stdout.readline())
            for request in range(300):
                size = (
                    f"16/{random.integers(100, 128)}"
                    if request % 60 == 30
                    else f"1/{random.integers(4, 32)}"
                )
                fetch(f"http://127.0.0.1:{port}/{size}").close()
            service.terminate()
        like, then = opmeter("run", model, "--like", folder), opmeter("show", folder)
    return float(like["latency_ns"]["mean"] / then["latency_ns"]["mean"])


def forks(model: Path, folder: str) -> bool:
    plain, hooked = (
        [float(word) for word in subprocess.check_output(words, stderr=subprocess.DEVNULL).split()]
        for words in (
            [sys.executable, "-c", FORKS, os.fspath(model), folder],
            recorded(folder, FORKS, model, folder),
        )
    )
    share = hooked[1] / 1e6 / CAP_MEGABYTES
    print(
        f"  1,500 forks: a child takes {1e3 * hooked[0]:.1f} ms, {hooked[0] / plain[0]:.2f}x its"
        f" {1e3 * plain[0]:.1f} ms unrecorded; the folder reached {share:.2f}x its cap"
    )
    return share <= 1.25


def scrapes(folder: str) -> bool:
    with ExitStack() as stack:
        words = [OPMETER, "serve", folder, "--port", "0"]
        server = stack.enter_context(subprocess.Popen(words, stderr=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        assert server.stderr
        url = server.stderr.readline().split()[-1]
        slowest = []
        for silent in (0, 100):
            for _ in range(silent):
                port = int(url.split(":")[-1].split("/")[0])
                stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            times = []
            for _ in range(21):
                start = time.perf_counter()
                fetch(url).read()
                times.append(time.perf_counter() - start)
            slowest.append(max(times))
    print(
        f"  the slowest of 21 scrapes: {1e3 * slowest[1]:.0f} ms beside 100 silent connections,"
        f" and {1e3 * slowest[0]:.0f} ms alone"
    )
    return slowest[1] < 0.2


def main(models: Path) -> int:
    print(describe_machine())
    ratios = [like_over_recorded(models / "minilm.onnx", seed) for seed in range(TRIALS)]
    print(
        f"  run --like over the recorded mean: {statistics.median(ratios):.3f}"
        f" ({min(ratios):.3f} to {max(ratios):.3f})",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        met = [
            abs(statistics.median(ratios) - 1) <= 0.1,
            forks(models / "ppocr_cls.onnx", folder),
            scrapes(folder),
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
