"""Plays a recorded episode again, frame for frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data.errors import InputError
from data.reader import Trace
from data.rows import WRITE, Ragged, Rows
from replay.console.engine import PICTURE_SHAPE
from replay.console.engines import open_engine
from replay.console.local import LocalEngine
from replay.env.environment import Environment
from replay.movies.bk2 import write_bk2
from replay.movies.fm2 import write_fm2
from replay.zelda.games import Game, load_game, practice_game
from replay.zelda.ram import addresses as at
from replay.zelda.tasks.scenario import scenario_from

# Any slip shows in these soon. Scratch bytes may differ between the engines without harm.
_TELLTALES = np.array([at.LEVEL, at.ROOM, at.X, at.Y, at.HEARTS, at.PARTIAL_HEART, at.RANDOM, at.RANDOM + 1])


class Reenactment:
    """A console at an episode's start. Close it before opening another. A film's is headless, and makes no .bk2."""

    def __init__(self, trace: Trace, rows: Rows, rom: Path | None = None, is_film: bool = False) -> None:
        info = trace.info
        if not info.scenario:
            raise InputError(
                f"{trace.name} does not say how its episodes start: it came from a movie, or lost its metadata. "
                "It cannot be played again, but `triforce inspect` and --out FILE.csv work."
            )
        if min(info.seed, rows.episode[0], rows.origin[0]) < 0:
            raise InputError(f"{trace.name} has a negative seed or episode, so it was edited. Use the original.")
        self.game = _game_of(trace, rom)
        scenario = scenario_from(info.scenario, self.game, f"the scenario in {trace.name}")
        self._rows, self._title = rows, f"Episode {rows.episode[0]} of {trace.name}"
        is_fast = self.game.verified and is_film
        self._engine: Any = open_engine("headless", self.game.rom, 1) if is_fast else LocalEngine(self.game.rom)
        try:
            (shard,) = Environment(self.game, scenario, seed=info.seed, engine=self._engine).shards
            shard.begin(0, int(rows.origin[0]))
            self._check(0)
        except BaseException:
            self.close()
            raise

    def frames(self, last_step: int | None = None) -> Iterator[int]:
        """Run each frame in turn, and give its step."""
        rows, memory = self._rows, self._engine.memory[0]
        for step in rows.step[1:][:last_step].tolist():
            writes = _entry(rows.writes, step).view(WRITE)
            memory[writes["address"] % len(memory)] = writes["value"]
            for buttons in _entry(rows.buttons, step)[:, None]:
                self._engine.press(0, buttons)
                yield step
            self._check(step)

    def screen(self) -> NDArray[np.uint8]:
        picture = np.empty(PICTURE_SHAPE, np.uint8)
        self._engine.draw(0, picture)
        return picture

    def save_bk2(self, path: Path) -> int:
        """Write the episode as a movie, once it has played to the recorded end. Returns its number of frames."""
        if len(_entry(self._rows.writes, 0, len(self._rows.step))):
            raise InputError(
                f"{self._title} writes RAM, for its scenario's `every_step` or for fresh randomness, and a .bk2 "
                "holds only buttons. Export it as a .gif or an .mp4."
            )
        state = self._engine.snapshot()
        frames = sum(1 for _ in self.frames())
        write_bk2(path, self.game, state, _entry(self._rows.buttons, 1, len(self._rows.step) - 1).tolist())
        return frames

    def close(self) -> None:
        self._engine.close()

    def _check(self, step: int) -> None:
        if (self._engine.memory[0, _TELLTALES] != self._rows.ram[step, _TELLTALES]).any():
            cause = (
                "It was edited, or made by another release." if step else "It did not start where its scenario does."
            )
            raise InputError(f"{self._title} plays differently now, at step {step}. {cause} Try another episode.")


def save_fm2(trace: Trace, rows: Rows, rom: Path | None, path: Path) -> int:
    """Write an episode from power-on as a movie. Returns its number of frames."""
    if not trace.info.scenario.get("start", {}).get("power_on"):
        raise InputError(
            f"An .fm2 holds only the buttons since power-on, and the episodes of {trace.name} do not start there. "
            "Record a scenario with start.power_on, such as first-quest, or export a .bk2."
        )
    buttons = _entry(rows.buttons, 0, len(rows.step))
    write_fm2(path, _game_of(trace, rom), buttons.tolist())
    return len(buttons)


def _game_of(trace: Trace, rom: Path | None) -> Game:
    info = trace.info
    game = practice_game() if info.game == "practice" else load_game(rom)
    if game.sha1 != info.rom_sha1:
        cure = "Record it again." if info.game == "practice" else "Pass that ROM with --rom FILE."
        raise InputError(f"{trace.name} was played on another ROM: {info.game}, SHA-1 {info.rom_sha1}. {cure}")
    return game


def _entry(column: Ragged, row: int, count: int = 1) -> NDArray[np.uint8]:
    return column.values[column.offsets[row] : column.offsets[row + count]]
