"""Checks the layout of src, as docs/internals/architecture.md gives it.

Each folder includes only what it may, and only a runtime's own folders name that runtime.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CORE = {"core/graph", "core/io", "core/profile", "core/tensor"}
SESSION = {"runtimes/options.h", "runtimes/session.h"}
DRIVER = {"runtimes/driver.h", "runtimes/taps.h", "runtimes/workshop.h"}
DRIVERS = {"runtimes/model_file.h", "runtimes/saved_links.h", *DRIVER, *SESSION}
TABLE = "runtimes/table.def"

# What each layer may include, besides itself and base: folders, or single headers. A file's layer
# is the longest of these names that it is under. In a runtime's folder, * is that runtime.
ALLOWED = {
    "base": set(),
    "app": {"app/recorder", "app/sinks", "app/telemetry"},
    "app/wire": set(),
    "app/recorder": {"app/wire"},
    "app/sinks": {"app/recorder/tracing.h", "runtimes/in_app.h"},
    "app/telemetry": {"app/recorder", "app/wire", "runtimes/in_app.h"},
    "app/hooks": {"app/recorder", "app/telemetry"},
    "agent": {
        "core/profile/machine.h",
        "core/profile/statistics.h",
        "runtimes/function.h",
        TABLE,
        *SESSION,
    },
    "runtimes": {"formats", TABLE, *CORE},
    "runtimes/*": {
        "core/profile/traits.h",
        "core/tensor",
        "runtimes/function.h",
        "runtimes/options.h",
    },
    "runtimes/*/app": {"app", "runtimes/in_app.h"},
    "runtimes/*/shims": {"runtimes/*/app"},
    "runtimes/*/agent": {
        *("agent/folders.h", "agent/os/os.h", "agent/shared_library.h"),
        "core/profile/memory.h",
        *("core/profile/trace_event.h", "core/tensor/elements.h", "core/tensor/tensor.h"),
        *("runtimes/output_names.h", "runtimes/steps.h", *SESSION),
    },
    "runtimes/*/desk": {"formats", "report/python.h", "report/text.h", *DRIVER, *CORE},
    "runtimes/*/library": {"formats", "libopmeter_analysis/guard.h", "runtimes/*/desk"},
    "core/io": set(),
    "core/tensor": set(),
    "core/profile": {"app/wire"},
    "core/graph": {"core/profile", "core/tensor"},
    "formats": {"app/wire", *CORE},
    "analysis": {"core/profile", "core/tensor"},
    "report": {
        *("analysis/compare/comparison.h", "analysis/compare/tuning.h", "analysis/detail/detail.h"),
        *("analysis/export/excerpt.h", "analysis/export/slices.h", "analysis/roofline/doubts.h"),
        *("analysis/compare/optimisation.h", "analysis/summary.h"),
        *("core/io/utf8.h", "core/profile", "core/tensor"),
    },
    "measure": {
        *("agent/protocol", "analysis", "app/wire", "formats"),
        *("runtimes/option_table.h", "runtimes/steps.h", *CORE, *DRIVERS),
    },
    "monitor/metrics": {"analysis/traffic.h", "app/wire", "core/io", "core/profile", "formats"},
    "monitor/record": {"app/wire", "core/io", "core/profile", "formats", "runtimes/driver.h"},
    "monitor/serve": {"core/io", "monitor/metrics"},
    "libopmeter_analysis": {"analysis", "formats", "monitor/metrics", "report", *CORE, *DRIVERS},
    "cli": {
        *("analysis", "formats", "measure", "monitor", "report", "runtimes/option_table.h"),
        *CORE,
        *DRIVERS,
    },
}
IN_APP = re.compile(r"base|app(/\w+)?|runtimes/\*(/app|/shims)?")
IN_AGENT = re.compile(r"agent|runtimes/\*/agent")
SYSTEM_LAYER = re.compile(r"(.*/os_|agent/os/)\w+\.cc")
PORTABLE_HEADER = re.compile(r"\w+|unwind\.h")
HEADER_ONLY = ("cereal/", "fmt/")
# Besides the names in the table, by which runtimes and their models also go.
OTHER_NAMES = r"onnx|llama|ggml|gguf|tflite|tensor ?flow|(?<![a-z])ort(?![a-z])|(?-i:Ort(?![a-z]))"

INCLUDE = re.compile(r'^#\s*include\s*(["<])([^">]+)', re.MULTILINE)
# A comment, or an example of a command in the help.
PROSE = re.compile(r"(^|\s)//.*|^  opmeter .*", re.MULTILINE)


def is_under(name: str, folder: str) -> bool:
    return name == folder or name.startswith(folder + "/")


def faults_of_includes(name: str, text: str, runtime: str) -> Iterator[str]:
    def general(path: str) -> str:
        return path.replace(f"runtimes/{runtime}/", "runtimes/*/") if runtime else path

    def layer_of(path: str) -> str:
        return max((one for one in ALLOWED if is_under(path, one)), key=len, default="")

    layer = layer_of(general(name))
    if not layer or (layer == "runtimes" and name.count("/") > 1):
        yield f"{name}: it is in no known layer"
        return
    for quote, header in INCLUDE.findall(text):
        if header.startswith("opmeter/") and (IN_APP.fullmatch(layer) or "lib" in layer):
            continue
        if quote == '"':
            path = general(header)
            is_own = layer_of(path) in {layer, "base", "runtimes/*"} and (
                layer_of(path) != "runtimes" or path.count("/") == 1
            )
            if ".." in path or not (is_own or any(is_under(path, one) for one in ALLOWED[layer])):
                yield f"{name}: {layer} may not include {header}"
        elif not SYSTEM_LAYER.fullmatch(name) and not PORTABLE_HEADER.fullmatch(header):
            in_agent = IN_AGENT.fullmatch(layer) and not header.startswith(HEADER_ONLY)
            if in_agent or IN_APP.fullmatch(layer):
                yield f"{name}: only the system layer may include {header}"


def faults(source: Path) -> Iterator[str]:
    table = (source / TABLE).read_text(encoding="utf-8")
    runtimes = re.findall(r"^OPMETER_RUNTIME\((\w+)\)", table, re.MULTILINE)
    names = re.compile("|".join([*runtimes, OTHER_NAMES]), re.IGNORECASE)
    for path in sorted(source.rglob("*")):
        if path.suffix not in {".c", ".cc", ".h"} and path.name != "CMakeLists.txt":
            continue
        name, text = path.relative_to(source).as_posix(), path.read_text(encoding="utf-8")
        runtime = next((one for one in runtimes if is_under(name, f"runtimes/{one}")), "")
        if path.suffix != ".txt":
            yield from faults_of_includes(name, text, runtime)
        may_name = runtime or is_under(name, "formats")
        if not may_name and (named := names.search(PROSE.sub("", text))):
            yield f"{name}: only a runtime's own folder and formats may name {named[0]}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent / "src")) or 0)
