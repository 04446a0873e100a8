"""A batch of headless consoles."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled
from replay.console.engine import MEMORY_SIZE
from replay.console.headless.faults import unmodelled
from replay.console.headless.program import program_for
from replay.console.headless.routines import call
from replay.console.headless.state import CONSOLE
from replay.pad import MAX_FRAMES, SCRATCH_SIZE, STEP_OVER, Controller

_NO_ADDRESS: Final = -1


@compiled
def _run_frame(game: tuple[int, int], memory: NDArray[np.uint8], buttons: int) -> bool:
    """False if the console has met something that is not modelled."""
    code, cartridge = game
    return not call(code, (memory.ctypes.data, cartridge, np.int64(buttons)))


@compiled
def _press(
    game: tuple[int, int], memory: NDArray[np.uint8], buttons: NDArray[np.uint8], address: int, value: int
) -> int:
    """Stops early if the address comes to hold the value. Returns the number of frames, or -1 for a fault."""
    for frame in range(len(buttons)):
        if address != _NO_ADDRESS and memory[address] == value:
            return frame
        if not _run_frame(game, memory, buttons[frame]):
            return -1
    return len(buttons)


@compiled
def _act(
    game: tuple[int, int],
    controller: int,
    scratch: NDArray[np.int32],
    memories: NDArray[np.uint8],
    actions: NDArray[np.int8],
    buttons: NDArray[np.uint8],
    frames: NDArray[np.int32],
) -> int:
    """Returns the number of frames, or -1 for a fault."""
    total = 0
    for console in range(len(actions)):
        if actions[console] >= 0:
            memory = memories[console]
            for frame in range(MAX_FRAMES + 1):
                held = call(controller, (scratch.ctypes.data, np.int64(actions[console]), frame, memory.ctypes.data))
                if held == STEP_OVER or frame == MAX_FRAMES:
                    break
                if not _run_frame(game, memory, held):
                    return -1
                buttons[console, frame] = held
            frames[console] = frame
            total += frame
    return total


class HeadlessEngine:
    """See `Engine`. Translating makes it faster and changes nothing else."""

    def __init__(self, rom: bytes, consoles: int, translates: bool = True) -> None:
        self._program = program_for(rom, translates)
        self._game = (int(self._program.cartridge["run_frame"][0]), self._program.cartridge.ctypes.data)
        self._consoles: Any = np.zeros(consoles, CONSOLE)
        self.memory = self._consoles.view(np.uint8).reshape(consoles, MEMORY_SIZE)
        self._scratch = np.zeros(SCRATCH_SIZE, np.int32)
        self.press(0, np.zeros(1, np.uint8))  # stable-retro runs one frame as it loads a game
        self.memory[1:] = self.memory[0]

    def press(self, console: int, buttons: NDArray[np.uint8]) -> None:
        self._note(_press(self._game, self.memory[console], np.array(buttons, np.uint8), _NO_ADDRESS, 0))

    def idle_until(self, console: int, address: int, value: int, limit: int) -> bool:
        memory = self.memory[console]
        if memory[address] != value:
            self._note(_press(self._game, memory, np.zeros(limit, np.uint8), int(address), int(value)))
        return bool(memory[address] == value)

    def act(
        self, controller: Controller, actions: NDArray[np.int8], buttons: NDArray[np.uint8], frames: NDArray[np.int32]
    ) -> None:
        if len(actions) > min(len(self.memory), len(buttons), len(frames)) or buttons.shape[1] < MAX_FRAMES:
            raise ValueError(f"Each action needs a console, a count of frames, and room for {MAX_FRAMES} buttons.")
        self._note(_act(self._game, controller().address, self._scratch, self.memory, actions, buttons, frames))

    def snapshot(self, console: int) -> NDArray[np.uint8]:
        return self.memory[console].copy()

    def restore(self, console: int, snapshot: NDArray[np.uint8]) -> None:
        self.memory[console] = snapshot

    def draw(self, console: int, out: NDArray[np.uint8]) -> None:
        """Fill in the picture of the last frame, of PICTURE_SHAPE."""
        from replay.console.headless.picture import draw_picture  # it compiles the picture chip's routines

        draw_picture(self._consoles, console, out)

    def close(self) -> None:
        """There is nothing to release."""

    def translate(self) -> None:
        """Translate all the code that has been interpreted so far, without waiting for it to prove hot."""
        self._program.translate(least_heat=1, wait=True)

    def _note(self, frames: int) -> None:
        if frames < 0:
            broken = self._consoles[np.flatnonzero(self._consoles["fault"])[0]]
            raise unmodelled(int(broken["fault"]), int(broken["fault_detail"]), int(broken["fault_pc"]))
        self._program.note_frames(frames)
