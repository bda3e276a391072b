from layering import faults


def test_the_check_finds_each_kind_of_fault(tmp_path):
    files = {
        "profile/up.cc": '#include "report/text.h"\n#include "base/status.h"',
        "report/sums.cc": '#include "analysis/statistics.h"\n#include "analysis/summary.h"',
        "base/calls.cc": "#include <unistd.h>\n#include <cstdio>",
        "base/os_posix.cc": "#include <unistd.h>",
        "misc/any.h": "",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(faults(tmp_path)) == [
        "base/calls.cc: only the system layer may include unistd.h",
        "misc/any.h: misc is not a known layer",
        "profile/up.cc: profile may not include report/text.h",
        "report/sums.cc: report may not include analysis/statistics.h",
    ]
