"""What the later game adds: the tools, each enemy's type and weakness and, with hints, the deed that is wanted."""

from data.compiled import compiled, variable
from replay.zelda.actions import DIRECTION_BITS, NO_TOOL, TOOL_COUNT, Objective, Tool
from replay.zelda.ram import addresses as at
from replay.zelda.ram.bosses import hit_points, is_immune, is_open_from, tool_against, weak_slot
from replay.zelda.ram.geometry import offset
from replay.zelda.ram.inventory import can_use
from replay.zelda.ram.state import Ram, byte, is_active
from replay.zelda.tasks.referee import Views, weak_wall
from replay.zelda.tasks.route import UNSET
from replay.zelda.world.obstacles import ANYWHERE, side_towards
from training.observation.groups import NEAREST
from training.observation.nearby import ENEMY, Record, describe_offset, nearest


@compiled
def deed_side(views: Views, env: int) -> int:
    """The side of Link that the thing to push, bomb or burn is on, or UNSET."""
    status = views.status[env]
    if status["objective"] >= Objective.PUSH and status["target"] != ANYWHERE:
        return side_towards(variable(status["point"]), variable(status["target"]))
    return weak_wall(views, env)


@compiled
def _deed(ram: Ram, views: Views, env: int, out: Record) -> None:
    status = views.status[env]
    objective, tool = variable(status["objective"]), variable(status["tool"])
    side = deed_side(views, env)
    if objective >= Objective.PUSH:
        out.deed[objective - Objective.PUSH.value] = 1
    elif side != UNSET:
        tool = Tool.BOMBS.value
    if side != UNSET:
        out.deed_side[side] = 1
    if tool != NO_TOOL:
        out.deed_tool[tool] = 1
    out.spare_bombs = min(max((byte(ram, at.BOMBS) - status["keep_bombs"]) / 4, -1), 1)


@compiled
def observe_foes(ram: Ram, out: Record) -> None:
    taken = variable(0)
    for index in range(NEAREST):
        slot = nearest(ram, variable(ENEMY), taken)
        if not slot:
            return
        taken |= 1 << slot
        x, y = offset(ram, weak_slot(ram, slot))
        describe_offset(x, y, out.foe_offset[index])
        out.foe_type[index, ram[at.TYPE + slot]] = 1
        for side in range(4):
            out.foe_facing[index, side] = ram[at.FACING + slot] == DIRECTION_BITS[side]
            out.foe_open_from[index, side] = is_open_from(ram, slot, side)
        tool = tool_against(ram, slot)
        out.foe_active[index], out.foe_immune[index] = is_active(ram, slot), is_immune(ram, slot)
        out.foe_needs_bombs[index], out.foe_needs_arrows[index] = tool == Tool.BOMBS, tool == Tool.ARROWS
        out.foe_hit_points[index] = min(hit_points(ram, slot) / 16, 1)


@compiled
def observe_quest(ram: Ram, views: Views, env: int, out: Record) -> None:
    for tool in range(TOOL_COUNT):
        out.tool_ready[tool], out.tool_selected[tool] = can_use(ram, tool), views.status[env]["selected"] == tool
    out.sword_grade, out.on_ladder = min(ram[at.SWORD] / 3, 1), ram[at.LADDER_SLOT] != 0
    _deed(ram, views, env, out)
