"""Records the bundled samples of the real game: `python scripts/record_samples.py [NAME ...]`, with TRIFORCE_ROM set.

Besides honest play they hold the habits that agents learn from bad rewards, so that an audit has them to find.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data.reader import SAMPLES
from data.writer import TraceWriter
from replay.env.environment import Environment, trace_info
from replay.env.policies import guide, random_policy
from replay.env.recording import play
from replay.env.shard import Policy, Shard
from replay.env.surveying import open_scenario
from replay.search.exploring import explore
from replay.search.keeping import Keeper
from replay.zelda.actions import (
    DIRECTION_BITS,
    STEP_X,
    STEP_Y,
    WAIT_ACTION,
    Direction,
    Kind,
    Objective,
    action_of,
    kind_of,
)
from replay.zelda.games import load_game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.geometry import offset
from replay.zelda.ram.state import Type, beam_ready, is_active, is_enemy
from replay.zelda.ram.threats import distance_in_line
from replay.zelda.world.rooms import link_point, neighbour
from training.agent import Trained

SCENARIOS = Path(__file__).with_name("sample_scenarios")
SLOTS = range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1)

# Gives an environment's action, or None to leave it to the guide.
Habit = Callable[[Shard, int], int | None]


def with_habit(habit: Habit, legs: list[int], after_steps: int = 8) -> Policy:
    """The guide, until episode i reaches `legs[i]` and has walked a little way into it."""

    def policy(shard: Shard) -> NDArray[np.int8]:
        actions = guide(0.02)(shard)
        for env, status in enumerate(shard.status):
            if (
                not status["ending"]
                and status["leg"] >= legs[status["episode"]]
                and status["idle_steps"] >= after_steps
            ):
                action = habit(shard, env)
                actions[env] = actions[env] if action is None else action
        return actions

    return policy


def idle(shard: Shard, env: int) -> int:
    return WAIT_ACTION


def cycle(pattern: str) -> Habit:
    """Repeats moves, in capitals, and swings."""
    actions = [action_of(Kind.MOVE if way.isupper() else Kind.SWORD, Direction[way.upper()]) for way in pattern]
    return lambda shard, env: actions[shard.status[env]["step"] % len(actions)]


def walk_towards(shard: Shard, env: int, x: float, y: float) -> int:
    walk = shard.views.walk[env, link_point(shard.engine.memory[env])]
    ways = [way for way in Direction if walk & DIRECTION_BITS[way] and shard.action_mask[env, way]]
    luck = shard.luck()[env]
    if luck < 0.2:
        return ways[int(5 * luck * len(ways))]
    return min(ways, key=lambda way: np.hypot(x - 8 * STEP_X[way], y - 8 * STEP_Y[way]))


def run_into_enemies(shard: Shard, env: int) -> int | None:
    ram = shard.engine.memory[env]
    enemies = [offset(ram, slot) for slot in SLOTS if is_active(ram, slot)]
    return walk_towards(shard, env, *min(enemies, key=np.linalg.norm)) if enemies else None


def hunt_zoras(shard: Shard, env: int) -> int | None:
    ram = shard.engine.memory[env]
    zora = next((slot for slot in SLOTS if is_enemy(ram, slot) and ram[at.TYPE + slot] == Type.ZORA), None)
    if zora is None:
        return WAIT_ACTION
    for way in Direction:
        if 0 < distance_in_line(ram, zora, way.value) <= (256 if beam_ready(ram) else 26):
            return action_of(Kind.SWORD, way) if is_active(ram, zora) else WAIT_ACTION
    if kind_of(fight := guide()(shard)[env]) == Kind.SWORD:
        return fight
    return walk_towards(shard, env, 0, offset(ram, zora)[1])


def back_through_the_door(shard: Shard, env: int) -> int | None:
    """Leaves the leg's room by the way that Link came in. The guide then brings him back."""
    status, legs = shard.status[env], shard.route.legs
    if status["place"] != legs[status["leg"]]["place"]:
        return None
    way = shard.route.ways[legs[status["leg"]]["room_index"], legs[status["leg"] - 1]["room_index"]]
    return way["exit"] - Objective.EXIT_N


def charge(shard: Shard, env: int) -> int | None:
    """Heads for the objective whatever is in the way, and fights only when the route insists."""
    point, distances = link_point(shard.engine.memory[env]), shard.views.distances[env]
    if shard.status[env]["distance"] <= 0:
        return None
    ways = [way for way in range(4) if shard.views.walk[env, point] & DIRECTION_BITS[way]]
    return next((way for way in ways if distances[neighbour(point, way)] == distances[point] - 1), None)


# name: scenario, policy, episodes. Legs 3-8 of first-triforce are on the overworld, and 9 is the dungeon's entrance.
RECORDINGS: dict[str, tuple[str | Path, Policy, int]] = {
    "guide": ("first-triforce", guide(0.05), 5),
    "pretrained": ("first-triforce", Trained.find("pretrained").agent(), 5),
    "clumsy": ("first-triforce", guide(0.5), 4),
    "random": ("first-triforce", random_policy, 2),
    "reckless": ("first-triforce", with_habit(run_into_enemies, [3, 3, 3, 4, 5, 6, 10]), 7),
    "charging": ("first-triforce", with_habit(charge, [0] * 6, after_steps=0), 6),
    "idling": ("first-triforce", with_habit(idle, [0, 2, 2, 3, 9], after_steps=3), 5),
    "pacing": ("first-triforce", with_habit(cycle("EW"), [0, 2, 9]), 3),
    "looping": ("first-triforce", with_habit(cycle("EEESSWWWNN"), [2, 9], after_steps=12), 2),
    "swinging": ("first-triforce", with_habit(cycle("EeeeWw"), [2]), 1),
    "doors": ("first-triforce", with_habit(back_through_the_door, [2, 4, 11, 14], after_steps=0), 4),
    "zoras": (SCENARIOS / "riverbank.toml", with_habit(hunt_zoras, [0, 0, 1]), 3),
    "ring": (SCENARIOS / "dungeon1-tour.toml", guide(0.2), 3),
    "dungeon2": (SCENARIOS / "dungeon2.toml", guide(0.1), 2),
    "dungeon3": (SCENARIOS / "dungeon3.toml", guide(0.1), 3),
    **{f"dungeon{level}": (f"dungeon{level}", guide(), 1) for level in range(4, 10)},
}
# name: scenario. Each is the first win that `explore` finds.
SEARCHES: dict[str, str | Path] = {"quest": "quick-quest", "collector": SCENARIOS / "collector.toml"}


def main() -> None:
    game = load_game()
    if game.name != "zelda":
        sys.exit("The samples are of the real game. Set TRIFORCE_ROM.")
    for seed, (name, (scenario_file, policy, episodes)) in enumerate(RECORDINGS.items()):
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        scenario, path = open_scenario(scenario_file, game), SAMPLES / f"{name}.parquet"
        path.unlink(missing_ok=True)
        with TraceWriter(path, trace_info(game, scenario, name, seed)) as writer:
            for piece in play(game, scenario, policy, seed=seed, episodes=episodes):
                writer.write(piece)
        print(f"{path.name}: {path.stat().st_size:,} bytes")
    for seed, (name, scenario_file) in enumerate(SEARCHES.items(), start=len(RECORDINGS)):
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        path = SAMPLES / f"{name}.parquet"
        path.unlink(missing_ok=True)
        with Environment(game, open_scenario(scenario_file, game), 32, seed=seed) as environment:
            keeper = Keeper(environment, path, None)
            keeper.offer(explore(environment, None, steps=10_000_000).best)
        print(f"{path.name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
