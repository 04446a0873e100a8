import copy
import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from data.errors import InputError
from data.reader import find_traces
from replay.transitions import Tracker
from rewards import load_scheme, score_steps
from training.ppo.learner import worker_threads

NAME = "training:Triforce-v0"


@pytest.mark.filterwarnings("error")
def test_the_environment_passes_gymnasiums_checks():
    with gymnasium.make(NAME, scenario="sword") as environment:
        check_env(environment.unwrapped)


def test_a_masked_action_waits_and_an_unknown_one_is_refused():
    with gymnasium.make(NAME, scenario="sword", scheme="flat") as environment:
        _, info = environment.reset(seed=0)
        assert not info["action_mask"][4]  # there is no sword to swing
        _, reward, terminated, truncated, info = environment.step(4)
        assert (reward, terminated, truncated, any(info["terms"].values())) == (0, False, False, False)
        for action in (16, -1, 0.5):
            with pytest.raises(InputError, match="from 0 to 15"):
                environment.step(action)


def test_the_vector_environment_is_single_ones_side_by_side_and_records_what_it_paid(tmp_path):
    options = {"scenario": "dungeon1-rooms", "scheme": "hybrid"}
    actions = np.random.default_rng(0).integers(8, size=(300, 32))
    with closing(gymnasium.make_vec(NAME, 32, workers=2, record=tmp_path, **options)) as vector:
        first, _ = vector.reset(seed=3)
        observations, rewards, terminated, truncated, infos = zip(*map(vector.step, actions), strict=True)
    rewards, ended = np.array(rewards), np.array(terminated) | np.array(truncated)
    assert ended[:-1].any() and not rewards[1:][ended[:-1]].any()
    assert all(each in vector.observation_space for each in observations)
    by_term = [sum(paid for name, paid in info["terms"].items() if name[0] != "_") for info in infos]
    np.testing.assert_allclose(by_term, rewards, atol=1e-12)

    with gymnasium.make(NAME, **options) as single:
        np.testing.assert_array_equal(single.reset(seed=3)[0], first[0])
        for time in range(300):
            observation, reward, *endings, _ = single.step(actions[time, 0])
            assert (reward, *endings) == (rewards[time, 0], terminated[time][0], truncated[time][0])
            np.testing.assert_array_equal(observation, observations[time][0])
            if any(endings):
                break

    [trace] = find_traces([tmp_path])
    rescored = np.zeros(32)
    for number in trace.episodes.number:
        rescored[number % 32] += load_scheme("hybrid").score(Tracker().advance(trace.episode(number))).total.sum()
    np.testing.assert_allclose(rescored, rewards.sum(axis=0))


def test_one_file_of_terms_needs_no_list_and_a_state_must_have_been_seen_by_them(tmp_path):
    mine = tmp_path / "mine.py"
    mine.write_text("from rewards import term\n@term(amount=1)\ndef fresh(steps):\n    return steps.seen(steps.y) == 0")
    with (
        gymnasium.make(NAME, scenario="sword") as plain,
        gymnasium.make(NAME, scenario="sword", terms=str(mine)) as own,
    ):
        for environment in plain, own:
            environment.reset(seed=0)
            *_, info = environment.step(0)
        assert info["terms"]["fresh"] == 1
        with pytest.raises(InputError, match="saved without fresh"):
            own.unwrapped.set_state(plain.unwrapped.get_state())
        plain.unwrapped.set_state(own.unwrapped.get_state())


def test_a_closed_recording_refuses_play_that_it_would_lose(tmp_path):
    with gymnasium.make(NAME, scenario="sword", record=tmp_path) as environment:
        environment.reset(seed=0)
    for call in environment.reset, lambda: environment.step(0):
        with pytest.raises(gymnasium.error.ClosedEnvironmentError):
            call()


