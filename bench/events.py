"""What does one event cost in an app, beside two reads of the counter and a Tracy zone?

It goes through the shared library's public header, into a file, with totals. A figure is the
median of the rounds' own ratios.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import BUILD, describe_machine, opmeter

EVENTS = 41 * 100_000
MOST_OVER_COUNTER = 1.3
MOST_OVER_TRACY = 0.6
MOST_WHEN_OFF = 1.0


def command(tracy: Path, folder: Path) -> list[str | Path]:
    """Tracy listens on the network, so it runs only where it can be cut off from that."""
    apart = ["unshare", "-n"]
    if not tracy.exists() or subprocess.run([*apart, "true"], check=False).returncode != 0:
        return [BUILD / "bench" / "event_loop"]
    root = BUILD.parent.parent
    flags = ["-std=c++20", "-O2", "-DTRACY_ENABLE", f"-I{root}/include", f"-I{tracy}/include/tracy"]
    for libraries, name in ((BUILD / "lib", "opmeter"), (tracy / "lib", "TracyClient")):
        flags += [f"-L{libraries}", f"-Wl,-rpath,{libraries}", f"-l{name}"]
    subprocess.run(
        ["c++", root / "bench" / "event_loop.cc", "-o", folder / "loop", *flags], check=True
    )
    return [*apart, folder / "loop"]


def main(models: Path) -> int:
    print(f"Beginning and ending an event; {describe_machine()}")
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        loop = command(models.parent / "tracy", Path(folder))
        for threads in (1, 2):
            file = Path(folder, f"{threads}.opr")
            settings = os.environ | {"TRACY_ONLY_LOCALHOST": "1"}
            times = defaultdict(list)
            for line in subprocess.check_output(
                [*loop, str(threads), file], env=settings, text=True
            ).splitlines():
                times[line.split()[0]].append(float(line.split()[1]))
            if (
                opmeter("show", file)["recording"]["process"]["stages"][0]["calls"]
                != threads * EVENTS
            ):
                raise SystemExit("the recording does not hold every event")
            off = statistics.median(times["off"])
            missed |= off > MOST_WHEN_OFF
            on = statistics.median(times["opmeter"])
            print(f"  {threads} thread(s): {on:.1f} ns; off, {off:.2f} ns")
            for peer, most in (("counter", MOST_OVER_COUNTER), ("tracy", MOST_OVER_TRACY)):
                if not times[peer]:
                    print(f"    {peer}: not run")
                    continue
                ratio = statistics.median(
                    a / b for a, b in zip(times["opmeter"], times[peer], strict=True)
                )
                missed |= ratio > most
                print(f"    {ratio:.2f} times the {peer}'s {statistics.median(times[peer]):.1f} ns")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
