"""The small interface that both engines stand behind."""

from typing import Final, Protocol

import numpy as np
from numpy.typing import NDArray

from replay.pad import MEMORY_SIZE, Button, Controller

__all__ = ["CARTRIDGE_RAM", "MEMORY_SIZE", "PICTURE_SHAPE", "Button", "Engine"]

CARTRIDGE_RAM: Final = 0x6000
PICTURE_SHAPE: Final = (224, 240, 3)  # without the edges that televisions hid


class Engine(Protocol):
    """A batch of consoles, just powered on. One thread drives an engine; several engines use several cores."""

    # (consoles, MEMORY_SIZE), C-contiguous and indexed by CPU address. Only work RAM and cartridge RAM mean
    # anything. It is current after every call, and what the caller writes there the next frame sees.
    memory: NDArray[np.uint8]

    def press(self, console: int, buttons: NDArray[np.uint8]) -> None:
        """Run a frame for each button byte."""

    def idle_until(self, console: int, address: int, value: int, limit: int) -> bool:
        """Run frames with nothing held until the address holds the value. False if `limit` frames pass first."""

    def act(
        self, controller: Controller, actions: NDArray[np.int8], buttons: NDArray[np.uint8], frames: NDArray[np.int32]
    ) -> None:
        """Play one step on each console whose action is not negative, as the controller directs.

        Fills in `frames[console]` and `buttons[console, :frames[console]]`.
        """

    def snapshot(self, console: int) -> NDArray[np.uint8]:
        """The console's whole state, good for any console of an engine of this kind."""

    def restore(self, console: int, snapshot: NDArray[np.uint8]) -> None: ...

    def close(self) -> None: ...
