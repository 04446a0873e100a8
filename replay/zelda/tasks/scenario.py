"""Scenario files: where an episode starts, its route, and what ends it."""

import logging
import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from data.documents import convert, read_toml, toml_line
from data.errors import InputError, nearest, require_version
from data.rows import Guidance
from replay.zelda.actions import Direction, Objective
from replay.zelda.games import Game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.inventory import MOST_OF_ITEM, SELECTABLE, item_writes
from replay.zelda.ram.state import CAVE_BIT, HEART, ITEMS, LEVEL_SHIFT, START_PLACE, place_name
from replay.zelda.tasks.wording import first_misreading, parse_milestone, parse_task

DEFAULT_SCENARIO = "first-triforce"
VERSION = 4  # each has only added keys, so an older file reads as it is
MAX_LEGS = 1024
MAX_MILESTONES = 64
MOST_OBJECTIVES = 4
SIDES = {"north": Direction.N, "south": Direction.S, "east": Direction.E, "west": Direction.W}
_BUILT_IN = Path(__file__).with_name("scenarios")
_EXIT_BY_ROOM_CHANGE = {-16: Objective.EXIT_N, 16: Objective.EXIT_S, 1: Objective.EXIT_E, -1: Objective.EXIT_W}

Level = Annotated[int, Meta(ge=0, le=9)]
Room = Annotated[int, Meta(ge=0, le=0x7F)]
Pixel = Annotated[int, Meta(ge=0, le=240)]
Count = Annotated[int, Meta(ge=0, le=255)]
Hearts = Annotated[float, Meta(gt=0, le=16)]
Steps = Annotated[int, Meta(ge=1, le=10_000_000)]


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Leg(Section, frozen=True, kw_only=True):
    """A room of the route. Its last objective, the exit, follows from the next leg."""

    level: Level = 0
    room: Room
    cave: bool = False
    objectives: Annotated[tuple[str, ...], Meta(max_length=MOST_OBJECTIVES)] = ()  # see `parse_task`
    lane: Pixel | None = None  # the X or Y of the gap to leave by, where an edge or a cellar has several
    at: tuple[Pixel, Pixel] | None = None  # the square to use a tool on, or the statue that hides something
    keep: dict[Literal["keys", "bombs", "rupees"], Count] = {}  # what later legs need, and Link must not spend here

    @property
    def place(self) -> int:
        return self.level << LEVEL_SHIFT | CAVE_BIT * self.cave | self.room

    def __str__(self) -> str:
        return place_name(self.place)


class Kit(Section, frozen=True, kw_only=True):
    """What is written into Link's health and inventory."""

    hearts: Annotated[int, Meta(ge=1, le=16)] | None = None  # containers, filled unless `health` is given
    health: Hearts | None = None
    items: dict[str, int] = {}
    selected: str | None = None


class Start(Kit, frozen=True, kw_only=True):
    level: Level = 0  # these two are for a scenario with no route
    room: Room | None = None  # the start screen or the dungeon's entrance, unless given
    enter_from: Literal["north", "south", "east", "west"] | None = None
    lane: Pixel | None = None
    random_leg: bool = False
    power_on: bool = False  # by buttons alone, with nothing written
    distinct: bool = False  # from power-on: a seed's episodes each wait a time of their own, which training's never do


class Goal(Section, frozen=True, kw_only=True):
    """A win is the first step after which all that is given holds."""

    item: str | None = None  # Link has more of it than at the start
    level: Level | None = None
    room: Room | None = None  # he is in it, and not in its cave
    legs: Annotated[int, Meta(ge=1, le=MAX_LEGS)] | None = None  # he has finished this many
    zelda: bool = False  # he has rescued her


