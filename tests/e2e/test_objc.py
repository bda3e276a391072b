"""The Objective-C front end, on GNUstep and the real ONNX Runtime."""

import json

import pytest
from command import OLDEST_RUNTIME, ROOT, execute, report
from in_app import LIBRARIES, installed


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path, own = tmp_path_factory.mktemp("objc") / "main", ROOT / "bindings" / "objc"
    systems = ["/usr/include/GNUstep", execute("gcc", "-print-file-name=include").stdout.strip()]
    execute(
        *(
            "clang-19",
            "-fobjc-runtime=gcc",
            "-fobjc-exceptions",
            "-fconstant-string-class=NSConstantString",
        ),
        *("-Wall", "-Wextra", "-Werror", f"-I{own}", f"-I{ROOT}/include"),
        *(f"-idirafter{folder}" for folder in systems),
        *(*own.glob("*.m"), *(ROOT / "tests" / "objc").glob("*.m"), "-o", path),
        *(LIBRARIES / "libopmeter.a", "-lgnustep-base", "-lobjc"),
    )
    return path


@pytest.mark.parametrize("runtime", [None, OLDEST_RUNTIME], ids=["newest", "oldest"])
def test_it_profiles_summarises_and_records(runtime, program, model, tmp_path):
    own = json.loads(
        execute(
            program, runtime or installed("onnxruntime"), model, tmp_path, LC_ALL="C.UTF-8"
        ).stdout
    )
    shown = report("show", own["profile"])
    assert own["mean"] == pytest.approx(shown["latency_ns"]["mean"], abs=1)
    assert sorted([*op[:4], round(op[4])] for op in own["operators"]) == sorted(
        [op[key] for key in ("name", "type", "backend", "calls", "self_ns")]
        for op in shown["operators"]
    )
    assert "MatMul  PRODUCT" in own["text"]
    process = report("show", own["recording"])["recording"]["process"]
    assert [(stage["name"], stage["calls"]) for stage in process["stages"]] == [("décode", 5)]
    assert (process["front_ends"], process["state"]) == (["Objective-C"], "closed")
