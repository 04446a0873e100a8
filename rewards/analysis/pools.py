"""Decides which traces' figures may be added up: those of one game, and within it those of one scenario."""

import logging
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import msgspec

from data.reader import UNKNOWN, Trace
from replay.zelda.ram.state import is_zelda

log = logging.getLogger("triforce")


class Pool(NamedTuple):
    """The traces of one game. A ROM's revisions have the same rules and rooms, so they are one game."""

    game: str
    traces: list[Trace]
    scenario_of: dict[Trace, str]  # a label that is the same exactly where the scenario is


def by_game(traces: Iterable[Trace]) -> list[Pool]:
    """The game with most rows comes first."""
    games: dict[tuple[str, bool], list[Trace]] = {}
    for trace in traces:
        games.setdefault((trace.info.game, trace.info.game == UNKNOWN and _shows_zelda(trace)), []).append(trace)
    pools: list[Pool] = []
    for members in sorted(games.values(), key=lambda members: -sum(trace.row_count for trace in members)):
        game = _free_label(members[0].info.game, {pool.game for pool in pools})
        pools.append(Pool(game, members, _label_scenarios(members)))
    return pools


def _shows_zelda(trace: Trace) -> bool:
    return any(is_zelda(rows.ram[0]) for rows in trace.rows(stop=min(trace.row_count, 1)))


def _label_scenarios(traces: Sequence[Trace]) -> dict[Trace, str]:
    """A scenario goes by its name in the first trace that has it."""
    if len(traces) == 1:
        return {traces[0]: traces[0].info.scenario_name}
    labels: dict[bytes, str] = {}  # by identity
    taken: set[str] = set()
    scenario_of = {}
    for trace in traces:
        identity, name = _identity(trace), trace.info.scenario_name
        if identity not in labels:
            labels[identity] = label = _free_label(name, taken)
            taken.add(label)
            if label != name:
                log.info(f"The scenario of {trace.name} is kept apart from another called {name}, as {label}.")
        scenario_of[trace] = labels[identity]
    return scenario_of


def _identity(trace: Trace) -> bytes:
    info = trace.info
    if info.game == UNKNOWN:  # nothing says that two such files have one scenario
        return msgspec.json.encode(ascii(trace.path))
    rules = _rules(info.scenario) if info.scenario else info.scenario_name  # a movie has only the name
    return msgspec.json.encode([rules, info.guidance == "none"], order="sorted")


def _rules(scenario: dict[str, Any]) -> dict[str, Any]:
    """Without what only describes it, and without the defaults that one file spells out and another leaves out."""
    return {
        key: value
        for key, value in scenario.items()
        if key not in ("name", "description", "version") and value not in ({}, _defaults().get(key))
    }


@cache
def _defaults() -> dict[str, Any]:
    from replay.zelda.tasks.scenario import Scenario  # one trace alone does not need it

    return {field.encode_name: field.default for field in msgspec.structs.fields(Scenario)}


def _free_label(name: str, taken: set[str]) -> str:
    numbered = (f"{name} ({number})" for number in count(2))
    return name if name not in taken else next(label for label in numbered if label not in taken)