class Scenario(Section, frozen=True, kw_only=True):
    version: Literal[1, 2, 3, 4] = 4
    name: str = ""  # the file's name, unless given
    description: str = ""
    route: Annotated[tuple[Leg, ...], Meta(max_length=MAX_LEGS)] = ()
    milestones: Annotated[tuple[str, ...], Meta(max_length=MAX_MILESTONES)] = ()  # a route is planned between them
    search_as: str = ""  # a built-in scenario that `explore` wins in its place, since a search needs no precautions
    trust_route: bool = False  # it needs luck, such as a drop, so it is not checked
    menu: bool = False  # there are actions that work the item menu
    goal: Goal = Goal()  # with milestones it may be left out, for all of them
    start: Start = Start()
    every_step: Kit = Kit()
    max_steps: Steps = 3000
    stuck_steps: Steps = 500  # without finishing an objective or, with no route, finding anything
    max_damage: Annotated[float, Meta(gt=0, le=10_000)] | None = None  # hearts

    def as_data(self) -> dict[str, Any]:
        return {**msgspec.json.decode(msgspec.json.encode(self)), "version": VERSION}

    def as_toml(self) -> str:
        """With rooms in hexadecimal, where a digit is a row or a column."""
        plain = self.as_data()
        legs = [
            ", ".join(f"room = 0x{value:02X}" if key == "room" else toml_line(key, value) for key, value in leg.items())
            for leg in plain.pop("route", [])
        ]
        lines = [toml_line(key, value) for key, value in plain.items() if value != {}]
        lines = [
            re.sub(r"(?<= room = )\d+", lambda room: f"0x{int(room[0]):02X}", line) if line.startswith("goal") else line
            for line in lines
        ]
        route = ["route = [", *(f"    {{ {leg} }}," for leg in legs), "]"] if legs else []
        return "\n".join([*lines, *route, ""])

    def first_leg(self, game: Game) -> Leg:
        """Where it starts, with a route or without."""
        if self.route:
            return self.route[0]
        usual = {dungeon.level: dungeon.entrance for dungeon in game.facts.dungeons}.get(self.start.level, START_PLACE)
        return Leg(level=self.start.level, room=usual if self.start.room is None else self.start.room)

    def choose_guidance(self, wanted: str | None, usual: Guidance = "hints") -> Guidance:
        guidance: Any = wanted or (usual if self.route or self.milestones else "none")
        if guidance not in get_args(Guidance):
            raise InputError(f"There is no guidance {guidance!r}. {nearest(str(guidance), get_args(Guidance))}")
        if guidance != "none" and not (self.route or self.milestones):
            raise InputError(
                f"Scenario {self.name} has no route for guidance '{guidance}' to use. "
                "Give it one, or use guidance 'none'."
            )
        if guidance == "none" and self.goal.legs:
            raise InputError(
                f"The goal of {self.name} counts legs of its route, which guidance 'none' leaves out. "
                "Use guidance 'rewards', or give it another goal."
            )
        return guidance


def kit_writes(kit: Kit) -> dict[int, int]:
    """The bytes that give a kit's items. Health is apart, since its byte also holds the containers."""
    writes = {address: value for item in kit.items.items() for address, value in item_writes(*item).items()}
    if kit.selected is not None:
        writes[at.SELECTED_ITEM] = SELECTABLE[kit.selected]
    return writes


def kit_health(kit: Kit) -> int:
    """In 256ths of a heart, or -1 if the kit leaves health alone."""
    hearts = kit.health or kit.hearts
    return max(round(hearts * HEART) - 1, 0) if hearts else -1


def way_between(here: Leg, there: Leg, game: Game) -> Objective:
    """The exit that leads from one room to another, or NONE if they do not join. An ITEM is a Triforce."""
    if here.level != there.level:
        inside, outside = (here, there) if here.level else (there, here)
        doors = {(dungeon.level, dungeon.entrance, dungeon.door_room) for dungeon in game.facts.dungeons}
        if outside.level or here.cave or there.cave:
            return Objective.NONE
        if (inside.level, inside.room, outside.room) in doors:
            return Objective.EXIT_S if here.level else Objective.STAIRS
        leads_out = any((level, door) == (here.level, there.room) for level, _, door in doors)
        return Objective.ITEM if leads_out and "item" in here.objectives else Objective.NONE
    if here.cave != there.cave:
        if not here.level and here.room != there.room:  # a dungeon's cellar has a room number of its own
            return Objective.NONE
        return Objective.STAIRS if there.cave else Objective.EXIT_N if here.level else Objective.EXIT_S
    wraps = abs(here.room - there.room) == 1 and here.room // 16 != there.room // 16
    return Objective.NONE if here.cave or wraps else _EXIT_BY_ROOM_CHANGE.get(there.room - here.room, Objective.NONE)


def built_in_scenarios(game_name: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((_BUILT_IN / game_name).glob("*.toml"))}


def load_scenario(name_or_file: str | Path, game: Game, for_search: bool = False) -> Scenario:
    built_in = built_in_scenarios(game.name)
    path = built_in.get(str(name_or_file), Path(name_or_file))
    if not path.is_file():
        raise InputError(
            f"'{name_or_file}' is neither a file nor a scenario ({', '.join(built_in)}). "
            f"{nearest(str(name_or_file), built_in)}"
        )
    scenario = scenario_from(read_toml(path), game, str(path))
    name = scenario.name or path.stem
    if scenario.search_as and scenario.search_as not in built_in:
        raise InputError(f"{path}: search_as names no built-in scenario. {nearest(scenario.search_as, built_in)}")
    if scenario.search_as and for_search:
        logging.getLogger("triforce").info(f"For a search, and its wins, {name} is played as {scenario.search_as}.")
        scenario = load_scenario(scenario.search_as, game)
    return msgspec.structs.replace(scenario, name=name)


