"""The process behind a RetroEngine."""

import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np
from numpy.typing import NDArray

from replay.console.emulator import Emulator
from replay.zelda.controller import PAD_SIZE, STEP_OVER, next_buttons


class _Console(Emulator):
    def press(self, buttons: NDArray[np.uint8]) -> None:
        for held in buttons:
            self.frame(held)

    def idle_until(self, address: int, value: int, limit: int) -> bool:
        for _ in range(limit):
            if self.memory[address] == value:
                break
            self.frame(0)
        return bool(self.memory[address] == value)

    def act(self, action: int) -> list[int]:
        pad = np.zeros(PAD_SIZE, np.int32)
        pressed: list[int] = []
        while (buttons := next_buttons(pad, action, len(pressed), self.memory)) != STEP_OVER:
            self.frame(buttons)
            pressed.append(buttons)
        return pressed


def _serve(pipe: Connection) -> None:
    rom, consoles = pipe.recv()
    emulator = _Console(rom)
    parked = [emulator.snapshot()] * consoles
    loaded = 0
    pipe.send(emulator.memory)
    while True:
        console, writes, method, arguments = pipe.recv()
        if console != loaded:
            parked[loaded] = emulator.snapshot()
            emulator.restore(parked[console])
            loaded = console
        for address, value in writes:
            emulator.write(address, value)
        pipe.send((getattr(emulator, method)(*arguments), emulator.memory))


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
