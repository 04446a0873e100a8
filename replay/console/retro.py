"""The reference engine. stable-retro allows one emulator per process, so each engine has a child process."""

import os
import subprocess
import sys
from multiprocessing.connection import Connection, Pipe
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay.console.engine import MEMORY_SIZE
from replay.console.engines import require_stable_retro
from replay.pad import Controller


class RetroEngine:
    """See `Engine`. Its consoles take turns on the child's emulator."""

    def __init__(self, rom: bytes, consoles: int) -> None:
        require_stable_retro()  # here, since the child could only die of it
        self._pipe, child_end = Pipe()
        with child_end:
            # A session of its own keeps Ctrl-C from the child, which leaves when the pipe closes.
            # -P keeps a user's own `replay` or `data` folder off its path.
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "replay.console.retro_child", str(child_end.fileno())],
                pass_fds=[child_end.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            )
        self.memory = np.zeros((consoles, MEMORY_SIZE), np.uint8)
        self.memory[:] = _ask(self._pipe, (rom, consoles))

    def press(self, console: int, buttons: NDArray[np.uint8]) -> None:
        self._call(console, "press", buttons)

    def idle_until(self, console: int, address: int, value: int, limit: int) -> bool:
        return self._call(console, "idle_until", address, value, limit)

    def act(
        self, controller: Controller, actions: NDArray[np.int8], buttons: NDArray[np.uint8], frames: NDArray[np.int32]
    ) -> None:
        for console in np.flatnonzero(actions >= 0).tolist():
            pressed = np.frombuffer(self._call(console, "step", controller, int(actions[console])), np.uint8)
            frames[console] = len(pressed)
            buttons[console, : len(pressed)] = pressed

    def snapshot(self, console: int) -> NDArray[np.uint8]:
        return self._call(console, "snapshot")

    def restore(self, console: int, snapshot: NDArray[np.uint8]) -> None:
        self._call(console, "restore", snapshot)

    def close(self) -> None:
        self._pipe.close()
        self._child.wait()

    def _call(self, console: int, method: str, *arguments: Any) -> Any:
        result, self.memory[console] = _ask(self._pipe, (console, self.memory[console], method, arguments))
        return result


def _ask(pipe: Connection, request: tuple[Any, ...]) -> Any:
    try:
        pipe.send(request)
        return pipe.recv()
    except (EOFError, ConnectionError) as error:
        raise ChildProcessError("A stable-retro worker died. What was finished is kept; run it again.") from error
