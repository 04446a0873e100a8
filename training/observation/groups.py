"""The groups of features. Stored weights depend on each, so a group never changes: add another instead."""

from typing import Final, NamedTuple

import numpy as np

from data.rows import GRID_COLUMNS, GRID_ROWS, Guidance
from replay.zelda.actions import TOOL_COUNT

WAYS: Final = 5  # the four directions, and standing
NEAREST: Final = 3
FAMILIES: Final = 6
ENEMY_TYPES: Final = 0x49
TILES_ACROSS: Final = 5
OBJECTS: Final = 8  # the nearest, of all that can hurt Link, be hurt or be picked up
OBJECT_KINDS: Final = 128
OFFSET_SIZE: Final = 5  # nearness, then x and y on two scales


class Group(NamedTuple):
    features: dict[str, int]  # each with its number of values
    times: int = 1  # for so many directions or objects, one after the other
    uses_route: bool = False
    restless: bool = False  # it follows enemies, or what they shoot and drop


def _each(names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), 1)


_AHEAD = _each("room_to_walk enemy_soon enemy_later shot_soon shot_later sword_reaches beam_reaches")

# Those that every agent or a guided one gets, which `nearby.py` fills in.
LINK: Final = {
    "link": Group(
        _each("health_ratio hearts last_heart beam_ready has_sword bombs keys invincible clock between_tiles")
        | _each("x y in_dungeon in_cave beam_out bomb_out")
        | {"facing": 4}
    ),
    "distance": Group(_each("distance arrived"), uses_route=True),
    "crowd": Group(_each("enemy_count wallmasters"), restless=True),
    "room": Group({"room_row": 8, "room_column": 16}),
    "objective": Group({"objective": 8}, uses_route=True),
}
NEARBY: Final = {
    "guided-ways": Group(_each("can_walk leads_closer") | _AHEAD, WAYS, uses_route=True, restless=True),
    "ways": Group(_each("can_walk") | _AHEAD, WAYS, restless=True),
    "enemies": Group(
        {"enemy_offset": OFFSET_SIZE, "enemy_speed": 2}
        | _each("enemy_active enemy_invincible enemy_hit_points")
        | {"enemy_family": FAMILIES},
        NEAREST,
        restless=True,
    ),
    "shots": Group({"shot_offset": OFFSET_SIZE, "shot_speed": 2, "shot_is_fireball": 1}, NEAREST, restless=True),
    "drop": Group({"drop_offset": OFFSET_SIZE, "drop_heals": 1}, restless=True),
}
# Those that take the place of hints, which `bearings.py` fills in.
BEARINGS: Final = {
    "position": Group({"column": GRID_COLUMNS, "row": GRID_ROWS}),
    "tiles": Group({"floor": TILES_ACROSS**2, "stairs_offset": OFFSET_SIZE}),
    "doors": Group(_each("door_open door_locked door_shut door_opened"), 4),
    "item": Group({"item_offset": OFFSET_SIZE, "item_shows": 1, "item_taken": 1}),
    "inventory": Group({"held": 23}),
    "level": Group({"level": 10}),
    "taken": Group({"taken_in_room": 128}),
    "opened": Group({"opened_in_room": 128}),
}
# Those that a scenario with the menu adds, which `quest.py` fills in.
QUEST: Final = {
    "deed": Group({"deed": 4, "deed_tool": TOOL_COUNT, "deed_side": 4, "spare_bombs": 1}, uses_route=True),
    "tools": Group({"tool_ready": TOOL_COUNT, "tool_selected": TOOL_COUNT, "sword_grade": 1, "on_ladder": 1}),
}
FOES: Final = {
    "foes": Group(
        {"foe_offset": OFFSET_SIZE, "foe_type": ENEMY_TYPES, "foe_facing": 4, "foe_open_from": 4}
        | _each("foe_active foe_immune foe_needs_bombs foe_needs_arrows foe_hit_points"),
        NEAREST,
        restless=True,
    ),
}
# Those that a network with attention takes, which `outlook.py` fills in. What is given for each of the four directions
# is turned so that it lies ahead, and one set of weights then serves them all.
OUTLOOK: Final = {
    "vitals": Group(
        _each("life capacity ring shield potions can_strike swallowed full_health in_cellar") | {"out": 4, "fuse": 3}
    ),
    "surroundings": Group(
        dict.fromkeys(["way", "way_faced", "way_walkable"], 4)
        | {"way_place": 2, "way_half_square": 2, "way_room": 1, "way_floor": TILES_ACROSS**2},
        4,
    ),
    "signposts": Group({"way_closer": 4, "way_allowed": 1, "way_deed": 1}, 4, uses_route=True),
    "objects": Group(
        _each("object_kind object_present object_active object_harms object_quarry object_shot object_heals")
        | _each("object_immune object_needs_bombs object_needs_arrows object_invincible object_stunned")
        | _each("object_hit_points object_timer object_aims object_on_grid object_nearness object_looms")
        | {"object_state": 6},
        OBJECTS,
        restless=True,
    ),
    "sightings": Group(
        dict.fromkeys(["sight_far", "sight_near", "sight_apart", "sight_speed", "sight_facing", "sight_danger"], 2)
        | _each("sight_in_line sight_in_reach sight_open sight_drift"),
        4 * OBJECTS,
        restless=True,
    ),
}
GROUPS: Final = LINK | NEARBY | BEARINGS | QUEST | FOES | OUTLOOK

_UNGUIDED = ("link", "crowd", "room", "ways", "enemies", "shots", "drop", *BEARINGS)
_USUAL: Final[dict[Guidance, tuple[str, ...]]] = {
    "hints": ("link", "distance", "crowd", "room", "objective", "guided-ways", "enemies", "shots", "drop"),
    "rewards": _UNGUIDED,
    "none": _UNGUIDED,
}


_ATTENDED = (*("link", "distance", "crowd", "objective", "deed", "tools"), *OUTLOOK)


def usual_groups(guidance: Guidance, menu: bool, attention: bool = False) -> tuple[str, ...]:
    if attention and guidance == "hints":
        return _ATTENDED
    if attention:
        return "room", *BEARINGS, *(name for name in _ATTENDED if not GROUPS[name].uses_route)
    added = [name for name, group in (QUEST | FOES).items() if menu and (guidance == "hints" or not group.uses_route)]
    return *_USUAL[guidance], *added


def record_of(groups: dict[str, Group]) -> np.dtype:
    """A field for each feature, which compiled code fills in by name."""
    shapes = {
        name: tuple(length for length in (group.times, size) if length > 1)
        for group in groups.values()
        for name, size in group.features.items()
    }
    return np.dtype([(name, "f4", shape) for name, shape in shapes.items()])


def feature_names(groups: tuple[str, ...]) -> list[tuple[str, int]]:
    """Each value of an observation in turn: its feature, and its index among that feature's values."""
    return [
        (name, time * size + index)
        for group in map(GROUPS.__getitem__, groups)
        for time in range(group.times)
        for name, size in group.features.items()
        for index in range(size)
    ]
