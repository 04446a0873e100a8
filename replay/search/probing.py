"""What a player who is told nothing might try in a room. It reads what the screen shows, and no secret's place."""

from enum import Enum, auto
from random import Random
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.rows import GRID_COLUMNS
from replay.env.states import State
from replay.search.habits import Habit, Plan, improvise
from replay.zelda.actions import DIRECTION_BITS, WAIT_ACTION, Direction, Tool, menu_action
from replay.zelda.ram.inventory import can_use
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT, Ram, Type, find
from replay.zelda.world.obstacles import BEFORE_ZELDA, SHELVES
from replay.zelda.world.rooms import BOMBABLE, BOTTOM, EDGES, LEFT, RIGHT, STAIRS, TOP, WALL, doorstep
from replay.zelda.world.wavefront import count_quarry, distances_from, item_shows

_PATIENCE: Final = {Tool.BOMBS: 10, Tool.CANDLE: 17}  # waits, until it has done its work
_LONG_WAIT: Final = 40
_PUSHES: Final = 8
_CHARMS: Final = (Tool.WHISTLE, Tool.FOOD, Tool.LETTER)
_DOWNSTAIRS: Final = 4  # in place of a side


class Aim(Enum):
    LEAVE = auto()
    FIGHT = auto()
    COLLECT = auto()
    SHOP = auto()
    RESCUE = auto()
    BOMB_WALL = auto()
    PRY = auto()  # push, bomb or burn a square that blocks the way
    CHARM = auto()  # use a tool that needs no aim


class Idea(NamedTuple):
    aim: Aim
    which: int = 0  # the side, shelf or tool
    point: int = 0  # a gap's first, where one edge has several


class Prober:
    """Ideas for one state, and plans for them."""

    def __init__(self, state: State, has_menu: bool) -> None:
        views, self._place = state.views, int(state.status["place"])
        assert state.history.ram is not None
        self._ram: Ram = state.history.ram
        self._walk, self._doors, self._has_menu = views.walk[0], views.doors[0], has_menu
        self.tiles = distances_from(self._walk, int(state.status["point"]))
        self._indoors, self._below = bool(self._place >> LEVEL_SHIFT), bool(self._place & CAVE_BIT)

    def ideas(self) -> list[Idea]:
        ideas = [Idea(Aim.LEAVE, side, int(gap[0])) for side in range(5) for gap in self._gaps(side)]
        enemies, tools = count_quarry(self._ram), [tool for tool in Tool if self._has(tool)]
        ideas += [Idea(Aim.FIGHT)] * bool(enemies)
        ideas += [Idea(Aim.RESCUE)] * bool(find(self._ram, Type.ZELDA.value, Type.ZELDA.value))
        if self._below and not self._indoors:
            ideas += [Idea(Aim.SHOP, shelf) for shelf in SHELVES]
        elif item_shows(self._ram):
            ideas.append(Idea(Aim.COLLECT))
        if self._indoors and not self._below:
            ideas += [Idea(Aim.PRY, -1)] * (not enemies)
            walls = [side for side in range(4) if self._doors[side] in (WALL, BOMBABLE)]  # they look the same
            ideas += [
                Idea(Aim.BOMB_WALL, side) for side in walls if Tool.BOMBS in tools and self.tiles[doorstep(side)] >= 0
            ]
        elif not self._below:
            ideas += [Idea(Aim.PRY, tool) for tool in (-1, *tools) if tool == -1 or tool in _PATIENCE]
        return ideas + [Idea(Aim.CHARM, tool) for tool in tools if tool in _CHARMS]

    def plan(self, idea: Idea, random: Random) -> Plan:
        aim, which, first = idea
        if aim == Aim.LEAVE and (gaps := [gap for gap in self._gaps(which) if gap[0] == first]):
            script = bytes([which] * (which != _DOWNSTAIRS))
            nearest = gaps[0][np.argsort(self.tiles[gaps[0]])[:4]]
            return Plan(Habit.PRY, random.choice((0.0, 0.0, 0.01, 0.05)), int(random.choice(nearest)), script)
        if aim == Aim.FIGHT:
            return improvise(random.choices((Habit.CLEAR, Habit.FIGHT, Habit.COLLECT), (6, 3, 1))[0], random)
        if aim == Aim.COLLECT:
            return improvise(Habit.COLLECT, random)
        if aim == Aim.RESCUE:
            return Plan(Habit.GO_TO, 0.05, BEFORE_ZELDA)
        if aim == Aim.SHOP:
            return Plan(Habit.PRY, target=which)
        if aim == Aim.BOMB_WALL:
            return Plan(Habit.PRY, random.choice((0.0, 0.01)), doorstep(which), _script(Tool.BOMBS, which))
        if aim == Aim.CHARM:
            return Plan(Habit.CYCLE, script=_script(Tool(which), random.randrange(4)))
        return (aim == Aim.PRY and self._pry(None if which < 0 else Tool(which), random)) or improvise(
            Habit.WANDER, random
        )

    def _has(self, tool: Tool) -> bool:
        return self._has_menu and can_use(self._ram, tool.value)

    def _gaps(self, side: int) -> list[NDArray[np.intp]]:
        if side == _DOWNSTAIRS:
            return list(np.flatnonzero((self.tiles >= 0) & (self._walk & STAIRS != 0))[:, None])
        edge = EDGES[side]
        lanes = np.flatnonzero((self.tiles[edge] >= 0) & (self._walk[edge] & DIRECTION_BITS[side] != 0))
        return np.split(edge[lanes], np.flatnonzero(np.diff(lanes) > 1) + 1) if len(lanes) else []

    def _pry(self, tool: Tool | None, random: Random) -> Plan | None:
        side = Direction.N.value if tool == Tool.BOMBS else random.randrange(4)  # only cliffs that face south show
        points = np.flatnonzero((self.tiles >= 0) & (self._walk & DIRECTION_BITS[side] == 0))
        rows, columns = np.divmod(points, GRID_COLUMNS)
        wanted = (columns if side <= Direction.S else rows) % 2 == 0
        if self._indoors:
            wanted &= (rows, rows, columns, columns)[side] != (TOP, BOTTOM, RIGHT, LEFT)[side]
        if not wanted.any():
            return None
        script = bytes([side] * _PUSHES + [WAIT_ACTION] * _LONG_WAIT) if tool is None else _script(tool, side)
        return Plan(Habit.PRY, 0.0, int(random.choice(points[wanted])), script)


def _script(tool: Tool, side: int) -> bytes:
    waits = _PATIENCE.get(tool, _LONG_WAIT)
    return bytes([menu_action(tool, side)] + [WAIT_ACTION] * waits + [side] * (_LONG_WAIT - waits))
