"""Hooks the runtimes as they are imported.

`opmeter record` loads this into whatever Python its program uses. So it is plain Python 3.8 over
ctypes, and imports little until a runtime is imported.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# For each of the runtimes' modules: ours that hooks it, and the function there.
HOOKS = {
    "onnxruntime": ("onnxruntime", "hook"),
    "ai_edge_litert.interpreter": ("litert", "hook_interpreter"),
    "ai_edge_litert.compiled_model": ("litert", "hook_compiled_model"),
    "llama_cpp._internals": ("llamacpp", "hook"),
}

budget = 0.0
_is_installed = False


def complain(error: Exception) -> None:
    sys.stderr.write(f"opmeter: a model is not recorded: {error!r}\n")


def _hook(module: ModuleType) -> None:
    own, function = HOOKS[module.__name__]
    try:
        getattr(__import__(f"{__name__}.{own}", fromlist=[function]), function)(module)
    except Exception as error:
        complain(error)


class _Loader:
    """The module's own loader, for all but the hooking that follows its run."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _hook(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in HOOKS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = (
                finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            )
            if spec is not None:
                spec.loader = spec.loader and _Loader(spec.loader)
                return spec  # type: ignore[no-any-return]
        return None


def install(sampling_budget: float) -> None:
    """A later call only changes the budget, for the sessions that are yet to come."""
    global budget, _is_installed
    budget = sampling_budget
    if _is_installed:
        return
    _is_installed = True
    sys.meta_path.insert(0, _Finder())
    for name in HOOKS.keys() & sys.modules.keys():
        _hook(sys.modules[name])
