"""Where a model's inference time goes, what changed, and what it does in production."""

from ._commands import compare, load, run, tune
from ._metrics import to_opentelemetry, to_prometheus
from ._native import Error, __version__
from ._recording import Listener, instrument, on_telemetry, span, stop
from ._results import Comparison, Profile, Tuning

__all__ = [
    "Comparison",
    "Error",
    "Listener",
    "Profile",
    "Tuning",
    "__version__",
    "compare",
    "instrument",
    "load",
    "on_telemetry",
    "run",
    "span",
    "stop",
    "to_opentelemetry",
    "to_prometheus",
    "tune",
]
