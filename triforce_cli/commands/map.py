"""`triforce map`: the world in the user's ROM, and a scenario's route through it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from data.errors import InputError
from triforce_cli.options import ForceOption, JsonOption, RomOption
from triforce_cli.terminal import notice, print_json, results

if TYPE_CHECKING:
    from replay.zelda.world.charts import Spot

_PICTURES = (".png", ".svg", ".pdf")


def map_world(
    level: Annotated[
        str | None,
        typer.Argument(metavar="LEVEL", help="1 to 9, or 0 for the overworld.", show_default="all, or the route's"),
    ] = None,
    scenario: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="Show its route too.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw a .png, .svg or .pdf instead.")] = None,
    rom: RomOption = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Draw a level or the overworld, with its room numbers, doors and items."""
    from data.files import new_file
    from replay.env.surveying import fit, surveying
    from replay.zelda.games import load_game
    from replay.zelda.tasks.scenario import load_scenario
    from replay.zelda.world.charts import chart
    from triforce_cli.maps.text import map_text

    if out and out.suffix.lower() not in _PICTURES:
        raise InputError(f"{out} does not end in {', '.join(_PICTURES)}. The ending chooses the format.")
    game = load_game(rom)
    levels = [0, *(dungeon.level for dungeon in game.facts.dungeons)]
    named = {"overworld": 0} | {f"{word}{each}": each for each in levels for word in ("", "level", "dungeon")}
    if level is not None and level.lower() not in named:
        raise InputError(f"This game has no level {level[:40]!r}. Give 0 for the overworld, or up to {levels[-1]}.")
    route = fit(load_scenario(scenario, game), game).route if scenario else ()
    if scenario and not route:
        notice(f"{scenario} has no route to show.")
    shown = [named[level.lower()]] if level is not None else sorted({leg.level for leg in route}) or levels
    with surveying(game) as atlas:
        charts = {each: chart(atlas, each) for each in shown}

    if out:
        from triforce_cli.maps.picture import map_picture

        with new_file(out, overwrite=force) as file:
            map_picture(charts, route).savefig(file, dpi=110)
        notice(f"Wrote {out}.")
    if as_json:
        rooms = [_plain(spot) for spots in charts.values() for spot in spots]
        print_json({"rooms": rooms, "route": [{**_where(leg.place), "objectives": leg.objectives} for leg in route]})
    elif not out:
        results.print(map_text(charts, route))


def _where(place: int) -> dict[str, Any]:
    from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT

    return {"level": place >> LEVEL_SHIFT, "room": place % CAVE_BIT, "cave": bool(place & CAVE_BIT)}


def _plain(spot: Spot) -> dict[str, Any]:
    return {
        **_where(spot.place),
        "exits": [{"way": way, "kind": kind, **_where(place)} for way, kind, place in spot.exits],
        "item": spot.item.item if spot.item else None,
        "amount": spot.item.amount if spot.item else None,
        "wares": [{"item": ware.prize.item, "amount": ware.prize.amount, "price": ware.price} for ware in spot.wares],
        "boss": spot.has_boss,
    }
