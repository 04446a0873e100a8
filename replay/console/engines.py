"""The engines, by the names that `--engine` takes."""

from pkgutil import resolve_name

from replay.console.engine import Engine

# Named rather than imported, since only the one in use should be loaded.
ENGINES = {"headless": "replay.console.headless:HeadlessEngine", "retro": "replay.console.retro:RetroEngine"}


def open_engine(name: str, rom: bytes, consoles: int) -> Engine:
    return resolve_name(ENGINES[name])(rom, consoles)
