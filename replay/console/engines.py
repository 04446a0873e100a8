"""The engines, by the names that `--engine` takes."""

from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from data.errors import InputError, nearest

if TYPE_CHECKING:
    from replay.console.engine import Engine


class Listing(NamedTuple):
    location: str  # named rather than imported, since only the one in use should be loaded
    batch: int  # how many consoles a thread needs, for Python's cost to be lost in the emulation's


ENGINES = {
    "headless": Listing("replay.console.headless:HeadlessEngine", batch=32),
    "retro": Listing("replay.console.retro:RetroEngine", batch=1),
}


def choose_engine(wanted: str, verified: bool) -> str:
    """`auto` is the headless engine for a ROM that it has run in lockstep with stable-retro."""
    if wanted not in ("auto", *ENGINES):
        raise InputError(f"There is no engine '{wanted}'. {nearest(wanted, ['auto', *ENGINES])}")
    name = wanted if wanted != "auto" else "headless" if verified else "retro"
    if name == "retro":
        require_stable_retro()
    return name


def require_stable_retro() -> None:
    if find_spec("stable_retro") is None:
        raise InputError(
            "This needs stable-retro, which is not installed: it plays movies, human play and --engine retro. "
            "Run: pip install stable-retro"
        )


def open_engine(name: str, rom: bytes, consoles: int) -> Engine:
    return resolve_name(ENGINES[name].location)(rom, consoles)
