"""What a player who is told nothing might try in a room. It reads what the screen shows, and no secret's place."""

from random import Random
from typing import Final

import numpy as np

from data.rows import GRID_COLUMNS
from replay.env.states import State
from replay.search.habits import Habit, Plan, improvise
from replay.zelda.actions import DIRECTION_BITS, FIRST_MENU_ACTION, WAIT_ACTION, Direction, Tool, menu_action
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT, Ram, is_drop
from replay.zelda.tasks.referee import Views
from replay.zelda.world.obstacles import SHELVES
from replay.zelda.world.rooms import BOMBABLE, BOTTOM, EDGES, FALSE_WALL, LEFT, RIGHT, STAIRS, TOP, WALL, doorstep
from replay.zelda.world.wavefront import count_quarry, distances_from, item_shows

_NEAR: Final = 10  # tiles, so that there is time in a burst to get there and try
_PATIENCE: Final = {Tool.BOMBS: 10, Tool.CANDLE: 17}  # waits, until it has done its work
_LONG_WAIT: Final = 40
_PUSHES: Final = 8
_WORTH_TRYING: Final = (Tool.WHISTLE, Tool.FOOD, Tool.LETTER)


class Prober:
    """Plans for one state."""

    def __init__(self, state: State) -> None:
        views, self._place = Views(*state.views), int(state.status["place"])
        assert state.history.ram is not None
        self._ram: Ram = state.history.ram
        self._walk, self._doors = views.walk[0], views.doors[0]
        self._tiles = distances_from(self._walk, int(state.status["point"]))
        self._tools = {Tool(tool) for tool in np.flatnonzero(views.possible[0, FIRST_MENU_ACTION::4]).tolist()}
        self._indoors, self._below = bool(self._place >> LEVEL_SHIFT), bool(self._place & CAVE_BIT)

    def plan(self, random: Random) -> Plan:
        enemies = count_quarry(self._ram) > 0
        loot = item_shows(self._ram) or any(is_drop(self._ram, slot) for slot in range(1, 12))
        options = {
            self._leave: 5,
            self._fight: enemies * (6 if self._indoors and not self._below else 1),
            self._collect: 5 * loot,
            self._shop: 4 * (self._below and not self._indoors),
            self._bomb_wall: 2 * (self._indoors and not self._below and Tool.BOMBS in self._tools),
            self._pry: 0 if self._below or (self._indoors and enemies) else 3,
            self._use_tool: 0.3 * bool(self._tools.intersection(_WORTH_TRYING)),
        }
        (choice,) = random.choices(list(options), list(options.values()))
        return choice(random) or improvise(Habit.WANDER, random)

    def _leave(self, random: Random) -> Plan | None:
        reached = self._tiles > 0
        ways = {b"": np.flatnonzero(reached & (self._walk & STAIRS != 0))}
        for side, edge in enumerate(EDGES):
            if (self._place, side) != (FALSE_WALL[0], Direction.N):  # the walk mask knows it, and the screen does not
                ways[bytes([side])] = edge[(self._tiles[edge] >= 0) & (self._walk[edge] & DIRECTION_BITS[side] != 0)]
        if not (scripts := [script for script, points in ways.items() if len(points)]):
            return None
        script = random.choice(scripts)
        return Plan(Habit.PRY, random.choice((0.0, 0.0, 0.02, 0.1)), int(random.choice(ways[script])), script)

    def _fight(self, random: Random) -> Plan:
        return improvise(random.choice((Habit.CLEAR, Habit.CLEAR, Habit.FIGHT)), random)

    def _collect(self, random: Random) -> Plan:
        return improvise(Habit.COLLECT, random)

    def _shop(self, random: Random) -> Plan:
        return Plan(Habit.GO_TO, target=random.choice(SHELVES))

    def _bomb_wall(self, random: Random) -> Plan | None:
        if not (sides := [side for side in range(4) if self._doors[side] in (WALL, BOMBABLE)]):  # they look the same
            return None
        side = random.choice(sides)
        return Plan(Habit.PRY, random.choice((0.0, 0.02)), doorstep(side), _script(Tool.BOMBS, side))

    def _pry(self, random: Random) -> Plan | None:
        """Push, bomb or burn a square that blocks the way."""
        tool = None if self._indoors else random.choice([None, *sorted(self._tools & _PATIENCE.keys()) * 2])
        side = Direction.N.value if tool == Tool.BOMBS else random.randrange(4)  # only cliffs that face south show
        points = np.flatnonzero((self._tiles >= 0) & (self._tiles <= _NEAR) & (self._walk & DIRECTION_BITS[side] == 0))
        rows, columns = np.divmod(points, GRID_COLUMNS)
        wanted = (columns if side <= Direction.S else rows) % 2 == 0
        if self._indoors:
            wanted &= (rows, rows, columns, columns)[side] != (TOP, BOTTOM, RIGHT, LEFT)[side]
        if not wanted.any():
            return None
        script = bytes([side] * _PUSHES + [WAIT_ACTION] * _LONG_WAIT) if tool is None else _script(tool, side)
        return Plan(Habit.PRY, 0.0, int(random.choice(points[wanted])), script)

    def _use_tool(self, random: Random) -> Plan:
        tool = random.choice([each for each in _WORTH_TRYING if each in self._tools])
        return Plan(Habit.CYCLE, script=_script(tool, random.randrange(4)))


def _script(tool: Tool, side: int) -> bytes:
    waits = _PATIENCE.get(tool, _LONG_WAIT)
    return bytes([menu_action(tool, side)] + [WAIT_ACTION] * waits + [side] * (_LONG_WAIT - waits))
