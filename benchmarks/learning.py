"""Training against Stable-Baselines3's PPO on stable-retro, and the Gymnasium environments against the engine."""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

from replay.console.local import LocalEngine
from replay.cores import available_cores
from replay.env.environment import Environment
from replay.zelda.actions import WAIT_ACTION
from replay.zelda.games import Game, load_game
from replay.zelda.tasks.scenario import DEFAULT_SCENARIO, load_scenario
from rewards import load_scheme
from training.experiments.plan import create_run, plan_run
from training.ppo.learner import worker_threads
from training.ppo.trainer import train
from training.runs.job import Job
from training.runs.settings import DEFAULT_SCHEME, PPOSettings

from timing import best

NAME = "training:Triforce-v0"
STEPS = 500_000  # far enough to be fighting in the dungeon, where frames cost more
CONSOLES, VECTOR_STEPS = 256, 100


def triforce_rate(game: Game, workers: int) -> float:
    """Steps a second of a real run at the defaults, after its first update."""
    settings = plan_run(game, load_scenario(DEFAULT_SCENARIO, game), load_scheme(DEFAULT_SCHEME), {}, STEPS)
    with tempfile.TemporaryDirectory() as folder:
        for metrics in train(Job(create_run(settings, Path(folder)), game, workers=workers, device="cpu")):
            steps, seconds = metrics["steps"], metrics["seconds"]
            if steps[-1] >= STEPS:
                break
    return (steps[-1] - steps[0]) / (seconds[-1] - seconds[0])


def baselines_rate(cores: int) -> float:
    """The same decisions, observation, rewards, network and update, with an emulator on each core."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import SubprocVecEnv
    from torch.nn import ReLU

    ours = PPOSettings()
    steps = ours.num_envs * ours.rollout
    with closing(SubprocVecEnv([partial(gymnasium.make, NAME, engine="retro")] * cores)) as games, worker_threads(1):
        settings = {"n_steps": steps // cores, "batch_size": ours.minibatch, "n_epochs": ours.epochs}
        network = {"net_arch": list(ours.hidden), "activation_fn": ReLU}
        learner = PPO("MlpPolicy", games, policy_kwargs=network, seed=0, device="cpu", **settings)
        games.reset()
        games.step(np.zeros(cores, int))  # loads the compiled code
        started = time.perf_counter()
        return learner.learn(steps).num_timesteps / (time.perf_counter() - started)


def environment_rates(game: Game) -> tuple[float, float, float]:
    """Steps a second of random walking on one core: the bare consoles, the vector environment and the single one."""
    walks = np.random.default_rng(0).integers(4, size=(VECTOR_STEPS, CONSOLES), dtype=np.int8)

    def rate(step: Callable[[np.ndarray], object], batches: np.ndarray) -> float:
        def walk() -> None:
            for actions in batches:
                step(actions)

        return batches.size / best(walk)

    with Environment(game, load_scenario("dungeon1", game), CONSOLES, engine="headless") as environment:
        (shard,) = environment.shards

        def bare_step(actions: np.ndarray) -> None:
            shard.step(np.where(shard.action_mask[np.arange(CONSOLES), actions], actions, np.int8(WAIT_ACTION)))
            shard.restart()
            shard.take_rows()

        shard.restart()
        bare = rate(bare_step, walks)
    with closing(gymnasium.make_vec(NAME, CONSOLES, scenario="dungeon1", workers=1)) as vector:
        vector.reset(seed=0)
        together = rate(vector.step, walks)
    with gymnasium.wrappers.Autoreset(gymnasium.make(NAME, scenario="dungeon1")) as single:
        single.reset(seed=0)
        return bare, together, rate(single.step, walks.ravel()[:2000])


def pixel_rates(game: Game) -> tuple[float, float]:
    """Steps a second of random walking on one core, each with its picture: the vector environment and stable-retro."""
    walks = np.random.default_rng(0).integers(4, size=(VECTOR_STEPS, 64), dtype=np.int8)
    with closing(gymnasium.make_vec(NAME, 64, scenario="dungeon1", observation="pixels", workers=1)) as vector:
        vector.reset(seed=0)
        ours = walks.size / best(lambda: [vector.step(actions)[1] for actions in walks])
    with closing(LocalEngine(game.rom)) as engine:
        (shard,) = Environment(game, load_scenario("dungeon1", game), engine=engine).shards

        def walk() -> None:
            for actions in walks[:, :1]:
                shard.restart()
                shard.step(actions)
                engine.emulator.screen()

        return ours, len(walks) / best(walk)


def measure() -> list[tuple[str, str]]:
    game, cores = load_game(), available_cores()
    bare, vector, single = environment_rates(game)
    pixels, retro_pixels = pixel_rates(game)
    ours, alone, theirs = triforce_rate(game, cores), triforce_rate(game, 1), baselines_rate(cores)
    return [
        (f"Stable-Baselines3's PPO on stable-retro ({game.name}, {cores} cores)", f"{theirs:,.0f} steps/s"),
        (f"training, {cores} cores", f"{ours:,.0f} steps/s, {ours / theirs:.0f} times Stable-Baselines3"),
        ("training, one core, as each run of a grid", f"{alone:,.0f} steps/s"),
        (
            f"Gymnasium, {CONSOLES} environments",
            f"{vector:,.0f} steps/s per core, {vector / bare:.0%} of the consoles'",
        ),
        ("Gymnasium, one environment", f"{single:,.0f} steps/s"),
        (
            "Gymnasium, 64 with pixels",
            f"{pixels:,.0f} steps/s per core, {pixels / retro_pixels:.0f} times stable-retro",
        ),
    ]
