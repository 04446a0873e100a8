"""Exploration in training: novelty by RND, and learning backwards along a win."""

from contextlib import closing
from itertools import islice

import numpy as np
import pytest
from msgspec.structs import replace

from replay.env.environment import Environment
from replay.zelda.tasks.scenario import load_scenario
from rewards import load_scheme
from training.agent import Trained
from training.observation import Observer
from training.ppo.rnd import Distiller
from training.ppo.rollout import Collector
from training.ppo.trainer import train
from training.runs.folder import CHECKPOINT, Run
from training.runs.identity import run_content


def test_novelty_fades_where_the_agent_has_been_and_ignores_enemies(job):
    settings, random = job(1, rnd="1").run.settings, np.random.default_rng(0)
    names = [name for name, _ in Observer(settings.observation, "hints").features]
    distiller = Distiller(settings)

    def in_column(*columns):
        seen = np.zeros((32, 8, len(names)), np.float32)
        for env in range(8):
            seen[:, env, names.index("room_column") + columns[env % len(columns)]] = 1
        seen[..., names.index("enemy_offset")] = random.random((32, 8))
        return seen

    for _ in range(150):
        distiller.rewards(in_column(0, 1), random)
    novelty = distiller.rewards(in_column(0, 5), random)[0]
    assert novelty[:, 1].min() > 10 * novelty[:, 0].max()
    assert np.ptp(novelty[:, 1]) < 1e-4 * novelty.max()


def test_novelty_has_a_head_that_no_ending_cuts_off_and_it_resumes(job, practice):
    curious = job(4096, "sparse", "dungeon1-rooms", rnd="1")
    with closing(train(curious)) as updates:
        list(islice(updates, 3))
    assert curious.run.arrays(CHECKPOINT)["learner.rnd.feature_moments"][0, 0] == 3 * 256
    *_, metrics = train(curious)
    assert curious.run.arrays(CHECKPOINT)["learner.rnd.feature_moments"][0, 0] == 4096
    assert metrics["rnd_error"].all()

    agent, scheme = Trained.find(curious.run.folder).agent(), load_scheme("sparse")
    with Environment(practice, load_scenario("dungeon1-rooms", practice), 8) as environment:
        rollout, rows, *_ = Collector(environment.shards[0], scheme, saves=False).collect(agent, scheme, 300)
    at_endings = rollout.next_values[rows.terminated[rows.step > 0].reshape(rollout.ended.shape)]
    assert at_endings.shape[1] == 2 and not at_endings[:, 0].any() and at_endings[:, 1].all() and len(at_endings)


def test_a_discount_of_novelty_that_is_off_tells_no_runs_apart(job):
    settings = job(1).run.settings
    assert run_content(settings) == run_content(replace(settings, ppo=replace(settings.ppo, rnd_gamma=0.5)))


@pytest.mark.slow
def test_sparse_learns_backwards_along_a_win(triforce, tmp_path):
    task = "--scenario=north.toml", "--guidance=none"
    (tmp_path / "north.toml").write_text('goal = { item = "sword", room = 0x67 }\nstuck_steps = 100')
    triforce("explore", *task, "--seed=0", "--workers=1", "--out=win.parquet")
    sets = "--set=consoles=32", "--set=hidden=[64]", "--set=minibatch=256", "--set=entropy=0.05"
    triforce(
        "train", *task, *sets, "--scheme=sparse", "--workers=1", "--starts=win.parquet", "--steps=30000", "--out=run"
    )
    stopped_at = Run.open(tmp_path / "run").metrics()["start_step"]
    (tmp_path / "win.parquet").rename(tmp_path / "moved.parquet")  # the run holds its actions
    triforce("train", "--resume=run", "--steps=100000", "--workers=1")
    frontier = Run.open(tmp_path / "run").metrics()["start_step"]
    assert frontier[len(stopped_at)] == stopped_at[-1] < frontier[0] and frontier[-1] <= frontier[0] - 8

    assert not Run.open(tmp_path / "run").metrics()["wins"][:5].any()  # those from along the win never count

    refused = triforce("train", "--starts=moved.parquet", "--guidance=none", code=2)
    assert "does not win" in refused.stderr and not (tmp_path / "runs").exists()
    triforce("record", "--steps=5", "--out=stub.parquet")
    assert "has no win" in triforce("train", "--starts=stub.parquet", code=2).stderr
