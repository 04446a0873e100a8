"""One stable-retro console in this process, whose picture can be seen."""

import numpy as np
from numpy.typing import NDArray

from replay.console.emulator import Emulator
from replay.pad import SCRATCH_SIZE, STEP_OVER, Controller


class LocalEngine:
    """See `Engine`. Close it before opening another."""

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

    def act(
        self, controller: Controller, actions: NDArray[np.int8], buttons: NDArray[np.uint8], frames: NDArray[np.int32]
    ) -> None:
        if actions[0] < 0:
            return
        next_buttons, scratch, frame = controller().ctypes, np.zeros(SCRATCH_SIZE, np.int32), 0
        while (held := next_buttons(scratch.ctypes.data, int(actions[0]), frame, self.memory.ctypes.data)) != STEP_OVER:
            self.frame(held)
            buttons[0, frame] = held
            frame += 1
        frames[0] = frame

    def snapshot(self, console: int = 0) -> NDArray[np.uint8]:
        self._hand_over_writes()
        return self.emulator.snapshot()

    def restore(self, console: int, snapshot: NDArray[np.uint8]) -> None:
        self.emulator.restore(snapshot)
        self.memory[0] = self.emulator.memory

    def draw(self, console: int, out: NDArray[np.uint8]) -> None:
        out[:] = self.emulator.screen()

    def close(self) -> None:
        vars(self).pop("emulator", None)  # stable-retro frees its one emulator with the last reference

    def _hand_over_writes(self) -> None:
        for address in np.flatnonzero(self.memory[0] != self.emulator.memory).tolist():
            self.emulator.write(address, int(self.memory[0, address]))
