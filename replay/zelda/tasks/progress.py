"""How far along the route Link is, and what it wants of him next."""

from typing import Any, Final

from data.compiled import compiled, variable
from replay.zelda.actions import NO_TOOL, Kind, Objective, Tool, kind_of, tool_of
from replay.zelda.ram import addresses as at
from replay.zelda.ram.inventory import can_use
from replay.zelda.ram.modes import Mode
from replay.zelda.ram.prizes import GOODS, goods_held, has_enough, shelf_of
from replay.zelda.ram.state import Ram, byte, place
from replay.zelda.tasks.route import UNSET, Route, room_index, way_back
from replay.zelda.world.obstacles import ANYWHERE, BEFORE_ZELDA, SHELVES, Deed, way_through_maze
from replay.zelda.world.rooms import ANY_LANE, ITEM_TAKEN, room_flags_address
from replay.zelda.world.wavefront import count_quarry

_POTION, _RUPEES, _BOMBS = map(GOODS.index, ("potion", "rupees", "bombs"))
_PACK: Final = 4  # bombs


@compiled
def _has_just_used(status: Any, tool: int) -> bool:
    """The status is still that from before the step."""
    action = variable(status["action"])
    used = status["selected"] if tool_of(action) == NO_TOOL else tool_of(action)
    in_place = status["objective"] == Objective.USE and status["distance"] == 0
    return in_place and action >= 0 and Kind.BOMBS <= kind_of(action) <= Kind.ITEM and used == tool


@compiled
def _is_done(ram: Ram, here: int, leg: Any, task: Any, status: Any) -> bool:
    if task["objective"] == Objective.ITEM:
        return (ram[room_flags_address(variable(leg["place"]))] & ITEM_TAKEN) != 0
    if here != leg["place"]:
        return False
    if task["objective"] == Objective.WARE:
        had, status["ware_held"] = status["ware_held"], goods_held(ram, variable(task["good"]))
        good, grade = variable(task["good"]), variable(task["grade"])
        price = byte(ram, at.PRICES + shelf_of(ram, good, grade))
        left = goods_held(ram, variable(_RUPEES)) - price - leg["margin_rupees"] // 4  # a few, for arrows that miss
        is_wasted = good == _BOMBS and ram[at.BOMBS] + _PACK > ram[at.BOMB_LIMIT]
        is_skipped = task["is_spare"] and (is_wasted or left < leg["keep_rupees"])
        is_skipped |= good == _BOMBS and goods_held(ram, variable(_RUPEES)) < price  # he may have found enough
        return UNSET < had < status["ware_held"] or has_enough(ram, good, grade) or is_skipped
    if task["objective"] == Objective.USE:
        return _has_just_used(status, variable(task["tool"]))
    if task["objective"] == Objective.ZELDA:
        return ram[at.MODE] == Mode.ENDING
    return task["objective"] == Objective.ENEMIES and count_quarry(ram) == 0


@compiled
def follow(ram: Ram, route: Route, status: Any) -> bool:
    """Move the status along the route. Returns whether Link has strayed for good."""
    here = variable(status["place"]) if ram[at.MODE] == Mode.DYING else place(ram)
    moved = here != status["place"]
    status["on_route"] = moved and here == status["wanted"]
    on_a_route_room = room_index(route, here) != UNSET
    lost = len(route.legs) > 0 and moved and not on_a_route_room and status["place"] != status["home"]
    if status["leg"] < len(route.legs):
        has_left = status["on_route"] and status["place"] == route.legs[status["leg"]]["place"]
        if has_left and here == route.legs[status["leg"] + 1]["place"]:  # and not for a step back
            status["leg"] += 1
            status["task"] = status["idle_steps"] = 0
        leg, tasks = route.legs[status["leg"]], route.tasks[status["leg"]]
        while _is_done(ram, here, leg, tasks[status["task"]], status):
            status["task"] += 1
            status["idle_steps"], status["ware_held"], status["objective"] = 0, UNSET, Objective.NONE.value
        done_here = tasks[status["task"]]["objective"] == Objective.NONE
        if done_here and status["leg"] == len(route.legs) - 1:
            status["leg"] += 1
    status["place"] = here
    if on_a_route_room:
        status["home"] = here
    return lost


@compiled
def _deed_of(ram: Ram, leg: Any, task: Any) -> Deed:
    objective, target = variable(task["objective"]), variable(leg["target"])
    if objective == Objective.WARE:
        if task["good"] == _POTION and can_use(ram, Tool.LETTER.value) and ram[at.WARES] & 0x3F == 0x1F:
            return Deed(Objective.USE.value, Tool.LETTER.value, ANYWHERE)  # the old woman sells only once she has it
        target = SHELVES[shelf_of(ram, variable(task["good"]), variable(task["grade"]))]
    return Deed(objective, variable(task["tool"]), BEFORE_ZELDA if objective == Objective.ZELDA else target)


@compiled
def aim(ram: Ram, route: Route, status: Any) -> tuple[Deed, int]:
    """Set the place that the route wants next. Returns what it wants done, and the lane of an exit."""
    status["wanted"] = UNSET
    if status["leg"] == len(route.legs):
        return Deed(Objective.NONE.value, NO_TOOL, ANYWHERE), ANY_LANE
    index, leg = room_index(route, variable(status["place"])), route.legs[status["leg"]]
    before = route.legs[max(status["leg"] - 1, 0)]
    status["keep_bombs"] = max(leg["keep_bombs"], before["keep_bombs"])
    status["keep_rupees"] = max(leg["keep_rupees"], before["keep_rupees"])
    status["margin_bombs"], status["margin_rupees"] = leg["margin_bombs"], leg["margin_rupees"]
    task, target = route.tasks[status["leg"], status["task"]], ANYWHERE
    if index == UNSET:
        way_out, status["wanted"], lane = way_back(status["place"], status["home"]), status["home"], ANY_LANE
    elif index != leg["room_index"]:
        way = route.ways[index, leg["room_index"]]
        way_out, status["wanted"], lane = variable(way["exit"]), way["place"], variable(way["lane"])
    elif task["objective"] != Objective.NONE:
        return _deed_of(ram, leg, task), ANY_LANE
    else:
        way_out, lane, target = variable(leg["exit"]), variable(leg["lane"]), variable(leg["target"])
        status["wanted"] = route.legs[status["leg"] + 1]["place"]
    if Objective.EXIT_N <= way_out <= Objective.EXIT_W:
        side = way_through_maze(ram, way_out - Objective.EXIT_N)
        if Objective.EXIT_N + side != way_out:
            way_out, lane = Objective.EXIT_N + side, ANY_LANE
    return Deed(way_out, NO_TOOL, target), lane


@compiled
def step_back(route: Route, status: Any) -> tuple[Deed, int]:
    """In place of `aim`: out to the room before, after which the route leads in again."""
    way = route.ways[route.legs[status["leg"]]["room_index"], route.legs[status["leg"] - 1]["room_index"]]
    status["wanted"] = way["place"]
    return Deed(variable(way["exit"]), NO_TOOL, ANYWHERE), variable(way["lane"])
