"""Cuts a stream of buttons into steps like a policy's. docs/traces.md states the rule."""

from collections.abc import Callable

import numpy as np

from replay.console.engine import Button
from replay.env.shard import Shard
from replay.pad import MAX_FRAMES, SCRATCH_SIZE, STEP_OVER
from replay.zelda.actions import WAIT_ACTION, Direction, Kind, action_of, kind_of
from replay.zelda.controller import ARROWS, next_buttons
from replay.zelda.ram import addresses as at
from replay.zelda.ram.geometry import facing
from replay.zelda.ram.modes import can_act

_STRIKES = ((Button.A, Kind.SWORD), (Button.B, Kind.BOMBS), (Button.B, Kind.ITEM))


class Cutter:
    """Plays the steps of a lone console. `buttons` gives the coming frame's, and `play_frame` runs that frame."""

    def __init__(self, shard: Shard, buttons: Callable[[], int], play_frame: Callable[[int], None]) -> None:
        self._shard, self._buttons, self._play_frame = shard, buttons, play_frame
        self._memory = shard.engine.memory[0]
        self._pad = np.zeros(SCRATCH_SIZE, np.int32)
        self._held = 0  # on the last frame

    def step(self) -> None:
        self._shard.step_by_buttons(self._play_step)

    def _play_step(self) -> tuple[int, bytes]:
        memory, played = self._memory, bytearray()
        action, began, start, stale, free = WAIT_ACTION, 0, self._position(), self._held, True
        while len(played) < MAX_FRAMES:
            # The controller's buttons are ignored: it only says how long a policy's step would have lasted.
            if played and next_buttons(self._pad, action, len(played) - began, memory) == STEP_OVER:
                break
            held = self._buttons()
            stale &= held  # A and B act on the press
            free = free and can_act(memory)
            wanted = self._name(held, held & ~stale) if free else WAIT_ACTION
            if not played or wanted not in (action, WAIT_ACTION):
                if played and (self._position() != start or kind_of(action) not in (Kind.MOVE, Kind.WAIT)):
                    break
                action, began = wanted, len(played)
                next_buttons(self._pad, action, 0, memory)
            self._play_frame(held)
            self._held = held
            played.append(held)
        return action, bytes(played)

    def _name(self, held: int, pressed: int) -> int:
        """The action that a frame's buttons ask for."""
        ahead = facing(self._memory)
        arrows = [side for side in Direction if held & ARROWS[side]]
        direction = arrows[0] if arrows and ahead not in arrows else ahead
        for button, kind in _STRIKES:
            if pressed & button and self._shard.possible[0, action_of(kind, direction)]:
                return action_of(kind, direction)
        return action_of(Kind.MOVE, direction) if arrows else WAIT_ACTION

    def _position(self) -> tuple[int, int]:
        return self._memory[at.X], self._memory[at.Y]
