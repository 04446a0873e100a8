"""The environment as other libraries use it."""

import copy
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import training
from data.errors import InputError
from data.reader import find_traces
from replay.console.engine import PICTURE_SHAPE
from replay.console.local import LocalEngine
from replay.env.environment import Environment
from replay.env.policies import guide
from replay.zelda.tasks.scenario import load_scenario
from training.adapters.environments import TriforceEnv
from training.adapters.observations import PLANES
from training.ppo.learner import worker_threads

NAME = "training:Triforce-v0"
SHORT = {"scenario": {"goal": {"legs": 1}, "max_steps": 25, "route": [{"room": 0x77}, {"room": 0x67}]}}
ACTIONS = np.random.default_rng(0).choice([0, 0, 0, 2, 3], size=(80, 4))


def test_the_picture_is_stable_retros(game):
    scenario, picture, same = load_scenario("first-triforce", game), np.empty(PICTURE_SHAPE, np.uint8), []
    with closing(LocalEngine(game.rom)) as retro, Environment(game, scenario, engine="headless") as environment:
        (ours,), (theirs,) = environment.shards, Environment(game, scenario, engine=retro).shards
        ours.restart(), theirs.restart()
        while len(same) < 350 and not ours.status["ending"][0]:
            actions = guide()(ours)
            ours.step(actions), theirs.step(actions)
            ours.engine.draw(0, picture)
            same.append(np.array_equal(picture, retro.emulator.screen()))
    assert len(same) > 100 and np.mean(same) >= 0.99


@pytest.mark.parametrize("observation", ["grid", "ram", "pixels"])
def test_every_observation_passes_gymnasiums_checks(observation):
    with gymnasium.make(NAME, scenario="sword", observation=observation, render_mode="rgb_array") as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize("guidance", ["hints", "rewards"])
def test_the_grid_shows_link_where_info_says_and_the_way_only_with_hints(guidance):
    with gymnasium.make(NAME, scenario="dungeon1", observation="grid", guidance=guidance) as env:
        _, first = env.reset(seed=0)
        grid, *_, info = env.step(env.action_space.sample(mask=first["action_mask"]))
    planes = dict(zip(PLANES, grid, strict=True))
    assert np.argwhere(planes["link"]).tolist() == [[(info["y"] - 57) // 8, (info["x"] + 4) // 8]]
    assert planes["objective"].any() == (guidance == "hints") and first.keys() == info.keys()
    assert (info["level"], info["room"], info["health"], info["items"]["sword"]) == (1, 0x73, 3, 1)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_each_autoreset_mode_plays_the_same_episodes_as_gymnasiums_own_vector(mode, tmp_path):
    class Numbered(gymnasium.Wrapper):
        """Environment i of 4 plays episodes i, i + 4..."""

        def __init__(self, index):
            super().__init__(gymnasium.make(NAME, **SHORT))
            self.skips = index
            self.env.reset(seed=7)

        def reset(self, **_):
            result = self.env.reset(seed=7) if not self.skips else [self.env.reset() for _ in range(self.skips)][-1]
            self.skips = 4
            return result

    ours = gymnasium.make_vec(NAME, 4, autoreset_mode=mode, record=tmp_path, **SHORT)
    theirs = gymnasium.vector.SyncVectorEnv([lambda i=i: Numbered(i) for i in range(4)], autoreset_mode=mode)
    with closing(ours), closing(theirs):
        np.testing.assert_array_equal(ours.reset(seed=7)[0], theirs.reset()[0])
        endings = 0
        for actions in ACTIONS:
            (*step, info), (*expected, expected_info) = ours.step(actions), theirs.step(actions)
            np.testing.assert_equal(step, expected)
            np.testing.assert_equal([info["terms"], info["x"]], [expected_info["terms"], expected_info["x"]])
            endings += (ended := step[2] | step[3]).sum()
            if ended.any() and mode == "SameStep":
                np.testing.assert_equal(list(info["final_obs"]), list(expected_info["final_obs"]))
                assert (info["final_info"]["is_success"] == expected_info["final_info"]["is_success"]).all()
            if ended.any() and mode == "Disabled":
                with pytest.raises(gymnasium.error.ResetNeeded):
                    ours.step(actions)
                np.testing.assert_array_equal(
                    *(each.reset(options={"reset_mask": ended})[0] for each in (ours, theirs))
                )
        assert ours.action_space.sample(mask=info["action_mask"]).max() < 4  # there is no sword
    episodes = list(find_traces([tmp_path])[0].whole_episodes())
    assert sum(rows.ending[-1] != 7 for rows in episodes) == endings > 8


def test_a_partial_reset_takes_no_seed():
    with closing(gymnasium.make_vec(NAME, 2, **SHORT)) as envs, pytest.raises(InputError, match="share a seed"):
        envs.reset(seed=0, options={"reset_mask": np.array([True, False])})


def test_a_deep_copy_plays_on_alike_into_later_episodes():
    with gymnasium.wrappers.Autoreset(TriforceEnv({"observation": "ram", **SHORT})) as env:  # as RLlib makes it
        env.reset(seed=1)
        for action in ACTIONS[:40, 0]:
            env.step(action)
        with copy.deepcopy(env) as twin:
            np.testing.assert_equal(*([each.step(action) for action in ACTIONS[:, 1]] for each in (env, twin)))


def test_stable_baselines3s_first_line_renders():
    env_util = pytest.importorskip("stable_baselines3.common.env_util")
    with closing(env_util.make_vec_env(NAME)) as envs:
        envs.reset()
        assert envs.render().shape == PICTURE_SHAPE


def test_a_window_shows_it(monkeypatch):
    pygame = pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with pytest.warns(UserWarning, match="HumanRendering"), gymnasium.make(NAME, render_mode="human") as env:
        env.reset(seed=0)
        assert pygame.surfarray.array3d(pygame.display.get_surface()).any()


def test_maskable_ppo_learns_on_the_batched_environment():
    contrib = pytest.importorskip("sb3_contrib")
    cave = {"goal": {"legs": 1}, "max_steps": 60, "route": [{"room": 0x77}, {"room": 0x77, "cave": True}]}
    settings = {"n_steps": 32, "batch_size": 128, "n_epochs": 4, "learning_rate": 3e-3, "gae_lambda": 0.5}
    with closing(training.sb3_vec_env(8, scenario=cave, scheme="pbrs")) as envs, worker_threads(1):
        model = contrib.MaskablePPO("MlpPolicy", envs, seed=0, stats_window_size=999, **settings).learn(4096)
    wins = list(model.ep_success_buffer)
    assert np.mean(wins[-20:]) >= 0.9 and len(model.ep_info_buffer) == len(wins)
    assert model.rollout_buffer.actions.max() < 4
