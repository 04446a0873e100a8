"""Consoles, what the game's RAM means, scenarios, recording and transitions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from replay.transitions import Tracker, Transitions, read_transitions

__all__ = ["Tracker", "Transitions", "read_transitions"]


def __getattr__(name: str) -> Any:
    # On first use, so that importing a light submodule does not import numba.
    if name in __all__:
        return getattr(import_module("replay.transitions"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
