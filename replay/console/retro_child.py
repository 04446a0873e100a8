"""The process behind a RetroEngine."""

import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np

from replay.console.local import LocalEngine
from replay.pad import MAX_FRAMES, Controller


class _Console(LocalEngine):
    def step(self, console: int, controller: Controller, action: int) -> bytes:
        buttons, frames = np.zeros((1, MAX_FRAMES), np.uint8), np.zeros(1, np.int32)
        self.act(controller, np.array([action], np.int8), buttons, frames)
        return buttons[0, : frames[0]].tobytes()


def _serve(pipe: Connection) -> None:
    rom, consoles = pipe.recv()
    engine = _Console(rom)
    parked = [engine.snapshot()] * consoles
    loaded = 0
    pipe.send(engine.memory[0])
    while True:
        console, memory, method, arguments = pipe.recv()
        if console != loaded:
            parked[loaded] = engine.snapshot()
            engine.restore(0, parked[console])
            loaded = console
        engine.memory[0] = memory
        pipe.send((getattr(engine, method)(0, *arguments), engine.memory[0]))


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
