"""Lays out a step: the room on the left, and each scheme's terms on the right."""

from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from data.rows import GRID_COLUMNS, GRID_ROWS
from replay.transitions.scene import Scene, read_scene
from triforce_cli.inspector.episode import ScoredEpisode
from triforce_cli.tables import new_table
from triforce_cli.terminal import printable

LEGEND = "^v<> Link  E enemy  e inactive  * shot  $ item  S stairs  L locked  = shutter"
_SIGHTS = {
    "enemy": ("E", "bold white on red"),
    "dormant": ("e", "red"),
    "shot": ("*", "bold magenta"),
    "item": ("$", "bold black on yellow"),
    "stairs": ("S", "bold cyan"),
    "locked": ("L", "bold yellow"),
    "shutter": ("=", "bold yellow"),
}
_LINK = "^v><"  # by Direction
_BANDS = ("cyan", "blue")  # each ten tiles from the objective
_FIGURE_WIDTH, _LEAST_NAME_WIDTH, _NAME_WIDTH = 8, 20, 30


def step_view(episode: ScoredEpisode, step: int, width: int) -> Group:
    facts, scene = episode.facts(step), read_scene(episode.rows, step)
    ending = f"  {facts['ending'].upper()}" if facts["ending"] else ""
    title = Text(f"episode {episode.number}  step {step} of {episode.last_step}{ending}", "bold", end="")
    goal = facts["objective"] + ("" if facts["distance"] is None else f", {facts['distance']} tiles away")
    about = [
        f"{facts['place']}  hearts {scene.hearts:.2f}/{scene.containers}",
        f"objective: {goal}",
        f"has: {', '.join(f'{name} {amount}' for name, amount in scene.inventory.items()) or 'nothing'}",
        "",
        f"{facts['action']} ({facts['frames']} frames)" if step else "the starting state",
    ]
    right = Group(Text("\n".join(about)), Text(", ".join(facts["events"]), "bold yellow"), _terms(facts["schemes"]))
    heading = Text.assemble(title, (f"  {episode.trace.name}", "dim"), no_wrap=True, overflow="ellipsis")
    spare = width - _FIGURE_WIDTH * len(episode.schemes)
    if spare < GRID_COLUMNS + _LEAST_NAME_WIDTH:
        return Group(heading, right, room_map(scene))
    tile = 2 if spare > 2 * GRID_COLUMNS + _NAME_WIDTH else 1
    body = Table.grid(padding=(0, 1, 0, 0))
    body.add_column(width=tile * GRID_COLUMNS)
    body.add_row(room_map(scene, tile), right)
    return Group(heading, body)


def room_map(scene: Scene, tile: int = 1) -> Text:
    """Open floor shows the last digit of its distance to the objective."""
    text = Text(no_wrap=True)
    for point, distance in enumerate(scene.distances.tolist()):
        if point == scene.link:
            mark, style = _LINK[scene.facing], "bold black on green"
        elif point in scene.sights:
            mark, style = _SIGHTS[scene.sights[point]]
        elif not scene.floor[point]:
            mark, style = "#" * tile, "bright_black"
        elif distance < 0:
            mark, style = ".", "dim"
        else:
            mark, style = str(distance % 10), _BANDS[distance // 10 % 2] if distance else "bold green"
        text.append(mark.rjust(tile), style)
        if point % GRID_COLUMNS == GRID_COLUMNS - 1 and point // GRID_COLUMNS < GRID_ROWS - 1:
            text.append("\n")
    return text


def step_line(facts: dict[str, Any]) -> str:
    """A step on one line, for grep and less."""
    parts = [f"{facts['step']:>5}", f"{facts['action']:<7}", f"{facts['place']:<24}"]
    for name, receipt in facts["schemes"].items():
        terms = ", ".join(f"{term} {_amount(value)}" for term, value in _items(receipt).items())
        parts.append(f"{name} {_amount(receipt['reward'])}" + (f" ({terms})" if terms else ""))
    return printable("  ".join([*parts, *facts["events"], *filter(None, [facts["ending"]])]))


def _terms(schemes: dict[str, dict[str, Any]]) -> Table:
    table = new_table("", ["term"], list(schemes))
    receipts = list(schemes.values())
    items = [_items(receipt) for receipt in receipts]
    for name in sorted({name for each in items for name in each}, key=lambda name: (name.startswith("("), name)):
        table.add_row(name, *(_coloured(each[name]) if name in each else "" for each in items))
    table.add_row("reward", *(_coloured(receipt["reward"]) for receipt in receipts), style="bold")
    table.add_row("return so far", *(f"{receipt['return']:+z.2f}" for receipt in receipts))
    return table


def _items(receipt: dict[str, Any]) -> dict[str, float]:
    """The terms as they fired, then what the rules did to them. They add up to the reward."""
    stripped = receipt["stripped"]
    rules = {"(stripped)": -sum(stripped.values()), "(clamp)": receipt["clamp"]}
    terms = {name: value + stripped.get(name, 0) for name, value in receipt["terms"].items()}
    return terms | {name: change for name, change in rules.items() if abs(change) > 1e-12}


def _amount(value: float) -> str:
    return f"{value:+z.3f}"


def _coloured(value: float) -> Text:
    return Text(_amount(value), "green" if value > 0 else "red" if value < 0 else "")
