"""After each step: the room's map, the actions that Link has, and whether the episode is over."""

from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled, copy_bytes, variable
from data.rows import NO_DISTANCE, WRITE, Ending
from replay.zelda.actions import (
    ACTION_COUNT,
    DIRECTION_BITS,
    PLAIN_ACTION_COUNT,
    TOOL_COUNT,
    Kind,
    Objective,
    Tool,
    action_of,
    kind_of,
    menu_action,
)
from replay.zelda.ram import addresses as at
from replay.zelda.ram.bosses import tool_against
from replay.zelda.ram.inventory import can_strike, can_use, is_busy, selected_tool
from replay.zelda.ram.modes import Mode
from replay.zelda.ram.state import (
    CAVE_BIT,
    HEART,
    LEVEL_SHIFT,
    PLACES,
    Ram,
    byte,
    containers,
    health,
    item_value,
    place,
)
from replay.zelda.ram.threats import MOTION_SIZE, track_motion
from replay.zelda.tasks.discovery import discover
from replay.zelda.tasks.progress import aim, follow, step_back
from replay.zelda.tasks.route import UNSET, Route
from replay.zelda.world.obstacles import Deed, is_hopeless, mark_stands, next_deed
from replay.zelda.world.rooms import (
    BOMBABLE,
    GRID_SIZE,
    OPENING,
    STAIRS,
    TILE_COUNT,
    doorstep,
    has_come_round,
    has_key,
    is_locked,
    link_point,
    mark_opening,
    neighbour,
    object_point,
    open_false_wall,
    read_doors,
    read_walk_mask,
)
from replay.zelda.world.wavefront import fill_wavefront, is_quarry

STATUS: Final = np.dtype(
    [
        ("episode", "i8"),
        ("origin", "i8"),  # the episode whose start this one has
        ("luck", "u8"),  # the episode's own seed
        ("layout", "i8"),  # all but the tiles that the walk mask was made from
        ("step", "i4"),
        ("frames", "i4"),  # of the episode so far
        ("last_step", "i4"),  # that the time limit allows
        ("idle_steps", "i4"),  # since an objective was finished or, with no route, anything was found
        ("write_size", "i4"),  # how many bytes of `writes` the coming step has
        ("damage", "i4"),
        ("health", "i4"),
        ("goal_item_at_start", "i4"),
        ("found", "i2"),  # this and the next are counted only where there is no route
        ("marks", "i2"),
        ("first_leg", "i2"),
        ("leg", "i2"),
        ("task", "i2"),  # how many of the leg's objectives are done
        ("place", "i2"),
        ("home", "i2"),  # the last place that was on the route
        ("wanted", "i2"),  # the place that the route wants next; UNSET while there is work here
        ("distance", "i2"),
        ("distance_on_old_map", "i2"),
        ("point", "i2"),  # Link's
        ("target", "i2"),  # this and `tool` go with the objective, as in a Deed
        ("ware_held", "i2"),  # how many Link had when the task of getting one began
        ("keep_bombs", "i2"),  # that this leg and the rest need
        ("keep_rupees", "i2"),
        ("margin_bombs", "i2"),  # that hints keep above those
        ("margin_rupees", "i2"),
        ("tool", "i1"),
        ("selected", "i1"),  # the tool on the B button
        ("action", "i1"),
        ("objective", "u1"),
        ("ending", "u1"),
        ("on_route", "?"),
        ("has_run_out", "?"),  # of the bombs or arrows that the objective takes
    ],
    align=True,
)


class Views(NamedTuple):
    """What is known of each console besides its memory. Policies read it."""

    status: NDArray[np.void]  # STATUS
    doors: NDArray[np.uint8]
    tiles: NDArray[np.uint8]
    walk: NDArray[np.uint8]
    distances: NDArray[np.int16]
    motion: NDArray[np.float32]  # by object slot: see `track_motion`
    possible: NDArray[np.bool_]  # by action
    allowed: NDArray[np.bool_]  # the possible actions that do not leave the route
    places: NDArray[np.uint8]  # a bit for each that has been found
    writes: NDArray[np.uint8]  # the WRITEs made before the step


