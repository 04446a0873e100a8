"""The words in which a scenario gives its objectives and its milestones."""

import re
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

from data.errors import InputError, nearest
from replay.zelda.actions import NO_TOOL, Objective, Tool
from replay.zelda.ram.prizes import WANTED, Prize, plain_words

_PLAIN_TASKS: Final = {
    "enemies": Objective.ENEMIES,
    "boss": Objective.ENEMIES,
    "item": Objective.ITEM,
    "zelda": Objective.ZELDA,
}
_TOOLS: Final = {plain_words(tool.name): tool for tool in Tool} | {"bomb": Tool.BOMBS, "bow": Tool.ARROWS}
_MILESTONE: Final = re.compile(
    r"(?:(?:level|dungeon) ?([0-9])\b ?)?(?:room (0x[0-7]?[0-9a-f])\b ?)?(?:buy |take )?(spare )?(.*)"
)


class Task(NamedTuple):
    objective: Objective
    tool: int = NO_TOOL
    ware: Prize | None = None
    is_spare: bool = False  # the ware is bought only if Link can spare the rupees


class Milestone(NamedTuple):
    """Whatever is None may be anything."""

    text: str
    level: int | None
    room: int | None
    prize: Prize | None
    is_zelda: bool = False
    is_spare: bool = False


def parse_task(text: str) -> Task:
    """`enemies`, `boss`, `item`, `zelda`, `use TOOL`, `buy WARE`, `buy spare WARE` or `take WARE`."""
    verb, _, what = plain_words(text).partition(" ")
    if verb in _PLAIN_TASKS and not what:
        return Task(_PLAIN_TASKS[verb])
    if verb == "use":
        if what not in _TOOLS:
            raise InputError(f"'{what}' cannot be put on the B button. {nearest(what, _TOOLS)}")
        return Task(Objective.USE, tool=_TOOLS[what])
    if verb in ("buy", "take"):
        return Task(Objective.WARE, ware=_prize(what.removeprefix("spare ")), is_spare=what.startswith("spare "))
    raise InputError(f"there is no objective '{text}'. {nearest(text, [*_PLAIN_TASKS, 'use TOOL', 'buy WARE'])}")


def parse_milestone(text: str) -> Milestone:
    """`[level N] [room 0xNN] [[spare] ITEM]`, or `zelda`. A level alone is its Triforce, or the ninth's Zelda."""
    match = _MILESTONE.fullmatch(plain_words(text))
    assert match  # each part is optional
    level, room = (None if number is None else int(number, 0) for number in match.group(1, 2))
    what = match[4] or ("" if room is not None else "zelda" if level == 9 else "triforce" if level else text)
    if what == "zelda":
        return Milestone(text, 9, None, None, is_zelda=True)
    prize = _prize(what) if what or room is None else None
    return Milestone(text, 0 if level is None and room is not None else level, room, prize, is_spare=bool(match[3]))


def _prize(name: str) -> Prize:
    if name not in WANTED:
        raise InputError(f"there is no item '{name}'. {nearest(name, WANTED)}")
    return WANTED[name]


def first_misreading(parse: Callable[[str], object], texts: Iterable[str]) -> str | None:
    try:
        for text in texts:
            parse(text)
    except InputError as error:
        return str(error)
    return None
