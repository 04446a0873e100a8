"""One of the scenarios that a run learns, with its consoles and its curriculum."""

from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay.console.engines import ENGINES, choose_engine
from replay.env.environment import Environment
from replay.env.shard import Shard
from replay.env.warp import TRAINING_SEEDS
from replay.zelda.tasks.scenario import Scenario
from rewards import Scheme
from training.demonstrations import states_along, states_on
from training.ppo.backward import BackwardCurriculum
from training.ppo.checkpoints import Checkpoint
from training.ppo.curriculum import Curriculum
from training.ppo.practice import Practice
from training.ppo.rollout import Collector
from training.runs.job import Job
from training.runs.settings import LOT_SIZE

_FEW_LOTS = 4  # so many may be smaller than the engine's batch; more would queue for the interpreter


class Lot(NamedTuple):
    """Consoles that one thread plays."""

    course: Course
    shard: Shard
    collector: Collector
    envs: NDArray[np.intp]  # their numbers among all the run's


class Course:
    """Number 0 is the run's own scenario, and the rest are those of `also`."""

    def __init__(
        self, job: Job, scheme: Scheme, scenario: Scenario, number: int, checkpoint: Checkpoint, resources: ExitStack
    ) -> None:
        settings, ppo = job.run.settings, job.run.settings.ppo
        self.name, self.number, guidance = scenario.name, number, settings.guidance
        batch = ENGINES[choose_engine(job.engine, job.game.verified)].batch
        own_lots = min(job.workers, max(ppo.num_envs // batch, _FEW_LOTS))
        num_envs, workers = (LOT_SIZE * ppo.turns, ppo.turns) if number else (ppo.num_envs, own_lots)
        envs = np.arange(num_envs) + (ppo.num_envs + (number - 1) * num_envs if number else 0)

        self.curriculum = Curriculum(ppo.curriculum, settings.seed)
        if settings.starts and not number:
            states = states_along(settings.starts, job.game, scenario, guidance, scheme, job.engine)
            start_step = checkpoint.metrics["start_step"][-1] if checkpoint.updates else None
            self.curriculum = BackwardCurriculum(ppo.curriculum, settings.seed, states, start_step)
        elif ppo.practice:
            self.curriculum = Practice(ppo.curriculum, settings.seed, LOT_SIZE if number else num_envs)
            if stored := checkpoint.practice.get(number):
                with Environment(job.game, scenario, guidance=guidance, engine=job.engine) as spare:
                    self.curriculum.restore(stored, lambda trail, wanted: states_on(trail, wanted, spare, scheme)[0])

        starts = self.curriculum.start_of
        environment = resources.enter_context(
            Environment(
                job.game, scenario, num_envs, guidance=guidance, engine=job.engine, workers=workers, starts=starts
            )
        )
        environment.number_episodes(TRAINING_SEEDS + settings.seed, checkpoint.next_episode)
        stages = ppo.practice * isinstance(self.curriculum, Practice)
        self.lots = [
            Lot(self, shard, Collector(shard, scheme, ppo.curriculum > 0, stages, ppo.advice > 0), envs[shard.span])
            for shard in environment.shards
        ]
        environment.each(Shard.restart)  # before the clock starts, since it may compile


def whose_turn(courses: list[Course], turns: int, random: np.random.Generator) -> list[Lot]:
    """All of the run's own, and so many of the others'. Squared, or many easy ones would crowd out a hard one."""
    own, *others = courses
    if not others:
        return own.lots
    needs = np.square([course.curriculum.need for course in others])
    counts = random.multinomial(turns, needs / needs.sum())
    return [*own.lots, *(lot for course, count in zip(others, counts, strict=True) for lot in course.lots[:count])]
