"""`opmeter show` on files in the form that trtexec writes."""

import json

import pytest
from command import FIXTURES, codes, error, report, self_time, shapes

pytestmark = pytest.mark.sanitized
FILES = FIXTURES / "tensorrt"
PROFILE = FILES / "new.profile.json"
LAYERS = FILES / "new.layers.json"
TEXT = PROFILE.read_text()
CONV = "/stem/Conv + /stem/Relu"


def shown(content, *more):
    return report("show", "-", *more, input=content)


def rows(result, *keys):
    return [tuple(op[key] for key in keys) for op in result["operators"]]


def test_a_profile_alone_says_only_what_is_certain():
    result = report("show", PROFILE)
    assert result["source"]["format"] == "tensorrt"
    assert result["runs"]["used"] == 200
    assert result["unattributed_ns"] is None
    assert rows(result, "self_ns", "calls", "type", "precision", "inserted", "device_ns") == [
        (250_000, 1, None, None, False, None),
        (100_000, 1, None, None, False, None),
        (40_000, 1, None, None, False, None),
        (10_000, 1, "Reformat", None, True, None),
    ]
    assert not any(op["source_nodes"] for op in result["operators"])
    assert codes(result) == set()


@pytest.mark.parametrize("files", [(PROFILE, LAYERS), (LAYERS, PROFILE)])
def test_layer_info_gives_types_precisions_and_nodes(files):
    result = report("show", *files)
    assert rows(result, "type", "precision", "inserted") == [
        ("CaskConvolution", "fp16", False),
        ("Myelin", "int8", False),
        ("Reformat", "fp16", False),
        ("Reformat", "fp32", True),
    ]
    assert [op["source_nodes"] or [] for op in result["operators"]] == [
        ["/stem/Conv", "/stem/Relu"],
        ["/head/MatMul", "/head/Add[0]"],
        ["/head/QuantizeLinear"],
        [],
    ]
    assert shapes(result) == {"image": [1, 3, 32, 32]}
    assert codes(result) == set()


def test_sizes_saved_as_decimals(tmp_path):
    saved = tmp_path / "layers.json"
    saved.write_text(json.dumps(json.loads(LAYERS.read_text(), parse_int=float)))
    assert shapes(report("show", PROFILE, saved)) == {"image": [1, 3, 32, 32]}


def test_fused_names_are_split_only_where_the_layer_bears_them_out():
    result = report("show", FILES / "old.profile.json", FILES / "old.layers.json")
    assert self_time(result) == 1_000_000
    assert [(op["source_nodes"] or [], op["inserted"]) for op in result["operators"]] == [
        (["Conv_0", "Relu_1"], False),
        (["Conv_2", "Add_3", "Relu_4"], False),
        ([], False),
        ([], False),
        ([], True),
    ]
    assert shapes(result) == {}


def test_a_folder_of_two_engines():
    assert [result["operators"][0]["type"] for result in report("show", FILES)] == [
        "CaskConvolution"
    ] * 2


def test_layer_info_that_does_not_fit():
    assert "a different model" in error("show", PROFILE, FILES / "old.layers.json")
    assert "no operator times" in error("show", LAYERS)
    assert "cut short" in error("show", PROFILE, "-", input=LAYERS.read_text()[:900])
    info = json.loads(LAYERS.read_text())
    info["Layers"].append({"Name": "more", "LayerType": "NoOp"})
    assert codes(shown(json.dumps(info), PROFILE)) == {"layers_differ"}


def test_layer_info_with_only_names():
    names = [layer["Name"] for layer in json.loads(LAYERS.read_text())["Layers"]]
    result = shown(json.dumps({"Layers": names}), PROFILE)
    assert result["operators"] == report("show", PROFILE)["operators"]
    assert codes(result) == {"layer_names_only"}


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n"),
        json.dumps(json.loads(TEXT), indent=2, sort_keys=True),
        json.dumps(json.loads(TEXT), separators=(",", ":")),
        f"The profile:\n```json\n{TEXT}```\n",
        "".join(f"[12:00:01] [I] {line}\n" for line in TEXT.splitlines()),
        TEXT.replace("62.5", "-nan"),
    ],
    ids=["crlf", "pretty", "compact", "markdown", "log", "nan"],
)
def test_files_as_people_keep_them(content):
    result = shown(content)
    assert result["operators"] == report("show", PROFILE)["operators"]
    assert codes(result) == set()


@pytest.mark.parametrize("name", ['say "hi', 'a "{b}" c', "dir\\path"])
def test_names_that_trtexec_did_not_escape(name):
    result = shown(TEXT.replace(f'"{CONV}"', f'"{name}"'))
    assert rows(result, "name", "self_ns")[0] == (name, 250_000)
    assert self_time(result) == 400_000


def test_a_layer_that_is_called_twice_a_run():
    result = shown(TEXT.replace('"averageMs" : 0.25', '"averageMs" : 0.125'))
    assert rows(result, "calls", "self_ns")[0] == (2, 250_000)


@pytest.mark.parametrize("time", ["-50", "1e300", "null", "oops"])
def test_a_bad_record_is_counted(time):
    result = shown(TEXT.replace('"timeMs" : 50', f'"timeMs" : {time}'))
    assert (self_time(result), codes(result)) == (150_000, {"bad_records"})


def test_a_profile_that_is_cut_short():
    result = shown(TEXT[: TEXT.index(', { "name" : "/head/Q')])
    assert (self_time(result), codes(result)) == (260_000, {"truncated"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[\n  { "count" : 0 }\n]\n', "no layers"),
        ('[{ "computeMs" : 1, "latencyMs" : 2 }]', "--exportProfile"),
        (TEXT * 2, "several"),
    ],
)
def test_files_that_are_refused(content, cause):
    assert cause in error("show", "-", input=content)
