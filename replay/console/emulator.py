"""stable-retro's NES, in this process. It allows one per process at a time."""

import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from replay.console.engine import CARTRIDGE_RAM, MEMORY_SIZE, Button
from replay.console.engines import require_stable_retro

# stable-retro's order of buttons. Its second is unused.
MASK_ORDER = (Button.B, 0, Button.SELECT, Button.START, Button.UP, Button.DOWN, Button.LEFT, Button.RIGHT, Button.A)
_MASKS = (np.arange(256)[:, None] & np.array(MASK_ORDER) != 0).astype(np.uint8)


class Emulator:
    def __init__(self, rom: bytes) -> None:
        require_stable_retro()
        import stable_retro

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "game.nes")
            path.write_bytes(rom)
            self.core = stable_retro.RetroEmulator(str(path))
        self._data = stable_retro.data.GameData()
        self.core.configure_data(self._data)
        self.memory = np.zeros(MEMORY_SIZE, np.uint8)  # by CPU address; change it through `write`
        for address in range(CARTRIDGE_RAM, MEMORY_SIZE):  # stable-retro leaves it as malloc gave it
            self.write(address, 0)
        self._read()

    def frame(self, buttons: int) -> None:
        self.core.set_button_mask(_MASKS[buttons], 0)
        self.core.step()
        self._read()

    def hold_second_pad(self, buttons: int) -> None:
        self.core.set_button_mask(_MASKS[buttons], 1)

    def screen(self) -> NDArray[np.uint8]:
        """The last frame's picture: (224, 240, 3), without the edges that televisions hid."""
        return self.core.get_screen()

    def write(self, address: int, value: int) -> None:
        self._data.memory.assign(address, "|u1", value)
        self.memory[address] = value

    def snapshot(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.core.get_state(), np.uint8)

    def restore(self, snapshot: NDArray[np.uint8]) -> None:
        self.core.set_state(snapshot.tobytes())
        self._read()

    def _read(self) -> None:
        memory = self.memory.data
        for start, block in self._data.memory.blocks.items():
            if start < MEMORY_SIZE:
                memory[start : start + len(block)] = block
