"""Notices where a movie stops making sense: its buttons were meant for a game that has gone another way."""

from collections import deque
from collections.abc import Generator
from contextlib import closing
from typing import Final, NamedTuple

from data.rows import Rows
from replay.zelda.actions import Kind, kind_of
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import place, place_name

MOVES, BLOCKED = 200, 150  # so many of the last moves went nowhere: about eight seconds of walking into walls
_POSITION: Final = [at.LEVEL, at.ROOM, at.X, at.Y]


class Drift(NamedTuple):
    episode: int
    step: int
    place: str


class DriftWatch:
    def __init__(self) -> None:
        self.drift: Drift | None = None  # the first of the blocked moves that gave it away
        self._moves: deque[Drift | None] = deque(maxlen=MOVES)
        self._position: list[int] = []

    def passing(self, pieces: Generator[Rows]) -> Generator[Rows]:
        with closing(pieces):
            for rows in pieces:
                self._watch(rows)
                yield rows

    def _watch(self, rows: Rows) -> None:
        for row, position in enumerate([] if self.drift else rows.ram[:, _POSITION].tolist()):
            if rows.step[row] and kind_of(int(rows.action[row])) == Kind.MOVE:
                where = Drift(int(rows.episode[row]), int(rows.step[row]), place_name(place(rows.ram[row])))
                self._moves.append(where if position == self._position else None)
                if len(blocked := [each for each in self._moves if each]) >= BLOCKED:
                    self.drift = blocked[0]
                    return
            self._position = position
