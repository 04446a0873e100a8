"""A win from a trace, and the states along it."""

from collections.abc import Callable
from pathlib import Path
from typing import Final

from data.errors import InputError
from data.reader import REPLAY_COLUMNS, find_traces
from data.rows import Ending
from replay.env.environment import Environment
from replay.env.shard import Shard
from replay.env.states import State, Trail
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario
from rewards import Scheme
from training.runs.settings import Demonstration

MOST_STEPS: Final = 200_000
_LEAST_STRIDE, _MOST_STATES = 4, 2048


def shortest_win(source: Path, game: Game) -> Demonstration:
    if source.suffix == ".toml":
        raise InputError(f"--starts takes a trace, such as {source.with_suffix('.parquet')}. A route is a --scenario.")
    wins = []
    for trace in find_traces([source]):
        if trace.info.rom_sha1 != game.sha1:
            raise InputError(f"{trace.name} was played on another ROM ({trace.info.game}). Check --rom.")
        for rows in trace.whole_episodes(skip=set(REPLAY_COLUMNS) - {"origin"}):
            if rows.ending[-1] == Ending.WIN.value and min(trace.info.seed, rows.origin[0]) >= 0:
                wins.append(Demonstration(trace.info.seed, int(rows.origin[0]), rows.action[1:].tobytes()))
                wins = [min(wins, key=lambda win: len(win.actions))]
    if not wins or len(wins[0].actions) > MOST_STEPS:
        raise InputError(f"{source} has no win of up to {MOST_STEPS:,} steps. `triforce explore` searches for one.")
    return wins[0]


def states_on(
    trail: Trail, wanted: Callable[[Shard], bool], environment: Environment, scheme: Scheme
) -> tuple[list[State], bool]:
    """The states that are wanted on the way, and whether it wins. They are scored, for the terms that remember."""
    (shard,), states = environment.shards, []

    def keep(shard: Shard) -> None:
        if not shard.status["ending"][0] and wanted(shard):
            states.append(shard.save(0))

    shard.follow(0, trail, keep)
    keep(shard)
    scheme.score(shard.take().steps)
    for state in states:  # or the episode of training that has the trail's number would count as a whole one
        state.status["origin"] = -1
    return states, shard.status["ending"][0] == Ending.WIN.value


def states_along(
    win: Demonstration, game: Game, scenario: Scenario, guidance: str, scheme: Scheme, engine: str
) -> list[State]:
    stride, trail = max(_LEAST_STRIDE, len(win.actions) // _MOST_STATES), Trail(win.seed, win.origin, win.actions)
    with Environment(game, scenario, guidance=guidance, engine=engine) as environment:
        states, won = states_on(trail, lambda shard: shard.status["step"][0] % stride == 0, environment, scheme)
    if not (won and states):
        raise InputError(
            f"The win in --starts does not win {scenario.name} under guidance '{guidance}' when its actions are "
            "played again. Give the --scenario and --guidance that `explore` or `record` made it with."
        )
    return states
