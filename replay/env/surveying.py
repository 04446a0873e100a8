"""Reads the world from a ROM by having a console load its rooms, and fits scenarios to it."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

import numpy as np

from data.errors import InputError
from replay.console.engines import choose_engine, open_engine
from replay.console.headless.program import build_beside
from replay.cores import available_cores
from replay.env.shard import compile_referee
from replay.env.warp import Loader
from replay.zelda.actions import Direction
from replay.zelda.games import Game
from replay.zelda.ram.state import LEVEL_SHIFT, Ram
from replay.zelda.tasks.checking import checked
from replay.zelda.tasks.planning import plan_route
from replay.zelda.tasks.scenario import Leg, Scenario, load_scenario
from replay.zelda.world.atlas import Atlas
from replay.zelda.world.rooms import ROOMS

_SETTLING_FRAMES: Final = 3  # some enemies make the rest of their kind on their first
_FIRST_CHECKED_VERSION: Final = 3


@contextmanager
def surveying(game: Game) -> Iterator[Atlas]:
    with closing(open_engine(choose_engine("auto", game.verified), game.rom, 1)) as engine:
        loader = Loader(engine, game)

        def load(place: int) -> Ram | None:
            loader.reboot(0)
            if not loader.enter(0, Leg(level=place >> LEVEL_SHIFT, room=place % ROOMS), Direction.S, None):
                return None
            engine.press(0, np.zeros(_SETTLING_FRAMES, np.uint8))
            return engine.memory[0].copy()

        yield Atlas(game, load)


def fit(scenario: Scenario, game: Game) -> Scenario:
    """With its milestones planned, or its route checked."""
    if not scenario.milestones and (scenario.trust_route or not scenario.route):
        return scenario
    with surveying(game) as atlas:
        if scenario.milestones:
            return plan_route(scenario, atlas)
        try:
            return checked(scenario, atlas)
        except InputError as error:
            if scenario.version >= _FIRST_CHECKED_VERSION:
                raise
            logging.getLogger("triforce").info(f"{error} It is played all the same, as an earlier release would.")
            return scenario


def open_scenario(name_or_file: str | Path, game: Game, for_search: bool = False) -> Scenario:
    """A built-in scenario or a file, ready to play."""
    scenario = load_scenario(name_or_file, game, for_search)
    if game.verified and available_cores() > 1:
        build_beside(lambda: compile_referee(scenario, game))
    return fit(scenario, game)
