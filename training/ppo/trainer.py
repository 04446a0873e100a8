"""The training loop: collect a rollout, estimate its advantages, update, and now and then save."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import chain, groupby

import numpy as np
import torch

from data.errors import InputError, machine_faults_explained
from replay.env.shard import Starts
from replay.zelda.tasks.scenario import Scenario
from rewards import Scheme
from training.agent import Agent, Arrays, Floats, Trained
from training.episodes import add_up, count_endings
from training.evaluating import evaluate, keep_samples
from training.layers import design_of
from training.observation import Observer
from training.ppo.advantages import ReturnNormaliser, coming_blows, estimate_advantages
from training.ppo.backward import BackwardCurriculum
from training.ppo.checkpoints import Checkpoint, TensorBoardLog, load_checkpoint, save_checkpoint
from training.ppo.course import Course, Lot, whose_turn
from training.ppo.devices import candidate_devices, fastest
from training.ppo.learner import SLICE, Experience, Learner, flush_denormals, worker_threads
from training.ppo.network import Network
from training.ppo.optimiser import Spread
from training.ppo.practice import Practice
from training.ppo.relay import Relay
from training.ppo.rnd import Distiller
from training.ppo.rollout import Harvest, Rollout
from training.runs.folder import BEST, CHECKPOINT, EVALUATION, POLICY, encode_json, kept_name
from training.runs.job import Job
from training.runs.metrics import (
    ALSO,
    ENDING,
    PHASE,
    PHASES,
    RECENT_EPISODES,
    Metrics,
    MetricsLog,
    latest_rate,
    recent_episodes,
)
from training.runs.settings import LOT_SIZE

CHECKPOINT_SECONDS = 5.0
CHECKPOINT_SHARE = 0.002  # of the run so far, if that is longer: a checkpoint holds every update's metrics
KEPT_CHECKPOINTS = 10
SAMPLE_SECONDS = 60.0  # of training before kept weights are sampled; a shorter run leaves that until its end
EARLY_SHARE = 0.5  # of a rollout: enough to keep one core playing while another learns
MASKED_LOGIT = np.float32(-1e9)
TICKS_PER_SECOND = 16  # so that times are exact in single precision


def train(job: Job) -> Generator[Metrics]:
    """Train a run from its last checkpoint to its end, and evaluate it. Yields all its metrics, often.

    However it stops, closing included, the last whole update is saved.
    """
    run = job.run
    with machine_faults_explained(), run.claimed():
        scheme, scenario = job.load()
        if run.share_done(metrics := run.metrics()) < 1:
            metrics = yield from _learn(job, scheme, scenario)
        yield metrics
        for _ in keep_samples(job, scenario):
            yield metrics
        agent = Trained(run, run.folder / POLICY).agent()
        with closing(evaluate(job, agent, scheme.at(1), scenario, int(metrics["steps"][-1]))) as evaluating:
            for evaluation in evaluating:
                if evaluation:
                    run.write({EVALUATION: encode_json(evaluation)})
                yield metrics


def _learn(job: Job, scheme: Scheme, scenario: Scenario) -> Generator[Metrics, None, Metrics]:
    with ExitStack() as resources, worker_threads(job.workers) as spread:
        trainer = _Trainer(job, scheme, scenario, spread, resources)
        sampled_at = time.monotonic()
        try:
            while trainer.done < 1:
                trainer.update()
                if trainer.save_is_due:
                    trainer.save()
                    if time.monotonic() - sampled_at >= SAMPLE_SECONDS and trainer.done < 1 and job.run.unsampled():
                        list(keep_samples(job, scenario))
                        sampled_at = time.monotonic()
                if trainer.done < 1:
                    yield trainer.checkpoint.metrics
        except FloatingPointError as error:
            raise InputError(
                f"Training stopped: {error}. The last good checkpoint is kept in {job.run.folder}."
                " Try smaller rewards, normalise=true or a lower learning_rate."
            ) from None
        finally:
            trainer.save()
    return trainer.checkpoint.metrics


class _Trainer:
    def __init__(self, job: Job, scheme: Scheme, scenario: Scenario, spread: Spread, resources: ExitStack) -> None:
        self.run, self.settings, self.scheme, self.spread = job.run, job.run.settings, scheme, spread
        ppo, others = self.settings.ppo, job.other_scenarios()
        self.observer = Observer(self.settings.observation, self.settings.guidance)
        self.design = design_of(self.settings, self.settings.value_heads(len(scheme.heads)))
        device = fastest(candidate_devices(job.device), self.settings, self.design, spread)
        network = Network(self.design, self.settings.seed, device=device)
        self.distiller = Distiller(self.settings) if ppo.rnd else None
        self.learner = Learner(ppo, network, device, self.distiller.state if self.distiller else None)
        self.normaliser = ReturnNormaliser(ppo.num_envs + LOT_SIZE * ppo.turns * len(others), scheme.gamma)
        resumes = (self.run.folder / CHECKPOINT).exists()
        if self.settings.started_from and not resumes:
            self.learner.restore(Trained(self.run, self.run.folder / kept_name(0)).weights())
        self.checkpoint = Checkpoint(self.learner.state(), self.normaliser.moments.copy(), 0, self.run.metrics())
        if resumes:
            self.checkpoint = load_checkpoint(self.run, like=self.checkpoint)
            self.learner.restore(self.checkpoint.learner)
            self.normaliser.moments[:] = self.checkpoint.return_moments
        self.unsaved: dict[str, Arrays] = {}  # weights to keep, by file
        self.log = MetricsLog(self.checkpoint.metrics)
        self.tensorboard = TensorBoardLog(self.run, self.checkpoint.updates)

        self.courses = [
            Course(job, scheme, each, number, self.checkpoint, resources)
            for number, each in enumerate([scenario, *others])
        ]
        threads = min(job.workers, len(self.courses[0].lots) + ppo.turns * bool(others) + 1)  # one more, to learn
        self.relay = resources.enter_context(closing(Relay(threads, flush_denormals)))
        self.saved_at = -math.inf  # a folder that cannot be written shows at once
        self.started_at = time.monotonic() - self.checkpoint.metrics["seconds"].max(initial=0)

    @property
    def done(self) -> float:
        return self.run.share_done(self.checkpoint.metrics)

    @property
    def save_is_due(self) -> bool:
        now = time.monotonic()
        return now - self.saved_at >= max(CHECKPOINT_SECONDS, CHECKPOINT_SHARE * (now - self.started_at))

    def update(self) -> None:
        before, done = self.checkpoint, self.done
        agent, scheme = Agent(self.design, before.weights, self.observer, self.settings.actions), self.scheme.at(done)
        ppo, times = self.settings.ppo, [time.monotonic()]
        lots = whose_turn(self.courses, ppo.turns, np.random.default_rng([self.settings.seed, before.updates, 2]))
        harvests = self._play(lots, agent, scheme)
        times.append(time.monotonic())
        rollout = Rollout(
            *(np.concatenate(parts, axis=1) for parts in zip(*(each.rollout for each in harvests), strict=True))
        )
        sums: dict[str, float] = {}
        for course, played in groupby(zip(lots, harvests, strict=True), lambda pair: pair[0].course):
            sums |= self._review(course, [harvest for _, harvest in played], scheme)

        random = np.random.default_rng([self.settings.seed, before.updates, 1])
        exploration: dict[str, float] = {}
        by_head = self._advantages(rollout, np.concatenate([lot.envs for lot in lots]))
        if self.distiller:
            novelty, exploration["rnd_error"] = self.distiller.rewards(rollout.observations[1:], random)
            by_head = np.concatenate([by_head, self._novelty_advantages(rollout, novelty)], axis=2)
        batch = _experience(rollout, by_head)
        times.append(time.monotonic())
        diagnostics = self.learner.update(batch, done, random, self.spread)
        times.append(time.monotonic())
        row = {
            **exploration,
            **diagnostics,
            **{PHASE + phase: float(seconds) for phase, seconds in zip(PHASES, np.diff(times), strict=True)},
            **sums,
            "explained_variance": _explained_variance(rollout.values, batch.returns.numpy()),
            "reward_divisor": self.normaliser.deviation,
            "steps": int(before.metrics["steps"].max(initial=0)) + rollout.choices.size,
            "seconds": math.ceil((time.monotonic() - self.started_at) * TICKS_PER_SECOND) / TICKS_PER_SECOND,
        }
        metrics, score = self.log.append(row), before.best_score
        next_episode = max(before.next_episode, *(int(each.rows.episode.max()) + 1 for each in harvests))
        after = Checkpoint(self.learner.state(), self.normaliser.moments.copy(), next_episode, metrics)
        if (latest := self._score(metrics)) >= score:
            self.unsaved[BEST], score = after.weights, latest
        if int(KEPT_CHECKPOINTS * self.run.share_done(metrics)) > int(KEPT_CHECKPOINTS * done):
            self.unsaved[kept_name(int(row["steps"]))] = after.weights
        self.checkpoint = after._replace(best_score=score)

    def save(self) -> None:
        if self.checkpoint.updates:
            curricula = {course.number: course.curriculum for course in self.courses}
            practice = {number: each.as_arrays() for number, each in curricula.items() if isinstance(each, Practice)}
            save_checkpoint(self.run, self.checkpoint._replace(practice=practice), self.unsaved)
            self.unsaved = {}
            self.tensorboard.catch_up(self.checkpoint.metrics)
        self.saved_at = time.monotonic()

    def _play(self, lots: list[Lot], agent: Agent, scheme: Scheme) -> list[Harvest]:
        """Where learning keeps only one thread busy, the others go on into the next rollout with the same weights."""
        ppo, harvests = self.settings.ppo, {}
        early = int(EARLY_SHARE * ppo.rollout) if ppo.minibatch < 2 * SLICE else 0

        def turn(lot: Lot, starts: Starts) -> Iterator[None]:
            lot.shard.starts = starts
            yield from lot.collector.play(agent, ppo.rollout, until=ppo.rollout)
            harvests[lot.shard] = lot.collector.collect(agent, scheme, ppo.rollout)
            if early and not lot.course.number:
                yield
                yield from lot.collector.play(agent, ppo.rollout, until=early)

        starts = {course: course.curriculum.as_it_stands() for course in {lot.course for lot in lots}}
        self.relay.assign((lot.shard, turn(lot, starts[lot.course])) for lot in lots)
        self.relay.work_until(lambda: len(harvests) == len(lots))
        return [harvests[lot.shard] for lot in lots]

    def _review(self, course: Course, harvests: list[Harvest], scheme: Scheme) -> dict[str, float]:
        """Tell its curriculum how it went, and give its part of the update's metrics."""
        course.curriculum.learn(chain.from_iterable(each.milestones for each in harvests))
        finished = [episode for each in harvests for episode in each.finished]
        sums = add_up(finished, scheme)
        if course.number:
            return {f"{ALSO}{course.name}/{name}": sums[name] for name in ("episodes", "wins")}
        if isinstance(course.curriculum, BackwardCurriculum):
            sums["start_step"] = course.curriculum.start_step
        endings = {f"{ENDING}{cause}/{place}": count for (cause, place), count in count_endings(finished).items()}
        return {**sums, **endings, "furthest_leg": max(each.furthest_leg for each in harvests)}

    def _score(self, metrics: Metrics) -> tuple[float, ...]:
        """Recent wins, and then progress. Until they rest on enough episodes, the newest weights count as best."""
        if recent_episodes(metrics) < RECENT_EPISODES:
            return ()
        return tuple(latest_rate(metrics, name) or 0.0 for name in ("wins", self.settings.measure_of_progress))

    def _advantages(self, rollout: Rollout, envs: np.ndarray) -> Floats:
        rewards = self.normaliser(rollout.rewards, rollout.ended, envs) if self.scheme.normalise else rollout.rewards
        values, next_values = rollout.values[..., : rewards.shape[2]], rollout.next_values[..., : rewards.shape[2]]
        gae_lambda = self.settings.ppo.gae_lambda
        return estimate_advantages(rewards, values, next_values, rollout.ended, self.scheme.gamma, gae_lambda)

    def _novelty_advantages(self, rollout: Rollout, novelty: Floats) -> Floats:
        """An ending does not cut them short, so that the agent dares to risk one."""
        values, next_values, ppo = rollout.values[..., -1:], rollout.next_values[..., -1:], self.settings.ppo
        never = np.zeros_like(rollout.ended)
        return estimate_advantages(novelty, values, next_values, never, ppo.rnd_gamma, ppo.gae_lambda)


def _experience(rollout: Rollout, by_head: Floats) -> Experience:
    advantages = by_head.sum(axis=2)
    columns = (
        rollout.observations[:-1],
        MASKED_LOGIT * ~rollout.action_masks,
        rollout.choices.astype(np.int64),
        rollout.log_probabilities,
        (advantages - advantages.mean()) / np.float32(advantages.std(dtype=np.float64) + 1e-8),
        by_head + rollout.values,
        coming_blows(rollout.hurt, rollout.ended),
        rollout.advised,
    )
    return Experience(*(torch.from_numpy(column.reshape(advantages.size, -1)) for column in columns))


def _explained_variance(values: np.ndarray, returns: np.ndarray) -> float:
    totals = returns.sum(axis=1, dtype=np.float64)
    return float(1 - np.var(totals - values.sum(axis=2).ravel()) / (totals.var() + 1e-12))
