"""The training loop: collect a rollout, estimate its advantages, update, and now and then save."""

import math
import time
from collections.abc import Generator
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain

import numpy as np
import torch

from data.errors import InputError, machine_faults_explained
from replay.cores import share_out
from replay.env.shard import Players, trace_info
from training.policy import Policy
from training.ppo.advantages import ReturnNormaliser, estimate_advantages
from training.ppo.checkpoints import Checkpoint, TensorBoardLog, load_checkpoint, save_checkpoint
from training.ppo.curriculum import Curriculum
from training.ppo.episodes import EpisodeLedger
from training.ppo.learner import Learner, Minibatch, Spread, choose_device, worker_threads
from training.ppo.rollout import Rollout, Shard
from training.ppo.samples import Sampler
from training.runs.folder import CHECKPOINT, TRACES
from training.runs.job import Job
from training.runs.metrics import Metrics, MetricsLog

CHECKPOINT_SECONDS = 5.0
CHECKPOINT_SHARE = 0.002  # of the run so far, if that is longer: a checkpoint holds every update's metrics
TRAINING_SEEDS = 1_000_000_000  # added to a run's seed, so that `record` with a small one plays unseen episodes
MASKED_LOGIT = np.float32(-1e9)
TICKS_PER_SECOND = 16  # so that times are exact in single precision


def train(job: Job) -> Generator[Metrics, None, None]:
    """Train a run from its last checkpoint to its end, and yield all its metrics after each update.

    However it stops, closing included, the last whole update is saved.
    """
    with machine_faults_explained(), job.run.claimed(), ExitStack() as consoles, worker_threads(job.workers) as spread:
        trainer = _Trainer(job, spread, consoles)
        try:
            while trainer.done < 1:
                trainer.update()
                if trainer.save_is_due:
                    trainer.save()
                if trainer.done < 1:
                    yield trainer.checkpoint.metrics
            trainer.sampler.save()
        except FloatingPointError as error:
            raise InputError(
                f"Training stopped: {error}. The last good checkpoint is kept in {job.run.folder}."
                " Try smaller rewards, normalise=true or a lower learning_rate."
            ) from None
        finally:
            for shard in trainer.shards:
                shard.stop()
            trainer.save()
        yield trainer.checkpoint.metrics


class _Trainer:
    def __init__(self, job: Job, spread: Spread, consoles: ExitStack) -> None:
        self.run, self.settings, self.spread = job.run, job.run.settings, spread
        self.scheme, scenario = job.load()
        ppo, seed = self.settings.ppo, self.settings.seed
        self.learner = Learner(ppo, len(self.scheme.heads), seed, choose_device(job.device))
        self.normaliser = ReturnNormaliser(ppo.num_envs, self.scheme.gamma)
        self.checkpoint = Checkpoint(self.learner.state(), self.normaliser.moments.copy(), 0, self.run.metrics())
        if (self.run.folder / CHECKPOINT).exists():
            self.checkpoint = load_checkpoint(self.run, like=self.checkpoint)
            self.learner.restore(self.checkpoint.learner)
            self.normaliser.moments[:] = self.checkpoint.return_moments
        self.log = MetricsLog(self.checkpoint.metrics)
        self.curriculum = Curriculum(ppo.curriculum, seed)
        self.ledger = EpisodeLedger(ppo.num_envs, self.scheme.categories)
        self.tensorboard = TensorBoardLog(self.run, self.checkpoint.updates)
        info = trace_info(job.game, scenario, self.settings.scheme_name, TRAINING_SEEDS + seed)
        self.sampler = Sampler(self.run.folder / TRACES, info, self.done)

        self.shards = []
        first = self.checkpoint.next_episode
        for episodes in share_out(range(first, first + ppo.num_envs), job.workers):
            players = consoles.enter_context(closing(Players(job.game, scenario, job.engine, len(episodes), info.seed)))
            self.shards.append(Shard(players, self.scheme, self.curriculum, episodes, ppo.num_envs))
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
        steps = int(before.metrics["steps"].max(initial=0))
        collect = partial(Shard.collect, policy=Policy(before.weights), length=self.settings.ppo.rollout)
        rollouts, rows, begun, milestones = zip(*self.spread(collect, self.shards), strict=True)
        rollout = Rollout(*(np.concatenate(parts, axis=1) for parts in zip(*rollouts, strict=True)))
        self.curriculum.learn(chain(*milestones))
        self.sampler.watch(rows, sorted(chain(*begun)), steps, done)

        batch = self._batch(rollout)
        random = np.random.default_rng([self.settings.seed, before.updates, 1])
        row = {
            **self.learner.update(batch, done, random, self.spread),
            **self.ledger.add(rollout.figures, rollout.ended, rollout.from_start),
            "explained_variance": _explained_variance(rollout.values, batch.returns.numpy()),
            "reward_divisor": self.normaliser.deviation,
            "furthest_leg": rollout.legs[rollout.from_start].max(initial=0),
            "steps": steps + rollout.actions.size,
            "seconds": math.ceil((time.monotonic() - self.started_at) * TICKS_PER_SECOND) / TICKS_PER_SECOND,
        }
        metrics = self.log.append(row)
        next_episode = max(int(each.episode.max()) for each in rows) + 1
        self.checkpoint = Checkpoint(self.learner.state(), self.normaliser.moments.copy(), next_episode, metrics)

    def save(self) -> None:
        if self.checkpoint.updates:
            save_checkpoint(self.run, self.checkpoint)
            self.tensorboard.catch_up(self.checkpoint.metrics)
        self.saved_at = time.monotonic()

    def _batch(self, rollout: Rollout) -> Minibatch:
        rewards = self.normaliser(rollout.rewards, rollout.ended) if self.scheme.normalise else rollout.rewards
        by_head = estimate_advantages(
            rewards, rollout.values, rollout.next_values, rollout.ended, self.scheme.gamma, self.settings.ppo.gae_lambda
        )
        advantages = by_head.sum(axis=2)
        columns = (
            rollout.observations,
            MASKED_LOGIT * ~rollout.allowed,
            rollout.actions.astype(np.int64),
            rollout.log_probabilities,
            (advantages - advantages.mean()) / np.float32(advantages.std(dtype=np.float64) + 1e-8),
            by_head + rollout.values,
        )
        return Minibatch(*(torch.from_numpy(column.reshape(advantages.size, -1)) for column in columns))


def _explained_variance(values: np.ndarray, returns: np.ndarray) -> float:
    totals = returns.sum(axis=1, dtype=np.float64)
    return float(1 - np.var(totals - values.sum(axis=2).ravel()) / (totals.var() + 1e-12))
