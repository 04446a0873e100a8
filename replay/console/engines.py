"""The engines, by the names that `--engine` takes."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from replay.console.engine import Engine


class Listing(NamedTuple):
    location: str  # named rather than imported, since only the one in use should be loaded
    batch: int  # how many consoles a thread needs, for Python's cost to be lost in the emulation's


ENGINES = {
    "headless": Listing("replay.console.headless:HeadlessEngine", batch=32),
    "retro": Listing("replay.console.retro:RetroEngine", batch=1),
}


def open_engine(name: str, rom: bytes, consoles: int) -> "Engine":
    return resolve_name(ENGINES[name].location)(rom, consoles)
