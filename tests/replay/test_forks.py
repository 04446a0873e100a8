"""A fork plays and pays exactly as the unbroken episode."""

from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from data.batches import slice_rows, take_rows
from data.format import to_arrow
from data.reader import open_trace
from data.rows import NO_ACTION, Ending
from data.writer import TraceWriter
from replay.env.environment import Environment
from replay.env.policies import guide
from replay.env.shard import Start
from replay.movies.reenactment import Reenactment
from replay.transitions import Tracker
from replay.zelda.ram import addresses as at
from replay.zelda.tasks.scenario import Kit, load_scenario
from rewards import load_scheme, term
from training.observation import GROUPS, Observer


@term(amount=0.3, when=lambda steps: steps.is_swing)
def swing_on_trodden_ground(steps):
    return steps.seen(steps.room, steps.x >> 4, steps.held_before("keys")) % 3


@term(amount=0.01)
def long_way_round(steps):
    return steps.seen(steps.inventory) * steps.frames + steps.seen(steps.health) + steps.before(0x70)


SCHEME = load_scheme(
    "flat",
    {"items": "potential", "shaping-potential": {"amount": 0.05, "over": "route"}, "reward-rare-tile": 0.1},
    [swing_on_trodden_ground, long_way_round],
)


def play(shard, env, actions, observer):
    """Returns what was observed after each action."""
    wanted, seen = np.full(shard.size, NO_ACTION, np.int8), []
    for action in actions:
        wanted[env] = action
        shard.step(wanted)
        seen.append(np.append(observer(shard)[env], shard.action_mask[env]))
    return seen


@pytest.mark.parametrize("guidance", ["hints", "none"])
@pytest.mark.parametrize("seed", range(3))
def test_a_fork_at_any_step_plays_and_pays_as_the_unbroken_episode(game, guidance, seed):
    random = np.random.default_rng(seed)
    scenario = replace(load_scenario("first-triforce", game), max_steps=450, every_step=Kit(items={"bombs": 2}))
    with Environment(game, scenario, seed=seed) as teacher:
        teacher.number_episodes(seed, queued=True, stop=1)
        teacher.shards[0].play(guide(0.3), 450)
        actions = teacher.shards[0].take_rows().action[1:]
    observer = Observer(
        [name for name, group in GROUPS.items() if guidance == "hints" or not group.uses_route], guidance
    )

    with Environment(game, scenario, 4, seed=seed, guidance=guidance, workers=2) as environment:
        first = environment.shards[0]
        first.begin(0, 0)
        observed = play(first, 0, actions, observer)
        whole = first.take()
        paid = SCHEME.score(whole.steps).matrix
        assert (
            paid[[SCHEME.term_names.index(each.name) for each in (swing_on_trodden_ground, long_way_round)]]
            .any(axis=1)
            .all()
        )

        # Saved amid a batch, or at its edge, while the other environments hold other episodes.
        stops = sorted({0, *random.integers(len(whole.steps), size=6).tolist()})
        for each in environment.shards:
            each.status["ending"] = Ending.STOPPED.value
        environment.each(lambda shard: shard.play(guide(0.5), 20))
        first.begin(1, 0)
        states = []
        for start, stop in zip([0, *stops], stops, strict=False):
            play(first, 1, actions[start:stop], observer)
            if random.random() < 0.3:
                SCHEME.score(first.take().steps)
            states.append(first.save(1))
        for stop, state in zip(stops, states, strict=True):
            shard, env = (
                (first if stop == stops[0] else environment.shards[random.integers(2)]),
                int(random.integers(2)),
            )
            shard.restore(env, state)
            again = play(shard, env, actions[stop:], observer)
            rows, _, steps = shard.take()
            length = len(whole.steps) - stop
            assert to_arrow(slice_rows(rows, -length)) == to_arrow(slice_rows(whole.rows, -length))
            np.testing.assert_array_equal(SCHEME.score(steps).matrix[:, -length:], paid[:, stop:])
            np.testing.assert_array_equal(again, observed[stop:])


def test_going_back_to_a_room_after_a_fork_is_a_revisit(game):
    """It is the curriculum's way in: a saved state, with fresh randomness."""
    scenario, flat = load_scenario("dungeon1", game), load_scheme("flat")
    with Environment(game, scenario) as environment:
        (shard,) = environment.shards
        while shard.status["leg"][0] < 1:  # the key's room, from which the route leads back to the entrance
            shard.play(guide(), 1)
        state = shard.save(0)
        flat.score(shard.take().steps)
        shard.starts = lambda episode: Start(state)
        for each in environment.shards:
            each.status["ending"] = Ending.STOPPED.value
        shard.restart()
        while shard.status["leg"][0] < 2:
            shard.play(guide(), 1)
        scores = flat.score(shard.take().steps)
    assert (scores.raw["reward-revisit-location"].sum(), scores.raw["reward-new-location"].sum()) == (0.05, 0)


def test_an_episode_with_fresh_randomness_is_kept_whole_and_plays_again(game, tmp_path):
    scenario = replace(load_scenario("dungeon1", game), max_steps=40)
    with Environment(game, scenario, 2, seed=4) as environment:
        (shard,) = environment.shards
        shard.play(guide(0.2), 35)
        state = shard.save(1)
        SCHEME.score(shard.take().steps)
        for env in range(2):
            shard.restore(env, state)
            shard.branch(env, 9, env)
        shard.play(guide(0.2), 40)
        rows, envs, steps = shard.take()
        assert (shard.status["ending"] == Ending.TIME_LIMIT).all() and (shard.status["step"] == 75).all()
        assert not np.array_equal(rows.action[envs == 0], rows.action[envs == 1])
        kept = environment.rows_along(shard.trail(0), episode=7)
        info = environment.trace_info("fork")

    assert np.array_equal(kept.ram[36:], take_rows(rows, envs == 0).ram) and set(kept.origin) == {1}
    np.testing.assert_array_equal(SCHEME.score(Tracker().advance(kept)).total[35:], SCHEME.score(steps).total[::2])
    assert not kept.ram[:, at.UNPUBLISHED_START : at.UNPUBLISHED_END].any()
    with TraceWriter(tmp_path / "fork.parquet", info) as writer:
        writer.write(kept)
    (tmp_path / "game.nes").write_bytes(game.rom)
    trace = open_trace(writer.path)
    with closing(Reenactment(trace, trace.episode(7), tmp_path / "game.nes")) as film:
        assert max(film.frames()) == 75  # it checks each step against the trace