def new_views(consoles: int, most_writes: int) -> Views:
    return Views(
        np.zeros(consoles, STATUS),
        np.zeros((consoles, 4), np.uint8),
        np.zeros((consoles, TILE_COUNT), np.uint8),
        np.zeros((consoles, GRID_SIZE), np.uint8),
        np.zeros((consoles, GRID_SIZE), np.int16),
        np.zeros((consoles, at.LAST_OBJECT_SLOT + 1, MOTION_SIZE), np.float32),
        np.zeros((consoles, ACTION_COUNT), np.bool_),
        np.zeros((consoles, ACTION_COUNT), np.bool_),
        np.zeros((consoles, PLACES // 8), np.uint8),
        np.zeros((consoles, WRITE.itemsize * most_writes), np.uint8),
    )


@compiled
def _map(memory: Ram, views: Views, console: int, deed: Deed, lane: int) -> None:
    """Bring the walk mask and the distances up to date. On most steps neither has changed."""
    status, doors, walk, tiles = views.status[console], views.doors[console], views.walk[console], views.tiles[console]
    objective = deed.objective
    layout = (((int(status["place"]) << 4 | objective) << 4 | deed.tool + 1) << 10 | deed.target + 1) << 9 | lane + 1
    layout = layout << 3 | has_key(memory) << 2 | (memory[at.LADDER] != 0) << 1 | (memory[at.RAFT] != 0)
    ladder = byte(memory, at.LADDER_SLOT)
    layout = layout << 10 | (object_point(memory, ladder) if ladder else 0)
    for side in range(4):
        layout = layout << 3 | byte(doors, side)
    changed = layout != status["layout"]
    for index in range(TILE_COUNT):
        changed |= tiles[index] != memory[at.TILES + index]
    if changed:
        status["layout"] = layout
        copy_bytes(memory[at.TILES :], tiles, variable(TILE_COUNT))
        read_walk_mask(memory, doors, walk)
        if objective != Objective.NONE:
            open_false_wall(memory, walk)
        if Objective.EXIT_N <= objective <= Objective.EXIT_W:
            mark_opening(memory, walk, objective - Objective.EXIT_N, lane)
        elif objective > Objective.STAIRS:
            mark_stands(memory, walk, deed)
    if changed or objective <= Objective.ITEM:  # enemies move, and some carry the item
        fill_wavefront(memory, walk, objective, views.distances[console])


@compiled
def _is_called_for(ram: Ram, tool: int) -> bool:
    """Whether an enemy here can be hurt by nothing else."""
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if ram[at.TYPE + slot] and is_quarry(ram, slot) and tool_against(ram, slot) == tool:
            return True
    return False


@compiled
def weak_wall(views: Views, console: int) -> int:
    """The side whose wall must be bombed for the route to go on, or UNSET."""
    side = views.status[console]["objective"] - Objective.EXIT_N.value
    return side if 0 <= side < 4 and views.doors[console, side] == BOMBABLE else UNSET


@compiled
def _has_run_out(ram: Ram, views: Views, console: int) -> bool:
    status = views.status[console]
    for tool in (Tool.BOMBS.value, Tool.ARROWS.value):
        if not (can_use(ram, tool) or is_busy(ram, tool)) and (
            status["tool"] == tool
            or (tool == Tool.BOMBS and weak_wall(views, console) != UNSET)
            or (status["objective"] == Objective.ENEMIES and _is_called_for(ram, tool))
        ):
            return True
    return False


@compiled
def _is_wasted(ram: Ram, views: Views, console: int, tool: int) -> bool:
    """Whether using a tool here would spend what the route needs, or carry Link off it."""
    status = views.status[console]
    at_a_weak_wall = tool == Tool.BOMBS and weak_wall(views, console) != UNSET
    if status["objective"] == Objective.NONE:
        return False
    if status["distance"] == 0 and (status["tool"] == tool or at_a_weak_wall):
        return tool == Tool.BOMBS and is_busy(ram, tool)
    if _is_called_for(ram, tool):
        return False
    if tool == Tool.BOMBS:
        return ram[at.BOMBS] <= status["keep_bombs"] + status["margin_bombs"]
    if tool == Tool.ARROWS:
        return ram[at.RUPEES] <= status["keep_rupees"] + status["margin_rupees"]
    if tool == Tool.POTION:
        return 2 * health(ram) > containers(ram) * HEART
    if tool == Tool.CANDLE:
        return ram[at.LEVEL] == 0  # the blue one lights once a screen
    return tool == Tool.WHISTLE or tool == Tool.FOOD or tool == Tool.LETTER


@compiled
def _mask(ram: Ram, views: Views, console: int, menu: bool) -> None:
    possible, allowed, walk = views.possible[console], views.allowed[console], views.walk[console]
    objective, point = views.status[console]["objective"], link_point(ram)
    margin = 16 if ram[at.LEVEL] else 0
    armed = 8 + margin <= ram[at.X] <= 232 - margin and 69 + margin <= ram[at.Y] <= 213 - margin  # not at the edge
    selected = views.status[console]["selected"] = selected_tool(ram)
    usable = armed and can_use(ram, selected)
    by_kind = (True, armed and can_strike(ram), usable and selected == Tool.BOMBS, usable and selected != Tool.BOMBS)
    for action in range(PLAIN_ACTION_COUNT):
        possible[action] = allowed[action] = by_kind[kind_of(action)]
    for tool in range(TOOL_COUNT if menu else 0):
        works = armed and can_use(ram, tool)
        helps = works and not _is_wasted(ram, views, console, tool)
        for side in range(4):
            possible[menu_action(tool, side)], allowed[menu_action(tool, side)] = works, helps
    for action in range(action_of(Kind.BOMBS.value, 0), PLAIN_ACTION_COUNT if menu and usable else 0):
        allowed[action] &= allowed[menu_action(selected, 0)]
    for side in range(4 if objective != Objective.NONE else 0):
        ahead, is_the_exit = neighbour(point, side), objective == Objective.EXIT_N + side
        if ahead < 0:
            strays = not (is_the_exit and walk[point] & OPENING)
        elif point == doorstep(side) and is_locked(views.doors[console, side]):
            strays = not is_the_exit  # it would waste a key
        else:
            strays = (walk[ahead] & STAIRS) != 0 and objective != Objective.STAIRS
        if strays and walk[point] & DIRECTION_BITS[side]:
            allowed[action_of(Kind.MOVE.value, side)] = False


@compiled
def _has_won(ram: Ram, rules: Any, status: Any) -> bool:
    here = status["place"]
    return (
        (rules["goal_item"] == UNSET or item_value(ram, rules["goal_item"]) > status["goal_item_at_start"])
        and (rules["goal_level"] == UNSET or rules["goal_level"] == here >> LEVEL_SHIFT)
        and (rules["goal_room"] == UNSET or rules["goal_room"] == here & (2 * CAVE_BIT - 1))
        and status["leg"] - status["first_leg"] >= rules["goal_legs"]
        and (not rules["goal_zelda"] or ram[at.MODE] == Mode.ENDING)
    )


@compiled
def _ending(ram: Ram, rules: Any, status: Any, lost: bool) -> int:
    if ram[at.MODE] == Mode.DYING:
        return Ending.DEATH.value
    if _has_won(ram, rules, status):
        return Ending.WIN.value
    if lost:
        return Ending.OFF_ROUTE.value
    if rules["max_damage"] != UNSET and status["damage"] >= rules["max_damage"]:
        return Ending.DAMAGE_LIMIT.value
    if status["step"] >= status["last_step"]:
        return Ending.TIME_LIMIT.value
    return Ending.STUCK.value if status["idle_steps"] >= rules["stuck_steps"] else Ending.NONE.value


@compiled
def judge(memory: Ram, route: Route, views: Views, console: int, frames: int) -> None:
    """Update a console's views after a step of so many frames, or at step 0."""
    status, rules = views.status[console], route.rules[0]
    point, same_place = link_point(memory), status["place"] == place(memory)
    same_place &= not (status["step"] and has_come_round(int(status["point"]), point))
    status["point"], status["frames"] = point, status["frames"] + frames
    status["distance_on_old_map"] = views.distances[console, point] if same_place and status["step"] else NO_DISTANCE
    track_motion(memory, views.motion[console], frames if same_place else 0)
    lost = follow(memory, route, status)
    if not len(route.legs):
        discover(memory, views.places[console], status)
    if status["step"]:
        status["damage"] += max(status["health"] - health(memory), 0)
        status["ending"] = _ending(memory, rules, status, lost)

    read_doors(memory, views.doors[console])
    wanted, lane = aim(memory, route, status)
    deed = next_deed(memory, views.doors[console], wanted)
    if is_hopeless(memory, deed) and status["leg"] and route.legs[status["leg"]]["place"] == status["place"]:
        wanted, lane = step_back(route, status)
        deed = next_deed(memory, views.doors[console], wanted)
    status["objective"], status["tool"], status["target"] = deed
    _map(memory, views, console, deed, lane)
    status["distance"] = views.distances[console, point]
    status["has_run_out"] = _has_run_out(memory, views, console)
    _mask(memory, views, console, rules["menu"] != 0)
