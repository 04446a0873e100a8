"""A map in the terminal: a grid of room numbers, with a list of what the rooms hold."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Final

from rich.console import Group
from rich.padding import Padding
from rich.text import Text

from replay.zelda.ram.prizes import Prize
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT
from replay.zelda.tasks.scenario import Leg
from replay.zelda.world.charts import Spot
from replay.zelda.world.rooms import ROOMS

# Where a door's two sides differ, the later of these shows.
_GLYPHS: Final = {"open": "", "false wall": "?", "maze": "@", "raft": "~", "shutter": "=", "bombs": "b", "locked": "k"}
_KEY: Final = "k locked, b bombs, = shutter, ~ raft, @ maze, ? false wall; after a number, * an item and > stairs"


def level_name(level: int) -> str:
    return f"Level {level}" if level else "Overworld"


def prize_name(prize: Prize) -> str:
    return f"{prize.amount} rupees" if prize.item == "rupees" else prize.name


def map_text(charts: Mapping[int, list[Spot]], route: Sequence[Leg]) -> Group:
    parts: list[Text | Padding] = []
    for level, spots in charts.items():
        on_route = {leg.room for leg in route if leg.level == level and not (level and leg.cave)}
        parts += [Text(level_name(level), "bold"), _grid([each for each in spots if not each.is_cellar], on_route)]
        parts += [Padding(Text(line), (0, 0, 0, 1), expand=False) for line in _contents(spots)]
        parts += [*map(Text, _legs(route, level)), Text()]
    return Group(*parts, Text(f"Rooms are in hexadecimal. {_KEY}{'; [ is on the route' * bool(route)}.", "dim"))


def _grid(spots: list[Spot], on_route: set[int]) -> Text:
    rooms = {spot.room: spot for spot in spots}
    rows, columns = [
        range(min(each), max(each) + 1) for each in zip(*(divmod(room, 16) for room in rooms), strict=True)
    ]

    def between(one: int, way: str, other: int, back: str, plain: str) -> str:
        sides = ((one, way), (other, back))
        kinds = {each.kind for room, side in sides if room in rooms for each in rooms[room].exits if each.way == side}
        return next((glyph or plain for kind, glyph in reversed(_GLYPHS.items()) if kind in kinds), " ")

    text = Text(no_wrap=True, overflow="crop")
    for row in rows:
        for room in (16 * row + column for column in columns):
            spot = rooms.get(room)
            has_stairs = spot and any(each.way == "stairs" for each in spot.exits)
            mark = "*" if spot and (spot.item or spot.wares) else ">" if has_stairs else " "
            label = f"{'[' if room in on_route else ' '}{room:02X}{mark}" if spot else "    "
            text.append(label, "bold green" if room in on_route else "")
            text.append(between(room, "east", room + 1, "west", "─") if room % 16 < 15 else "", "yellow")
        below = (between(16 * row + each, "south", 16 * row + each + 16, "north", "│") for each in columns)
        text.append("\n" + "".join(f" {glyph}   " for glyph in below).rstrip() + "\n" * (row != rows[-1]), "yellow")
    return text


def _contents(spots: list[Spot]) -> Iterator[str]:
    for spot in spots:
        things = ["boss"] * spot.has_boss + ([prize_name(spot.item)] if spot.item else [])
        if spot.wares:
            things.append(" or ".join(prize.name + f" ({price})" * bool(price) for prize, price, _, _ in spot.wares))
        stairs = [each for each in spot.exits if each.way == "stairs"]
        if spot.is_cellar:
            things.insert(0, "cellar under " + " and ".join(f"{each.place % ROOMS:02X}" for each in stairs))
        for _, kind, place in stairs if not spot.is_cellar else ():
            where = f"level {place >> LEVEL_SHIFT}" if not place & CAVE_BIT else "in a cave"
            where = f"stairs to {place % ROOMS:02X}" if spot.level else where
            if things or where != "in a cave":
                things.append(where + f" ({kind})" * (kind != "open"))
        if things:
            yield f"{spot.room:02X} {', '.join(things)}"


def _legs(route: Sequence[Leg], level: int) -> Iterator[str]:
    for here, run in groupby(enumerate(route), lambda numbered: numbered[1].level):
        numbers, legs = zip(*run, strict=True)
        if here == level:
            below = " cellar" if level else " cave"
            stops = (
                f"{leg.room:02X}{below * leg.cave}" + f" ({', '.join(leg.objectives)})" * bool(leg.objectives)
                for leg in legs
            )
            yield f"Legs {numbers[0]}-{numbers[-1]}: {' > '.join(stops)}"
