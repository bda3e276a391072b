"""The metrics of `opmeter serve`, in the program's own registry or meter."""

import json
import os
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from . import _native
from ._commands import AnyPath
from ._recording import Listener, instrument, on_telemetry

if TYPE_CHECKING:
    from opentelemetry.metrics import Meter
    from prometheus_client import CollectorRegistry

_MOST_MODELS = 100
_MOST_NAMES = 1000


class _Source:
    """The metrics of a folder, or else of whichever recording this process is making."""

    def __init__(self, folder: AnyPath | None, operator_names: int) -> None:
        if not 0 <= operator_names <= _MOST_NAMES:
            raise ValueError(f"operator_names must be from 0 to {_MOST_NAMES}")
        if folder is not None:
            os.scandir(folder).close()
        elif _native.path() is None:
            instrument()
        self._folder = None if folder is None else os.fsencode(os.path.abspath(folder))
        self._operator_names = operator_names
        self._monitors: dict[int, _native.Metrics] = {}

    def read(self) -> Any:
        path = self._folder or _native.path() or b""
        # A forked child starts afresh.
        if os.getpid() not in self._monitors:
            self._monitors = {os.getpid(): _native.Metrics(path, self._operator_names)}
        return json.loads(self._monitors[os.getpid()].read(path))


def _present(names: list[str], values: list[str]) -> dict[str, str]:
    return {name: value for name, value in zip(names, values, strict=True) if value}


class _Collector(_Source):
    def collect(self) -> Iterator[Any]:
        from prometheus_client import Metric
        from prometheus_client.utils import floatToGoString

        everything = self.read()
        bounds = [*map(floatToGoString, everything["bounds"]), "+Inf"]
        for metric in everything["metrics"]:
            name = metric["prometheus_name"]
            names = [label.replace(".", "_") for label in metric["labels"]]
            family = Metric(name.removesuffix("_total"), metric["help"], metric["kind"])
            for point in metric["points"]:
                labels = _present(names, point["labels"])
                if metric["kind"] != "histogram":
                    family.add_sample(name, labels, point["value"])
                    continue
                for bound, count in zip(bounds, accumulate(point["buckets"]), strict=True):
                    family.add_sample(f"{name}_bucket", labels | {"le": bound}, count)
                family.add_sample(f"{name}_count", labels, sum(point["buckets"]))
                family.add_sample(f"{name}_sum", labels, point["value"])
            yield family


def to_prometheus(
    registry: "CollectorRegistry | None" = None,
    *,
    folder: AnyPath | None = None,
    operator_names: int = 0,
) -> Any:
    """Adds the metrics to a `prometheus_client` registry, and gives the collector.

    They are read at each scrape, so a run costs nothing more. They are of this process, which is
    instrumented if it is not yet, or of all that record to `folder`.
    """
    from prometheus_client import REGISTRY

    collector: Any = _Collector(folder, operator_names)
    collector.read()
    (REGISTRY if registry is None else registry).register(collector)
    return collector


class _Durations:
    """A meter takes a histogram's values only one by one."""

    def __init__(self, histogram: Any) -> None:
        self._histogram = histogram
        self._models: set[tuple[str, str]] = set()
        self._sessions: dict[int, dict[str, str]] = {}

    def __call__(self, event: dict[str, Any]) -> None:
        if event["event"] == "evaluation_stop":
            labels = self._sessions.get(event["session"], {"model": "(unnamed)"})
            if event["error_type"] is not None:
                labels = labels | {"error.type": event["error_type"] or "_OTHER"}
            self._histogram.record(event["duration_ns"] / 1e9, labels)
        elif event["event"] == "session_created":
            model = _native.model_name(event["path"].encode()).decode(), event["hash"]
            if len(self._models) < _MOST_MODELS:
                self._models.add(model)
            values = list(model) if model in self._models else ["(other)", ""]
            self._sessions[event["session"]] = _present(["model", "model.hash"], values)
        elif event["event"] == "session_closed":
            self._sessions.pop(event["session"], None)


def to_opentelemetry(meter: "Meter | None" = None, *, operator_names: int = 0) -> Listener:
    """Adds this process's metrics to an OpenTelemetry meter. Call it before making sessions.

    The process is instrumented if it is not yet. Runs are recorded until the result is closed.
    """
    from opentelemetry import metrics

    meter = metrics.get_meter("opmeter", _native.__version__) if meter is None else meter
    source = _Source(None, operator_names)

    def observe(name: str, _: object) -> Iterator[metrics.Observation]:
        (metric,) = (one for one in source.read()["metrics"] if one["name"] == name)
        for point in metric["points"]:
            yield metrics.Observation(point["value"], _present(metric["labels"], point["labels"]))

    everything = source.read()
    for metric in everything["metrics"]:
        name, words = metric["name"], (metric["unit"], metric["help"])
        if name == "opmeter.generation.duration":
            continue  # A meter's histogram is fed by telemetry, which knows no phases.
        if metric["kind"] == "histogram":
            durations = meter.create_histogram(
                name, *words, explicit_bucket_boundaries_advisory=everything["bounds"]
            )
        elif metric["kind"] == "counter":
            meter.create_observable_counter(name, [partial(observe, name)], *words)
        else:
            meter.create_observable_gauge(name, [partial(observe, name)], *words)
    return on_telemetry(_Durations(durations), evaluations=True)
