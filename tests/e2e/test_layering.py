from layering import faults


def test_the_check_finds_each_kind_of_fault(tmp_path):
    files = {
        "runtimes/table.def": "OPMETER_RUNTIME(litert)\nOPMETER_RUNTIME(brandnew)",
        "core/profile/up.cc": '#include "report/text.h"\n#include "base/status.h"',
        "report/sums.cc": '#include "analysis/latency.h"\n#include "analysis/summary.h"',
        "base/calls.cc": "#include <unistd.h>\n#include <cstdio>",
        "base/os_posix.cc": "#include <unistd.h>",
        "misc/any.h": "",
        "agent/calls.cc": "#include <fmt/format.h>\n#include <zlib.h>",
        "agent/os/linux.cc": "#include <sched.h>",
        "analysis/by_name.cc": 'bool is = format == "tflite";',
        "analysis/by_type.cc": "BrandNewOptions options;",
        "analysis/fine.cc": "// As in LiteRT.\nint sort(Report export_, Cohort short_one);",
        "formats/tflite/reader.cc": 'auto format = "tflite";',
        "runtimes/litert/desk/own.cc": '#include "runtimes/litert/info.h"',
        "runtimes/litert/desk/other.cc": '#include "runtimes/brandnew/info.h"',
        "runtimes/litert/agent/up.cc": '#include "runtimes/litert/desk/link.h"',
        "runtimes/unlisted/desk/driver.cc": "",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(content)
    assert [fault.split(": ") for fault in faults(tmp_path)] == [
        ["agent/calls.cc", "only the system layer may include zlib.h"],
        ["analysis/by_name.cc", "only a runtime's own folder and formats may name tflite"],
        ["analysis/by_type.cc", "only a runtime's own folder and formats may name BrandNew"],
        ["base/calls.cc", "only the system layer may include unistd.h"],
        ["core/profile/up.cc", "core/profile may not include report/text.h"],
        ["misc/any.h", "it is in no known layer"],
        ["report/sums.cc", "report may not include analysis/latency.h"],
        [
            "runtimes/litert/agent/up.cc",
            "runtimes/*/agent may not include runtimes/litert/desk/link.h",
        ],
        [
            "runtimes/litert/desk/other.cc",
            "runtimes/*/desk may not include runtimes/brandnew/info.h",
        ],
        ["runtimes/unlisted/desk/driver.cc", "it is in no known layer"],
    ]
