"""Training against Stable-Baselines3's PPO on stable-retro, and the Gymnasium environments against the engine."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np

from data.writer import TraceWriter
from replay.console.local import LocalEngine
from replay.cores import available_cores
from replay.env.environment import Environment, trace_info
from replay.env.recording import play
from replay.env.shard import Shard
from replay.zelda.actions import WAIT_ACTION
from replay.zelda.games import Game, load_game
from replay.zelda.tasks.scenario import DEFAULT_SCENARIO, load_scenario
from rewards import load_scheme
from training.agent import Trained
from training.experiments.plan import create_run, plan_run
from training.ppo.learner import worker_threads
from training.ppo.trainer import train
from training.runs.job import Job
from training.runs.settings import DEFAULT_SCHEME, PPOSettings

from timing import best

timed = partial(best, clock=time.perf_counter, tries=1)

NAME = "training:Triforce-v0"
STEPS = 500_000  # far enough to be fighting in the dungeon, where frames cost more
CONSOLES, VECTOR_STEPS = 256, 100


class Rates(NamedTuple):
    """In steps a second."""

    training: float  # after the first update
    last_fifth: float
    recording: float  # of the policy that it ended with
    serial_share: float  # of its time, that went on neither the consoles nor the gradients


def triforce_rates(game: Game, workers: int) -> Rates:
    """Of a real run at the defaults."""
    scenario = load_scenario(DEFAULT_SCENARIO, game)
    with tempfile.TemporaryDirectory() as folder:
        run = create_run(plan_run(game, scenario, load_scheme(DEFAULT_SCHEME), {}, STEPS), Path(folder, "run"))
        for metrics in train(Job(run, game, workers=workers, device="cpu")):
            steps, seconds = metrics["steps"], metrics["seconds"]
            if steps[-1] >= STEPS:
                break
        pieces = play(game, scenario, Trained.find(run.folder).agent(), seed=0, steps=STEPS // 2, workers=workers)
        started = time.perf_counter()
        with TraceWriter(Path(folder, "played.parquet"), trace_info(game, scenario, "run", 0)) as writer:
            for piece in pieces:
                writer.write(piece)
        recording = STEPS // 2 / (time.perf_counter() - started)
    whole, last = ((steps[-1] - steps[at]) / (seconds[-1] - seconds[at]) for at in (0, -len(steps) // 5))
    busy = (metrics["seconds/playing"] + metrics["seconds/learning"])[1:].sum()
    return Rates(whole, last, recording, 1 - busy / (seconds[-1] - seconds[0]))


class Scaling(NamedTuple):
    alone: float  # steps a second, on one core
    gain: float  # on all cores
    engine_gain: float  # the same for bare consoles, which need no interpreter. It shows a busy host


def scaling(game: Game, cores: int) -> Scaling:
    """One and the same run, on one core and on all. They take turns, as a machine's pace drifts."""
    scenario = load_scenario(DEFAULT_SCENARIO, game)
    settings = plan_run(game, scenario, load_scheme(DEFAULT_SCHEME), {}, 2 * STEPS)
    turn, settling, update = 10, 2, settings.ppo.num_envs * settings.ppo.rollout  # the first two are in updates
    seconds = []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        jobs = [
            Job(create_run(settings, Path(folder, name)), game, workers=each, device="cpu")
            for name, each in {"one": 1, "all": cores}.items()
        ]
        runs = [stack.enter_context(closing(train(job))) for job in jobs]
        consoles = stack.enter_context(Environment(game, scenario, 64 * cores, workers=cores))
        consoles.each(Shard.restart)
        starts = {shard: shard.engine.memory.copy() for shard in consoles.shards}

        def idle(shard: Shard) -> None:
            shard.engine.memory[:] = starts[shard]
            for console in range(shard.size):
                shard.engine.press(console, np.zeros(1500, np.uint8))

        def timed_turn(updates: Iterator[object]) -> float:
            list(islice(updates, settling))  # these gain from early play during the other's turn, or lose by it
            return timed(lambda: list(islice(updates, turn - settling)))

        for _ in range(2 * STEPS // update // turn):
            training = [timed_turn(updates) for updates in runs]
            time.sleep(0.2)  # for the early play to end
            bare = timed(lambda: [*map(idle, consoles.shards)]), timed(partial(consoles.each, idle))
            seconds.append([*training, *bare])
    one, every, engine_one, engine_every = np.mean(seconds, axis=0)
    return Scaling((turn - settling) * update / one, one / every, engine_one / engine_every)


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
    ours, theirs, scaled = triforce_rates(game, cores), baselines_rate(cores), scaling(game, cores)
    return [
        (f"Stable-Baselines3's PPO on stable-retro ({game.name}, {cores} cores)", f"{theirs:,.0f} steps/s"),
        (
            f"training, {cores} cores",
            f"{ours.training:,.0f} steps/s, {ours.training / theirs:.0f} times Stable-Baselines3",
        ),
        ("its last fifth, against only recording its policy", f"{ours.last_fifth / ours.recording:.0%}"),
        ("its time outside playing and learning", f"{ours.serial_share:.1%}"),
        (
            "training, one core, as each run of a grid",
            f"{scaled.alone:,.0f} steps/s; {cores} cores are {scaled.gain:.2f} times that",
        ),
        (f"bare consoles in the same turns, {cores} cores", f"{scaled.engine_gain:.2f} times one"),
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
