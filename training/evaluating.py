"""Plays a run's stored weights on seeds that training never used: to count its wins, and to keep samples of it."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Final

from data.writer import TraceWriter
from replay.console.engines import ENGINES, choose_engine
from replay.env.environment import Environment, trace_info
from replay.env.recording import play
from replay.env.shard import Shard
from replay.env.warp import EVALUATION_SEEDS
from replay.zelda.tasks.scenario import Scenario
from rewards import Scheme
from training.agent import Agent, Trained
from training.episodes import EpisodeLedger, Finished, add_up, count_endings
from training.runs.evaluation import EVALUATION_EPISODES, Evaluation
from training.runs.job import Job

SAMPLE_EPISODES: Final = 4
_STEPS_PER_ROUND: Final = 128


def evaluate(job: Job, agent: Agent, scheme: Scheme, scenario: Scenario, steps: int) -> Generator[Evaluation | None]:
    """Every episode is played to its end. It yields None now and then, so as to be stopped, and last its result."""
    settings, engine = job.run.settings, choose_engine(job.engine, job.game.verified)
    num_envs = min(2 * ENGINES[engine].batch * job.workers, EVALUATION_EPISODES)
    workers = min(job.workers, -(-num_envs // ENGINES[engine].batch))
    finished: list[Finished] = []
    with Environment(
        job.game, scenario, num_envs, guidance=settings.guidance, engine=engine, workers=workers
    ) as environment:
        environment.number_episodes(EVALUATION_SEEDS + settings.seed, queued=True, stop=EVALUATION_EPISODES)
        ledgers = {shard: EpisodeLedger(scheme, len(shard.route.legs)) for shard in environment.shards}

        def play_on(shard: Shard) -> list[Finished]:
            shard.play(agent, _STEPS_PER_ROUND)
            played = shard.take().steps
            return ledgers[shard].add(played, scheme.score(played))

        while len(finished) < EVALUATION_EPISODES:
            finished += [episode for episodes in environment.each(play_on) for episode in episodes]
            yield None

    sums = add_up(finished, scheme)
    endings: dict[str, dict[str, int]] = defaultdict(dict)
    for (cause, place), count in count_endings(finished).items():
        endings[cause][place] = count
    episodes, wins = int(sums.pop("episodes")), int(sums.pop("wins"))
    sums = {name: round(total, 6) for name, total in sums.items()}
    yield Evaluation(steps=steps, seed=environment.seed, episodes=episodes, wins=wins, sums=sums, endings=endings)


def keep_samples(job: Job, scenario: Scenario) -> Iterator[None]:
    """Record a few episodes of each kept checkpoint that has none yet, and yield after each."""
    run, settings = job.run, job.run.settings
    for steps, file in run.unsampled().items():
        seed, name = EVALUATION_SEEDS + settings.seed + steps + 1, f"{settings.scheme_name} after {steps:,} steps"
        agent, guidance = Trained(run, file).agent(), settings.guidance
        pieces = play(
            job.game,
            scenario,
            agent,
            seed=seed,
            episodes=SAMPLE_EPISODES,
            guidance=guidance,
            engine=job.engine,
            workers=1,
        )
        with closing(pieces):
            played = list(pieces)  # first, so that a stop leaves no stubs
        with TraceWriter(
            run.sample_file(steps), trace_info(job.game, scenario, name, seed, guidance), numbered=True
        ) as writer:
            for rows in played:
                writer.write(rows)
        yield