def test_each_seed_and_each_abandoned_episode_is_recorded(tmp_path):
    with gymnasium.make(NAME, scenario="sword", record=tmp_path) as environment:
        for seed in (1, None, 2):
            environment.reset(seed=seed)
            environment.step(0)
    traces = find_traces([tmp_path])
    assert {trace.info.seed: list(trace.episodes.number) for trace in traces} == {1: [0, 1], 2: [0]}


def test_stable_baselines3_learns_on_it(tmp_path):
    baselines = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.env_util import make_vec_env

    cave = tmp_path / "cave.toml"
    cave.write_text("goal = { legs = 1 }\nmax_steps = 60\nroute = [{ room = 0x77 }, { room = 0x77, cave = true }]")
    environments = make_vec_env(lambda: gymnasium.make(NAME, scenario=cave, scheme="pbrs"), 4, seed=0)
    settings = {"n_steps": 64, "batch_size": 128, "n_epochs": 4, "learning_rate": 3e-3, "gae_lambda": 0.5}
    with worker_threads(1):  # torch's own threads crawl on a busy machine
        wins = list(
            baselines.PPO("MlpPolicy", environments, seed=0, stats_window_size=999, **settings)
            .learn(4096)
            .ep_success_buffer
        )
    assert np.mean(wins[:12]) <= 0.25 and np.mean(wins[-20:]) >= 0.9, wins


def test_a_state_plays_and_pays_the_same_again_and_each_fork_is_recorded_whole(tmp_path, triforce):
    actions = np.random.default_rng(0).integers(8, size=60)
    options = {"scenario": "dungeon1", "guidance": "rewards", "overrides": {"reward-rare-tile": 0.1}}
    with gymnasium.make(NAME, record=tmp_path / "traces", **options) as env, gymnasium.make(NAME, **options) as other:
        env.reset(seed=5)
        start = [env.step(action) for action in actions[:30]]
        state = env.unwrapped.get_state()
        unbroken = [env.step(action) for action in actions[30:]]
        other.reset(seed=6)
        for each, saved in (env, state), (other, copy.deepcopy(state)):
            np.testing.assert_array_equal(each.unwrapped.set_state(saved), start[-1][0])
            np.testing.assert_equal([each.step(action) for action in actions[30:]], unbroken)
        env.unwrapped.set_state(state)
        env.unwrapped.reseed(1)
        reseeded = [env.step(action) for action in actions[30:]]
        with gymnasium.make(NAME, scenario="sword") as stranger, pytest.raises(InputError, match="another ROM"):
            stranger.unwrapped.set_state(state)

    table = score_steps(tmp_path / "traces", env.unwrapped.scheme)
    expected = [step[1] for rest in (unbroken, unbroken, reseeded) for step in start + rest]
    assert table["reward"].to_pylist() == expected and len(set(table["episode"].to_pylist())) == 3
    triforce("export", "traces", "--episode", table["episode"][-1], "--steps=55:", "--out=fork.gif")


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_finished_episodes_outlive_a_program_that_never_closes(tmp_path, brief, ending):
    script = f"""
import os, time, gymnasium
env = gymnasium.wrappers.Autoreset(gymnasium.make({NAME!r}, scenario={str(brief)!r}, record="played"))
env.reset(seed=0)
for _ in range(15):
    env.step(0)
time.sleep(0 if {ending != "pass"} else 2.1)  # a part is then due
{ending}
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Error" not in done.stderr
    (trace,) = find_traces([tmp_path / "played"])
    assert trace.episodes.number.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("scheme", ["flat", "scaled", "pbrs", "hybrid"])
def test_striking_into_the_sword_cave_does_not_pay(zelda_rom, scheme):
    with gymnasium.make(NAME, rom=zelda_rom, scheme=scheme, overrides={"shaping-potential": 0}) as env:
        env.reset(seed=1)
        for action in [3] * 7 + [0] * 8 + [2] + [0] * 7 + [1] * 9:
            env.step(action)
        laps = [env.step(action) for action in [6, 5, 6, 2, 1, 1] * 5]
    assert sum(step[4]["terms"]["reward-left-cave"] > 0 for step in laps) == 5
    assert sum(step[1] for step in laps) < 0
