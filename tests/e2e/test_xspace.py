"""`opmeter show` on the XSpace files of TensorFlow and JAX."""

import pytest
from command import FIXTURES, codes, error, report, self_time

pytestmark = pytest.mark.sanitized
FILES = FIXTURES / "xspace"
CONV = FILES / "conv.xplane.pb"
HOST, GPU = "/host:CPU", "/device:GPU:0"


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def event(name, start, duration, **stats):
    return name, start, duration, stats


def plane(name, lines):
    """A constructed plane, from each line's events in nanoseconds."""
    names = {}

    def key(text):
        return names.setdefault(text, len(names) + 1)

    def stored(name, start, duration, stats):
        record = field(1, key(name)) + field(2, start * 1000) + field(3, duration * 1000)
        for stat, value in stats.items():
            held = field(4, value) if isinstance(value, int) else field(7, key(value))
            record += field(4, field(1, key(stat)) + held)
        return field(4, record)

    body = field(2, name)
    for index, (line, events) in enumerate(lines.items()):
        body += field(3, field(1, index) + field(2, line) + b"".join(stored(*e) for e in events))
    for text, number in names.items():
        entry = field(1, number) + field(2, field(2, text))
        body += field(4, entry) + field(5, entry)
    return field(1, body)


@pytest.fixture
def saved(tmp_path):
    def save(*parts):
        (tmp_path / "profile").write_bytes(b"".join(parts))
        return tmp_path / "profile"

    return save


def show(path):
    return report("show", path, "--warmup", 0)


def figures(result, key="self_ns"):
    return {op["name"]: op[key] for op in result["operators"]}


def test_tensorflow_operators_and_steps():
    result = show(CONV)
    assert (result["source"]["format"], result["runs"]["total"]) == ("xspace", 5)
    assert (len(result["operators"]), codes(result)) == (7, set())
    assert result["latency_ns"]["first"] == 1_435_512
    assert figures(result)["conv1/Relu"] == 110_000
    assert figures(result, "type")["gap"] == "Mean"
    assert set(figures(result, "device_ns").values()) == {None}


def test_the_text_form_reads_the_same():
    assert show(FILES / "conv.xplane.pbtxt.gz")["operators"] == show(CONV)["operators"]


def test_a_jax_loop_gives_up_the_time_of_its_body():
    result = show(FILES / "jax_loop.xplane.pb")
    assert (result["runs"]["total"], len(result["operators"]), codes(result)) == (3, 7, set())
    assert figures(result, "calls")["jit_model/ynn_fusion"] == 2
    assert figures(result)["jit_model/ynn_fusion"] == 254_860
    assert figures(result, "total_ns")["jit_model/while.5"] == 286_620
    assert self_time(result, "while") == 3_992


def test_work_on_the_thread_pool_lasts_until_its_end_mark():
    result = show(FILES / "jax_pool.xplane.pb")
    assert self_time(result, "conv_general_dilated") == pytest.approx(53_600_000, abs=10_000)
    # Two of its marks come only after the 25 ms convolution that follows it.
    assert self_time(result, "wrapped_tanh") == pytest.approx(223_000, abs=2_000)
    assert self_time(result, "while") == 0
    assert "pooled_times" in codes(result)


def test_a_loop_that_waits_for_pooled_work_is_not_counted_beside_it(saved):
    events = [
        event("while", 0, 100, hlo_op="while"),
        event("dot.1", 10, 50, hlo_op="dot.1", _p=1),
        event("add.1", 70, 20, hlo_op="add.1"),
    ]
    path = saved(plane(HOST, {"main": events, "pool": [event("end: dot.1", 65, 1, _c=1)]}))
    assert figures(show(path)) == {"dot.1": 55, "add.1": 20}


def test_without_steps_it_is_one_run_of_operators_only(saved):
    names = "a/b:MatMul", "ExecutorState::Process", "$model.py:12 call", "Execute: F", "x:", ":X"
    result = show(saved(plane(HOST, {"main": [event(name, 0, 50) for name in names]})))
    assert (figures(result), result["runs"]["total"]) == ({"a/b": 50}, 1)
    assert (result["latency_ns"] or {}).get("mean") is None


def test_kernels_count_once_for_their_operator(saved):
    host = [
        event("cuLaunchKernel", 5, 1, correlation_id=9),
        event("step", 100, 900, step_num=0),
        event("dense:MatMul", 110, 40),
        event("cuLaunchKernel", 120, 10, correlation_id=1),
        event("cluster:_XlaRun", 200, 30),
        event("cuLaunchKernel", 210, 10, correlation_id=2),
    ]
    stream = [
        event("early", 150, 10, correlation_id=9),
        event("sgemm", 300, 200, correlation_id=1),
        event("fused", 1100, 70, correlation_id=2, hlo_op="fusion.2", hlo_module="m"),
        event("relu_kernel", 600, 30, tf_op="act:Relu"),
        event("MemcpyH2D", 700, 8),
    ]
    lines = {"Stream #7(Compute)": stream, "TensorFlow Ops": [event("dense:MatMul", 300, 200)]}
    result = show(saved(plane(GPU, lines), plane(HOST, {"main": host})))
    device = {"dense": 200, "cluster": 0, "m/fusion.2": 70, "act": 30, "MemcpyH2D": 8}
    assert figures(result, "device_ns") == device
    assert (self_time(result), figures(result, "backend")["dense"]) == (70, "GPU")
    assert codes(result) == {"kernels_outside_runs"}


def test_only_the_outermost_steps_are_runs(saved):
    steps = [event("outer", 0, 100, step_num=0), event("inner", 0, 50, step_num=0)]
    result = show(saved(plane(HOST, {"main": [*steps, event("a:Add", 60, 10)]})))
    assert (result["runs"]["total"], result["latency_ns"]["mean"], codes(result)) == (1, 100, set())


def test_what_is_doubtful_or_left_out_is_noted(saved):
    steps = [event("train", 0, 100, step_num=0), event("test", 100, 100, step_num=0)]
    host = plane(HOST, {"main": [*steps, event("a:Add", 10, 10), event("b:Add", 30, -1)]})
    tpu = plane("/device:TPU:0", {"XLA Ops": [event("fusion", 0, 5)]})
    result = show(saved(host, tpu, field(3, "events were dropped")))
    assert codes(result) == {"mixed_steps", "bad_records", "device_not_read", "profiler_message"}
    assert figures(result) == {"a": 5}


def test_files_with_nothing_to_show_say_why(saved):
    assert "no operators" in error("show", saved(plane(HOST, {})))
    late = [event("step", 0, 10, step_num=0), event("a:Add", 20, 5)]
    assert "block_until_ready" in error("show", saved(plane(HOST, {"main": late})))
    assert "cut short" in error("show", saved(CONV.read_bytes()[:4000]))
    assert "line 2" in error("show", saved(b'planes {\n  name: "/host:CPU"'))
