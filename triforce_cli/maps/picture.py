"""A map as a picture. It shows where Link can stand, and none of the game's art."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Final

from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT
from replay.zelda.tasks.scenario import Leg
from replay.zelda.world.charts import Spot
from replay.zelda.world.rooms import ROOMS
from triforce_cli.maps.text import level_name, prize_name

_ROOM_WIDTH, _ROOM_HEIGHT = 1.15, 0.8  # inches
_GROUND: Final = ListedColormap(["#c9ccd1", "#fbfaf5"])
_DOORS: Final = {
    "open": "#888888",
    "locked": "#d69e00",
    "bombs": "#d62728",
    "shutter": "#1f77b4",
    "false wall": "#9467bd",
    "maze": "#8c564b",
    "raft": "#17becf",
}
_SIDES: Final = {"north": (0, -0.42), "south": (0, 0.42), "east": (0.44, 0), "west": (-0.44, 0)}
_ROUTE: Final = "#1a7f37"


def map_picture(charts: Mapping[int, list[Spot]], route: Sequence[Leg]) -> Figure:
    """The overworld takes a row, and dungeons go two to one."""
    dungeons = [level for level in charts if level]
    across = 2 if len(charts) > 1 else 1
    rows = [[0] * across] * (0 in charts) + [[*dungeons[at:], "."][:across] for at in range(0, len(dungeons), across)]
    spans = {level: [spot.room % 16 for spot in spots if not spot.is_cellar] for level, spots in charts.items()}
    columns = {level: max(each) - min(each) + 1 for level, each in spans.items()}
    width = _ROOM_WIDTH * max(columns.get(0, 0), 5, *(across * columns[level] for level in dungeons))
    figure = Figure((width, 0.6 + 8.4 * _ROOM_HEIGHT * len(rows)), layout="constrained")
    for level, axes in figure.subplot_mosaic(rows).items():  # type: ignore[arg-type, misc]
        spots = charts[int(level)]
        for spot in spots:
            if not spot.is_cellar:
                _draw_room(
                    axes, spot, spots, [str(index) for index, leg in enumerate(route) if leg.place == spot.place]
                )
        _draw_route(axes, [leg for leg in route if not leg.cave], int(level))
        left, right = min(spans[int(level)]), max(spans[int(level)])
        axes.set(xlim=(left - 0.5, right + 0.5), ylim=(7.5, -0.5), title=level_name(int(level)))
        axes.set_aspect(_ROOM_HEIGHT / _ROOM_WIDTH)
        axes.set_axis_off()
    kinds = {each.kind for spots in charts.values() for spot in spots for each in spot.exits}
    key = [
        Line2D([], [], color=ink, marker="s", linestyle="", label=kind) for kind, ink in _DOORS.items() if kind in kinds
    ]
    key += [Line2D([], [], color=_ROUTE, label="route, and its legs")] * bool(route)
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    return figure


def _draw_room(axes: Axes, spot: Spot, spots: list[Spot], legs: list[str]) -> None:
    y, x = divmod(spot.room, 16)
    assert spot.floor is not None
    axes.imshow(spot.floor, _GROUND, vmin=0, vmax=1, extent=(x - 0.49, x + 0.49, y + 0.485, y - 0.485))
    axes.text(x - 0.46, y - 0.44, f"{spot.room:02X}", va="top", fontsize=9, fontweight="bold")
    axes.text(x + 0.47, y + 0.46, ",".join(legs[:4]), ha="right", va="bottom", fontsize=6, color=_ROUTE)
    lines = ["boss"] * spot.has_boss + [
        prize_name(each) for each in (spot.item, *(ware.prize for ware in spot.wares)) if each
    ]
    for way, kind, place in spot.exits:
        if way != "stairs":
            if spot.level or kind != "open":
                axes.plot(x + _SIDES[way][0], y + _SIDES[way][1], "s", color=_DOORS[kind], markersize=5)
        elif spot.level:
            cellar = next(each for each in spots if each.place == place)
            ends = [f"to {each.place % ROOMS:02X}" for each in cellar.exits if each.place != spot.place]
            lines.append(f"stairs: {prize_name(cellar.item) if cellar.item else ends[0]}")
        elif lines or not place & CAVE_BIT:
            lines += [f"level {place >> LEVEL_SHIFT}"] * (not place & CAVE_BIT) + [f"({kind})"] * (kind != "open")
    if lines:
        box = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1}
        axes.text(x, y + 0.05, "\n".join(lines), ha="center", va="center", fontsize=7, bbox=box, zorder=4)


def _draw_route(axes: Axes, legs: list[Leg], level: int) -> None:
    for here, there in pairwise(legs):
        if here.level == there.level == level and here.room != there.room:
            (y, x), (next_y, next_x) = divmod(here.room, 16), divmod(there.room, 16)
            by_cellar = abs(next_x - x) + abs(next_y - y) > 1
            style = {"arrowstyle": "-|>", "color": _ROUTE, "linewidth": 1.3, "linestyle": ":" if by_cellar else "-"}
            style |= {"connectionstyle": "arc3,rad=0.15", "shrinkA": 9, "shrinkB": 9}  # bent, to part there from back
            axes.annotate("", (next_x, next_y), (x, y), arrowprops=style, zorder=3)
