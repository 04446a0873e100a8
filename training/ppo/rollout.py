"""Plays the current agent on a shard of the environment, and scores what it did."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.rows import Ending, Rows, is_truncated
from replay.env.shard import Actions, Shard
from rewards import Scheme
from training.agent import Agent, Floats, sample
from training.episodes import EpisodeLedger, Finished
from training.ppo.curriculum import Milestone, advances, stage_of


class Rollout(NamedTuple):
    """Arrays that start (time, environment)."""

    observations: Floats  # with the one after the last step
    action_masks: NDArray[np.bool_]
    choices: NDArray[np.int8]  # among the agent's actions
    log_probabilities: Floats
    values: Floats  # by head, as is the next
    next_values: Floats
    rewards: Floats  # by head of the scheme
    ended: NDArray[np.bool_]


class Harvest(NamedTuple):
    rollout: Rollout
    rows: Rows
    milestones: list[Milestone]
    # These two count only episodes from the scenario's own start.
    finished: list[Finished]
    furthest_leg: int


class Collector:
    """It follows one shard from rollout to rollout. With `saves`, each milestone has its state."""

    def __init__(self, shard: Shard, scheme: Scheme, saves: bool) -> None:
        self._shard, self._saves = shard, saves
        self._ledger = EpisodeLedger(scheme, len(shard.route.legs))
        self._stages, self._advances = [0] * shard.size, np.zeros(shard.size, np.int16)
        self._fresh = list(range(shard.size))  # the environments whose episodes are about to begin

    def collect(self, agent: Agent, scheme: Scheme, length: int) -> Harvest:
        shard, shape, heads = self._shard, (length, self._shard.size), agent.heads
        observations = np.empty((length + 1, shard.size, agent.observer.size), np.float32)
        masks = np.empty((*shape, len(agent.actions)), np.bool_)
        choices, log_probabilities = np.empty(shape, np.int8), np.empty(shape, np.float32)
        values, last_values = (
            np.empty((length + 1, shard.size, heads), np.float32),
            np.zeros((*shape, heads), np.float32),
        )
        milestones: list[Milestone] = []
        endings, advanced, time = shard.status["ending"], advances(shard), 0

        def act(shard: Shard) -> Actions:
            while self._fresh:
                self._enter_stage(self._fresh.pop())
            logits, values[time] = agent.evaluate(agent.observer(shard, observations[time]))
            masks[time] = agent.mask(shard)
            choices[time], log_probabilities[time] = sample(logits, masks[time], shard.luck())
            return agent.actions[choices[time]]

        def after_step(shard: Shard) -> None:
            nonlocal time
            if (truncated := is_truncated(endings)).any():  # the rest is estimated from the last state
                last_values[time, truncated] = agent.evaluate(agent.observer(shard)[truncated])[1]
            for env in ((advanced != self._advances) | endings).nonzero()[0].tolist():
                milestones.append(self._pass_milestone(env, time))
            time += 1

        shard.play(act, length, after_step)
        values[length] = agent.evaluate(agent.observer(shard, observations[length]))[1]

        rows, _, steps = shard.take()
        scores = scheme.score(steps)
        # Every environment steps every time, so the transitions are in (time, environment) order.
        ended = steps.ending.reshape(shape) != Ending.NONE.value
        next_values = np.where(ended[..., None], last_values, values[1:])
        rewards = scores.heads.astype(np.float32).reshape(*shape, -1)
        next_values[..., len(scheme.heads) :] = values[1:, :, len(scheme.heads) :]  # novelty knows no endings
        rollout = Rollout(observations, masks, choices, log_probabilities, values[:-1], next_values, rewards, ended)
        from_start = rows.episode == rows.origin
        counted = set(rows.episode[from_start & (rows.ending != Ending.NONE.value)].tolist())
        finished = [each for each in self._ledger.add(steps, scores) if each.number in counted]
        return Harvest(rollout, rows, milestones, finished, int(rows.leg[from_start].max(initial=0)))

    def _enter_stage(self, env: int) -> None:
        self._stages[env], self._advances[env] = stage_of(self._shard, env), advances(self._shard)[env]

    def _pass_milestone(self, env: int, time: int) -> Milestone:
        """The episode has left its stage: for another, or because it is over."""
        status, stage = self._shard.status[env], self._stages[env]
        episode = int(status["episode"])
        if status["ending"]:
            self._fresh.append(env)
            won = bool(status["ending"] == Ending.WIN.value)
            return Milestone(time, episode, stage, failed=not won, won=won)
        self._enter_stage(env)
        state = self._shard.save(env) if self._saves else None
        return Milestone(time, episode, stage, failed=False, next_stage=self._stages[env], state=state)
