"""Where a model's inference time goes, what changed, and what it does in production."""

from ._commands import compare, load, optimize, run, tune
from ._metrics import to_opentelemetry, to_prometheus
from ._native import Error, __version__
from ._recording import Listener, instrument, on_telemetry, span, stop
from ._results import Comparison, Optimisation, Profile, Tuning

__all__ = [
    "Comparison",
    "Error",
    "Listener",
    "Optimisation",
    "Profile",
    "Tuning",
    "__version__",
    "compare",
    "instrument",
    "load",
    "on_telemetry",
    "optimize",
    "run",
    "span",
    "stop",
    "to_opentelemetry",
    "to_prometheus",
    "tune",
]
