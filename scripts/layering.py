"""Checks that each folder of src includes only what docs/architecture.md allows it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each layer may include, besides itself and base. A path names one header of a layer.
ALLOWED = {
    "base": set(),
    "wire": set(),
    "recorder": {"wire"},
    "sinks": {"recorder/tracing.h"},
    "telemetry": {"recorder", "wire"},
    "hooks": {
        *("recorder", "telemetry", "wire"),
        *("runtimes/litert/abi.h", "runtimes/onnxruntime/hook_abi.h"),
    },
    "libopmeter": {"recorder", "sinks", "telemetry"},
    "io": set(),
    "tensor": set(),
    "profile": {"wire"},
    "formats": {"io", "profile", "tensor", "wire"},
    "graph": {"formats/tensorflow/models.h", "io", "profile", "tensor"},
    "analysis": {"profile", "tensor"},
    "report": {
        *(
            "analysis/compare/comparison.h",
            "analysis/compare/tuning.h",
            "analysis/detail/detail.h",
            "analysis/export/excerpt.h",
            "analysis/export/slices.h",
            "analysis/roofline/doubts.h",
            "analysis/stat_summary.h",
            "analysis/summary.h",
        ),
        *("profile", "tensor"),
    },
    "metrics": {"analysis/traffic.h", "formats", "io", "profile", "wire"},
    "serve": {"io", "metrics"},
    "libopmeter_analysis": {"analysis", "formats", "graph", "metrics", "profile", "report"},
    "runtimes": {"profile/trace_event.h", "tensor"},
    "worker": {"runtimes"},
    "runner": {
        *("analysis", "formats", "graph", "io", "profile", "tensor"),
        *("runtimes/session.h", "wire", "worker/protocol.h"),
    },
    "cli": {
        *("analysis", "formats", "graph", "io", "profile", "report", "runner", "tensor"),
        *("metrics", "runtimes/session.h", "serve"),
    },
}
# Code that ships inside apps calls the operating system from these files alone.
IN_APP = {"base", "wire", "recorder", "sinks", "telemetry", "hooks", "libopmeter"}
SYSTEM_LAYER = re.compile(r"os_\w+\.cc")
PORTABLE_HEADERS = {"unwind.h"}

INCLUDE = re.compile(r'^#\s*include\s*(["<])([^">]+)', re.MULTILINE)


def faults(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*")):
        if path.suffix not in {".c", ".cc", ".h"}:
            continue
        name = path.relative_to(source)
        layer = name.parts[0]
        if layer not in ALLOWED:
            yield f"{name}: {layer} is not a known layer"
            continue
        for quote, header in INCLUDE.findall(path.read_text(encoding="utf-8")):
            folder = header.split("/")[0]
            if folder == "opmeter" and layer in IN_APP | {"libopmeter_analysis"}:
                continue
            if quote == '"' or folder in ALLOWED:
                if ".." in header or not {folder, header} & {layer, "base", *ALLOWED[layer]}:
                    yield f"{name}: {layer} may not include {header}"
            elif layer in IN_APP and not SYSTEM_LAYER.fullmatch(path.name):
                is_standard = header.isidentifier() or header in PORTABLE_HEADERS
                if not is_standard:
                    yield f"{name}: only the system layer may include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent / "src")) or 0)
