import numpy as np
import onnxruntime as ort
from command import codes, report
from models import node, save


def test_a_profile_that_the_runtime_stopped_at_its_cap(tmp_path):
    nodes = [node("Sin", f"t{i}", f"t{i + 1}") for i in range(2998)]
    options = ort.SessionOptions()
    options.enable_profiling, options.intra_op_num_threads = True, 1
    options.profile_file_prefix = str(tmp_path / "profile")
    session = ort.InferenceSession(save(tmp_path / "m.onnx", nodes, {"t0": [1]}, "t2998"), options)
    for _ in range(335):
        session.run(None, {"t0": np.zeros(1, np.float32)})
    profile = tmp_path / session.end_profiling()
    result = report("show", profile)
    profile.unlink()  # It is over half a gigabyte.
    assert codes(result) == {"event_cap", "unfinished_run"}
    # A run is 3,000 events, with its own two.
    assert result["runs"] == {"total": 333, "used": 332, "failed": 0}
    assert {op["calls"] for op in result["operators"]} == {1}
