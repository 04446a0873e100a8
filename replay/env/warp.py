"""Brings a console to the start of an episode. No save state ships: it boots, and has the game load a room."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from data.errors import InputError
from replay.console.engine import Button, Engine
from replay.zelda.actions import DIRECTION_BITS, Direction, Objective
from replay.zelda.games import Game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.modes import Mode
from replay.zelda.ram.state import place
from replay.zelda.tasks.scenario import SIDES, Leg, Scenario, kit_health, kit_writes, way_between
from replay.zelda.world.rooms import EDGE_POSITIONS, ITEM_TAKEN, room_flags_address

_WAIT_LIMIT = 300  # frames; the game hangs if Link stands too near every spawn point
_LONGEST_WAIT = 1200  # frames, so there are this many starts from power-on
_UNSEEN_WAITS = 1024  # of those, if they are `distinct`. The rest are training's
# Added to a run's seed, so that `record` with a small one plays neither.
TRAINING_SEEDS, EVALUATION_SEEDS = 1_000_000_000, 2_000_000_000
RANDOMNESS = (*range(at.RANDOM, at.RANDOM + at.RANDOM_SIZE), at.SPAWN_CYCLE, at.DROP_CYCLE)


def fresh_randomness(random: np.random.Generator) -> dict[int, int]:
    """The bytes to write. Where enemies appear and what they drop follow counters, not the game's generator."""
    values = [*random.integers(1, 256, at.RANDOM_SIZE).tolist(), *random.integers((9, 10)).tolist()]
    return dict(zip(RANDOMNESS, values, strict=True))


def _distinct_wait(seed: int, episode: int) -> int:
    is_training = TRAINING_SEEDS <= seed < EVALUATION_SEEDS
    waits = np.arange(_UNSEEN_WAITS, _LONGEST_WAIT) if is_training else np.arange(_UNSEEN_WAITS)
    return int(np.random.default_rng(seed).permutation(waits)[episode % len(waits)])


class Loader:
    """Boots a game once, and then has it load any room."""

    def __init__(self, engine: Engine, game: Game) -> None:
        self.engine = engine
        self._dungeons = {dungeon.level: dungeon for dungeon in game.facts.dungeons}
        script = [[0] * int(word) if word.isdigit() else [Button[word]] for word in game.facts.boot.split()]
        self.boot = np.concatenate(script).astype(np.uint8)
        engine.press(0, self.boot)
        self._booted = engine.snapshot(0)

    def reboot(self, console: int) -> None:
        self.engine.restore(console, self._booted)

    def enter(self, console: int, leg: Leg, side: Direction, lane: int | None) -> bool:
        """Whether the game did load it."""
        memory = self.engine.memory[console]

        def comes(address: int, value: int) -> bool:
            return self.engine.idle_until(console, address, value, _WAIT_LIMIT)

        memory[[at.SUBMODE, at.MODE_RUNNING, at.UNDERGROUND_EXIT, at.OPEN_DOORS]] = 0
        memory[at.LEVEL], memory[at.MODE] = leg.level, Mode.LOADING
        if not comes(at.MODE, Mode.CURTAIN):
            return False
        memory[at.DUNGEON_ENTRANCE if leg.level else at.OVERWORLD_RETURN_ROOM] = leg.room
        if not comes(at.MODE, Mode.ENTERING):
            return False
        memory[[at.X, at.Y]] = EDGE_POSITIONS[side]
        if lane is not None and not leg.level:
            memory[at.X if side <= Direction.S else at.Y] = lane
        memory[at.FACING] = DIRECTION_BITS[side ^ 1]
        if not (comes(at.MODE, Mode.PLAY) and comes(at.MODE_RUNNING, 1) and place(memory) == leg.place):
            return False
        if leg.level:  # or wallmasters and the way out would lead to the wrong rooms
            dungeon = self._dungeons[leg.level]
            memory[at.DUNGEON_ENTRANCE], memory[at.OVERWORLD_RETURN_ROOM] = dungeon.entrance, dungeon.door_room
        return True


class Warp:
    def __init__(self, engine: Engine, game: Game, scenario: Scenario) -> None:
        self._engine, self._game, self._scenario = engine, game, scenario
        self._route = scenario.route or (scenario.first_leg(game),)
        self._loader = Loader(engine, game)
        self._entries = self._find_entries()

    def power_on(self, console: int, random: np.random.Generator, seed: int, episode: int) -> NDArray[np.uint8]:
        """Set up an episode by buttons alone, and return them. The game's generator moves on with each frame."""
        frames = _distinct_wait(seed, episode) if self._scenario.start.distinct else random.integers(_LONGEST_WAIT)
        wait = np.zeros(frames, np.uint8)
        self._loader.reboot(console)
        self._engine.press(console, wait)
        return np.concatenate([self._loader.boot, wait])

    def start(self, console: int, random: np.random.Generator) -> int:
        """Set up an episode, and return the leg of the route that it starts on."""
        start, route = self._scenario.start, self._route
        self._loader.reboot(console)
        memory = self._engine.memory[console]
        for address, value in (fresh_randomness(random) | kit_writes(start)).items():
            memory[address] = value
        if (health := kit_health(start)) >= 0:
            containers = start.hearts - 1 if start.hearts else memory[at.HEARTS] >> 4
            memory[at.HEARTS], memory[at.PARTIAL_HEART] = containers << 4 | health >> 8, health & 255

        leg, side, lane = self._entries[random.integers(len(self._entries))]
        for earlier in route[:leg]:
            if "item" in earlier.objectives:
                memory[room_flags_address(earlier.place)] |= ITEM_TAKEN
        if side is not None and not self._loader.enter(console, route[leg], side, lane):
            raise InputError(
                f"Scenario {self._scenario.name}: the game did not load {route[leg]}. "
                "Check the room, `enter_from` and `lane`."
            )
        return leg

    def _find_entries(self) -> list[tuple[int, Direction | None, int | None]]:
        """Each leg that an episode may start on, with the side and lane to walk in from."""
        start, route = self._scenario.start, self._route
        side = SIDES[start.enter_from] if start.enter_from else Direction.S if route[0].level else None
        entries = [(0, side, start.lane)]
        for leg, (before, here) in enumerate(pairwise(route) if start.random_leg else (), start=1):
            if before.level == here.level and not (before.cave or here.cave):
                entries.append((leg, Direction(way_between(here, before, self._game) - Objective.EXIT_N), before.lane))
        return entries
