"""Measures single models and ensembles, and reports when the ensembles are worth their cost."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.errors import InputError

if TYPE_CHECKING:
    from harness.comparing.command import compare
    from harness.intake.prepared import prepare
    from harness.serving.loading import load

__all__ = ["InputError", "compare", "load", "prepare"]

_HOMES = {
    "compare": "harness.comparing.command",
    "load": "harness.serving.loading",
    "prepare": "harness.intake.prepared",
}


def __getattr__(name: str) -> Any:
    """These take seconds to import, which `--help` and the worker should not wait for."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