def scenario_from(plain: dict[str, Any], game: Game, source: str) -> Scenario:
    """The scenario in a file, a trace or a run, which errors call `source`."""
    require_version(plain.get("version"), VERSION, source, "scenario")
    scenario = convert(plain, Scenario, source)
    if fault := _first_fault(scenario, game):
        raise InputError(f"{source}: {fault}")
    return scenario


def _first_fault(scenario: Scenario, game: Game) -> str | None:
    route, start, goal = scenario.route, scenario.start, scenario.goal
    for section, kit in (("start", start), ("every_step", scenario.every_step)):
        if fault := _kit_fault(kit, kit.hearts or start.hearts or 3):
            return f"{section}.{fault}"
    if goal == Goal() and not scenario.milestones:
        return "goal is empty. Give it an item, a level, a room, a number of legs, or zelda = true."
    if goal.item is not None and goal.item not in ITEMS:
        return f"goal.item: there is no item '{goal.item}'. {nearest(goal.item, ITEMS)}"
    if goal.legs and scenario.milestones:
        return "goal.legs counts a route's legs. Leave the goal out, and a win is the last milestone."
    if (goal.legs or 0) > len(route):
        return f"goal.legs is {goal.legs}, but the route has only {len(route)}."
    levels = {0, *(dungeon.level for dungeon in game.facts.dungeons)}
    for index, leg in enumerate(route):
        if leg.level not in levels:
            return f"route[{index}].level is {leg.level}, but routes in this game take levels {sorted(levels)}."
        if fault := first_misreading(parse_task, leg.objectives):
            return f"route[{index}].objectives: {fault}"
    for index, milestone in enumerate(scenario.milestones):
        if fault := first_misreading(parse_milestone, [milestone]):
            return f"milestones[{index}]: {fault} A milestone is '[spare] ITEM', 'level N [ITEM]' or 'room 0xNN'."
    if route and scenario.milestones:
        return "it has both a route and milestones. Leave one out."
    if not game.is_whole and (scenario.menu or goal.zelda):
        return "the practice cartridge has no item menu and no Zelda. Give the real game with --rom FILE."
    for index, (here, there) in enumerate(pairwise(route)):
        if here.place == there.place:
            return f"route[{index + 1}]: {there} is the leg before it too. For its cave, add cave = true."
        if way_between(here, there, game) == Objective.NONE:
            return f"route[{index + 1}]: {there} does not join {here}. List every room on the way."
    if route and (start.level or start.room is not None):
        return "start.level and start.room are for a scenario with no route. Leave them out, or the route."
    if start.level not in levels:
        return f"start.level is {start.level}, but this game starts on levels {sorted(levels)}."
    if start.distinct and not start.power_on:
        return "start.distinct is for start.power_on. Other starts all differ anyway, so leave it out."
    if start.power_on and (start != Start(power_on=True, distinct=start.distinct) or scenario.every_step != Kit()):
        return "start.power_on writes nothing to RAM. Leave out the rest of `start`, and `every_step`."
    if start.power_on and route and route[0].place != START_PLACE:
        return f"start.power_on begins in room 0x{START_PLACE:02X}, so the route must too."
    if start.random_leg and not (route or scenario.milestones):
        return "start.random_leg needs a route. Give one, or leave it out."
    first = scenario.first_leg(game)
    if first.cave:
        return "route[0] is a cave. Start in the room that leads to it."
    entrances = {dungeon.level << LEVEL_SHIFT | dungeon.entrance for dungeon in game.facts.dungeons}
    if start.enter_from is None and first.place not in {START_PLACE, *entrances}:
        return f"start.enter_from is missing. Say from which side Link walks into {first}."
    return None


def _kit_fault(kit: Kit, containers: int) -> str | None:
    for item, amount in kit.items.items():
        if item not in MOST_OF_ITEM:
            return f"items: '{item}' is not an item that can be given. {nearest(item, MOST_OF_ITEM)}"
        if not 0 <= amount <= MOST_OF_ITEM[item]:
            return f"items.{item} is {amount}. Give 0 to {MOST_OF_ITEM[item]}."
    if kit.selected is not None and kit.selected not in SELECTABLE:
        return f"selected: '{kit.selected}' cannot be put on the B button. {nearest(kit.selected, SELECTABLE)}"
    if (kit.health or 0) > containers:
        return f"health is {kit.health}, more than Link's {containers} hearts. Raise `hearts`."
    return None
