"""The adapters, on the real clients. tests/e2e/test_wheel.py runs these."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnxruntime as ort
import opmeter
import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

NAME = 'a "b"\n\\.onnx'


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield shutil.copy(Path(os.environ["MODEL"]), tmp_path / NAME)
    opmeter.stop()


def work(session, runs):
    for _ in range(runs):
        session.run(None, {"x": np.ones((2, 64), "f")})
    with pytest.raises(Exception, match="INVALID_ARGUMENT"):
        session.run(None, {"x": np.ones((2, 3), "f")})


def runs_in(registry):
    families = text_string_to_metric_families(generate_latest(registry).decode())
    return {
        (one.labels["model"], one.labels.get("error_type")): one.value
        for family in families
        for one in family.samples
        if one.name == "opmeter_inference_duration_seconds_count"
    }


def test_a_registry_gets_this_process_and_keeps_it_after_a_stop(model):
    registry = CollectorRegistry()
    collector = opmeter.to_prometheus(registry)
    work(ort.InferenceSession(model), 30)
    expected = {(NAME, None): 30, (NAME, "INVALID_ARGUMENT"): 1}
    assert runs_in(registry) == expected
    opmeter.stop()
    assert runs_in(registry) == expected
    opmeter.instrument("another")
    work(ort.InferenceSession(model), 1)
    assert runs_in(registry)[NAME, None] == 31
    registry.unregister(collector)
    assert runs_in(registry) == {}


def test_a_registry_gets_all_workers_of_a_folder_or_each_its_own(model, tmp_path):
    opmeter.instrument("workers")
    together, alone = CollectorRegistry(), CollectorRegistry()
    opmeter.to_prometheus(together, folder="workers")
    opmeter.to_prometheus(alone)
    session = ort.InferenceSession(model)
    work(session, 5)
    if os.fork() == 0:
        try:
            work(session, 7)
            os._exit(runs_in(alone)[NAME, None] != 7 or runs_in(together)[NAME, None] != 12)
        finally:
            os._exit(2)
    assert os.wait()[1] == 0
    assert (runs_in(alone)[NAME, None], runs_in(together)[NAME, None]) == (5, 12)
    with pytest.raises(FileNotFoundError):
        opmeter.to_prometheus(CollectorRegistry(), folder=tmp_path / "absent")


def test_a_meter_gets_each_run_and_the_counters(model):
    reader = InMemoryMetricReader()
    opmeter.instrument(budget=1)
    with opmeter.to_opentelemetry(MeterProvider([reader]).get_meter("app"), operator_names=1):
        work(ort.InferenceSession(model), 300)
    (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
    found = {metric.name: metric for metric in scope.metrics}
    duration = found["opmeter.inference.duration"]
    points = {point.attributes.get("error.type"): point for point in duration.data.data_points}
    assert {kind: point.count for kind, point in points.items()} == {
        None: 300,
        "INVALID_ARGUMENT": 1,
    }
    assert (duration.unit, points[None].explicit_bounds[0]) == ("s", 1.024e-6)
    (loads,) = found["opmeter.model.loads"].data.data_points
    assert (loads.value, dict(loads.attributes)) == (1, dict(points[None].attributes))
    assert loads.attributes["model"] == NAME
    types = found["opmeter.operator.time"].data.data_points
    assert {point.attributes["operator.type"] for point in types} == {"MatMul", "Sin"}
    assert len(found["opmeter.named.operator.time"].data.data_points) == 2
