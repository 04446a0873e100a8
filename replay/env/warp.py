"""Brings a console to the start of an episode. No save state ships: it boots, and has the game load a room."""

from itertools import pairwise

import numpy as np

from data.errors import InputError
from replay.console.engine import Button, Engine
from replay.zelda.actions import DIRECTION_BITS, Direction, Objective
from replay.zelda.games import Game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.modes import Mode
from replay.zelda.ram.state import place
from replay.zelda.tasks.scenario import Leg, Scenario, kit_health, kit_writes, way_between
from replay.zelda.world.rooms import ITEM_TAKEN, WALL, door_kind, room_flags_address

_WAIT_LIMIT = 300  # frames; the game hangs if Link stands too near every spawn point
RANDOMNESS = (*range(at.RANDOM, at.RANDOM + at.RANDOM_SIZE), at.SPAWN_CYCLE, at.DROP_CYCLE)
_SIDES = {"north": Direction.N, "south": Direction.S, "east": Direction.E, "west": Direction.W}
_EDGES = {Direction.N: (120, 61), Direction.S: (120, 221), Direction.E: (240, 141), Direction.W: (0, 141)}


def fresh_randomness(random: np.random.Generator) -> dict[int, int]:
    """The bytes to write. Where enemies appear and what they drop follow counters, not the game's generator."""
    values = [*random.integers(1, 256, at.RANDOM_SIZE).tolist(), *random.integers((9, 10)).tolist()]
    return dict(zip(RANDOMNESS, values, strict=True))


class Warp:
    def __init__(self, engine: Engine, game: Game, scenario: Scenario) -> None:
        self._engine, self._game, self._scenario = engine, game, scenario
        self._route = scenario.route or (scenario.first_leg(game),)
        self._dungeons = {dungeon.level: dungeon for dungeon in game.facts.dungeons}
        script = [[0] * int(word) if word.isdigit() else [Button[word]] for word in game.facts.boot.split()]
        engine.press(0, np.concatenate(script).astype(np.uint8))
        self._booted = engine.snapshot(0)
        self._entries = self._find_entries()
        self._check_doors()

    def start(self, console: int, random: np.random.Generator) -> int:
        """Set up an episode, and return the leg of the route that it starts on."""
        start, route = self._scenario.start, self._route
        self._engine.restore(console, self._booted)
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
        if side is not None:
            self._enter(console, route[leg], side, lane)
        return leg

    def _find_entries(self) -> list[tuple[int, Direction | None, int | None]]:
        """Each leg that an episode may start on, with the side and lane to walk in from."""
        start, route = self._scenario.start, self._route
        side = _SIDES[start.enter_from] if start.enter_from else Direction.S if route[0].level else None
        entries = [(0, side, start.lane)]
        for leg, (before, here) in enumerate(pairwise(route) if start.random_leg else (), start=1):
            if before.level == here.level and not (before.cave or here.cave):
                entries.append((leg, Direction(way_between(here, before, self._game) - Objective.EXIT_N), before.lane))
        return entries

    def _check_doors(self) -> None:
        for level in {leg.level for leg in self._scenario.route} - {0}:
            self._engine.restore(0, self._booted)
            self._enter(0, Leg(level=level, room=self._dungeons[level].entrance), Direction.S, None)
            for index, (here, there) in enumerate(pairwise(self._scenario.route), start=1):
                if here.level == there.level == level and not (here.cave or there.cave):
                    side = way_between(here, there, self._game) - Objective.EXIT_N
                    if door_kind(self._engine.memory[0], here.room, side) == WALL:
                        raise InputError(
                            f"Scenario {self._scenario.name}: route[{index}]: a wall parts {there} from {here}. "
                            "Go by rooms that have doors."
                        )

    def _enter(self, console: int, leg: Leg, side: Direction, lane: int | None) -> None:
        memory = self._engine.memory[console]
        refused = InputError(
            f"Scenario {self._scenario.name}: the game did not load {leg}. Check the room, `enter_from` and `lane`."
        )

        def wait_for(address: int, value: int) -> None:
            if not self._engine.idle_until(console, address, value, _WAIT_LIMIT):
                raise refused

        memory[[at.SUBMODE, at.MODE_RUNNING, at.UNDERGROUND_EXIT, at.OPEN_DOORS]] = 0
        memory[at.LEVEL], memory[at.MODE] = leg.level, Mode.LOADING
        wait_for(at.MODE, Mode.CURTAIN)
        memory[at.DUNGEON_ENTRANCE if leg.level else at.OVERWORLD_RETURN_ROOM] = leg.room
        wait_for(at.MODE, Mode.ENTERING)
        memory[[at.X, at.Y]] = _EDGES[side]
        if lane is not None and not leg.level:
            memory[at.X if side <= Direction.S else at.Y] = lane
        memory[at.FACING] = DIRECTION_BITS[side ^ 1]
        wait_for(at.MODE, Mode.PLAY)
        wait_for(at.MODE_RUNNING, 1)
        if place(memory) != leg.place:
            raise refused
        if leg.level:  # or wallmasters and the way out would lead to the wrong rooms
            dungeon = self._dungeons[leg.level]
            memory[at.DUNGEON_ENTRANCE], memory[at.OVERWORLD_RETURN_ROOM] = dungeon.entrance, dungeon.door_room
