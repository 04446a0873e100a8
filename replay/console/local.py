"""One stable-retro console in this process, for play that is watched or driven a frame at a time."""

import numpy as np
from numpy.typing import NDArray

from replay.console.emulator import Emulator


class LocalEngine:
    """An `Engine` that `Players.step_by_buttons` drives. Close it before opening another."""

    def __init__(self, rom: bytes) -> None:
        self.emulator = Emulator(rom)
        self.memory = self.emulator.memory[np.newaxis].copy()

    def frame(self, buttons: int) -> None:
        self._hand_over_writes()
        self.emulator.frame(buttons)
        self.memory[0] = self.emulator.memory

    def press(self, console: int, buttons: NDArray[np.uint8]) -> None:
        for held in buttons.tolist():
            self.frame(held)

    def idle_until(self, console: int, address: int, value: int, limit: int) -> bool:
        while limit and self.memory[0, address] != value:
            self.frame(0)
            limit -= 1
        return bool(self.memory[0, address] == value)

    def act(self, actions: NDArray[np.int8], buttons: NDArray[np.uint8], frames: NDArray[np.int32]) -> None:
        raise TypeError("This console is played by buttons. Policies play on RetroEngine or HeadlessEngine.")

    def snapshot(self, console: int = 0) -> NDArray[np.uint8]:
        self._hand_over_writes()
        return self.emulator.snapshot()

    def restore(self, console: int, snapshot: NDArray[np.uint8]) -> None:
        self.emulator.restore(snapshot)
        self.memory[0] = self.emulator.memory

    def close(self) -> None:
        vars(self).pop("emulator", None)  # stable-retro frees its one emulator with the last reference

    def _hand_over_writes(self) -> None:
        for address in np.flatnonzero(self.memory[0] != self.emulator.memory).tolist():
            self.emulator.write(address, int(self.memory[0, address]))
