"""Plays the current agent on a shard of the environment, and scores what it did."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.rows import Ending, Rows, is_truncated
from replay.env.shard import Actions, Shard
from replay.zelda.ram.state import health
from replay.zelda.tasks.guide import advice
from rewards import Scheme
from training.agent import Agent, Floats
from training.episodes import EpisodeLedger, Finished
from training.ppo.curriculum import Milestone, advances, stage_of
from training.ppo.practice import GRACE_STEPS, STAGE_STEPS

_STRIDE = 2  # steps, after which another thread may take the shard over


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
    hurt: NDArray[np.bool_]
    advised: NDArray[np.bool_]  # by action


class Harvest(NamedTuple):
    rollout: Rollout
    rows: Rows
    milestones: list[Milestone]
    # These two count only episodes from the scenario's own start.
    finished: list[Finished]
    furthest_leg: int


class _Draft:
    """A rollout that is still being played."""

    def __init__(self, agent: Agent, length: int, num_envs: int) -> None:
        self.time = 0
        self.observations = np.empty((length + 1, num_envs, agent.observer.size), np.float32)
        self.values = np.empty((length + 1, num_envs, agent.heads), np.float32)
        self.choices = agent.blank_choices(length, num_envs)
        self.advised = np.zeros_like(self.choices.allowed)
        self.milestones: list[Milestone] = []
        self.cut_off: dict[tuple[int, int], Floats] = {}  # last observations, by time and environment


class Collector:
    """It follows one shard from rollout to rollout. With `saves`, each milestone has its state.

    With `practice`, an episode that goes on from a saved state is cut off after so many stages.
    """

    def __init__(self, shard: Shard, scheme: Scheme, saves: bool, practice: int = 0, advises: bool = False) -> None:
        self._shard, self._saves, self._practice = shard, saves, practice
        self._advises = advises
        self._draft: _Draft | None = None
        self._passed = [0] * shard.size  # stages, in each episode
        self._entered = [(0, 0)] * shard.size  # Link's health as his stage began, and his damage until then
        self._ledger = EpisodeLedger(scheme, len(shard.route.legs))
        self._stages = [0] * shard.size
        self._advances, self._advances_seen = advances(shard), np.zeros(shard.size, np.int16)  # the first is a view
        self._fresh = list(range(shard.size))  # the environments whose episodes are about to begin

    def collect(self, agent: Agent, scheme: Scheme, length: int) -> Harvest:
        """Finish the rollout, which `play` may have begun with other weights."""
        shard, shape = self._shard, (length, self._shard.size)
        list(self.play(agent, length, until=length))
        draft, self._draft = self._draft_for(agent, length), None
        values, last_values = draft.values, np.zeros((*shape, agent.heads), np.float32)
        values[length] = agent.evaluate(agent.observer(shard, draft.observations[length]))[1]
        if cut_off := draft.cut_off:
            last_values[*np.transpose(list(cut_off))] = agent.evaluate(np.concatenate(list(cut_off.values())))[1]

        rows, _, steps = shard.take()
        scores = scheme.score(steps)
        # Every environment steps every time, so the transitions are in (time, environment) order.
        ended = steps.ending.reshape(shape) != Ending.NONE.value
        next_values = np.where(ended[..., None], last_values, values[1:])
        rewards = scores.heads.astype(np.float32).reshape(*shape, -1)
        next_values[..., len(scheme.heads) :] = values[1:, :, len(scheme.heads) :]  # novelty knows no endings
        choosing = draft.observations, *draft.choices
        outcomes = rewards, ended, steps.hurt.reshape(shape), draft.advised
        rollout = Rollout(*choosing, values[:-1], next_values, *outcomes)
        from_start = rows.episode == rows.origin
        counted = set(rows.episode[from_start & (rows.ending != Ending.NONE.value)].tolist())
        finished = [each for each in self._ledger.add(steps, scores) if each.number in counted]
        return Harvest(rollout, rows, draft.milestones, finished, int(rows.leg[from_start].max(initial=0)))

    def play(self, agent: Agent, length: int, until: int) -> Iterator[None]:
        """Play a rollout of this length up to a step, and yield every few."""
        draft, endings = self._draft_for(agent, length), self._shard.endings

        def act(shard: Shard) -> Actions:
            while self._fresh:
                self._enter_stage(self._fresh.pop(), passed=0)
            time = draft.time
            logits, draft.values[time] = agent.evaluate(agent.observer(shard, draft.observations[time]))
            actions = agent.choose(shard, logits, [each[time] for each in draft.choices])
            if self._advises:
                advised = advice(shard.engine.memory, shard.views)[:, None] == agent.actions
                draft.advised[time] = draft.choices.allowed[time] & advised
            return actions

        def after_step(shard: Shard) -> None:
            for env in ((self._advances != self._advances_seen) | endings).nonzero()[0].tolist():
                if endings.item(env) and is_truncated(endings[env]):  # the rest is estimated from the last state
                    draft.cut_off[draft.time, env] = agent.observer.of_one(shard, env)
                if milestone := self._pass_milestone(env, draft.time):
                    draft.milestones.append(milestone)
            for env in shard.status["has_run_out"].nonzero()[0].tolist() if self._practice else ():
                if self._is_practice(env):  # a last swing, or a drop, may yet save it
                    status = shard.status[env]
                    status["last_step"] = min(status["last_step"], status["step"] + GRACE_STEPS)
            draft.time += 1

        for time in range(draft.time, until, _STRIDE):
            self._shard.play(act, min(_STRIDE, until - time), after_step)
            yield

    def _draft_for(self, agent: Agent, length: int) -> _Draft:
        self._draft = self._draft or _Draft(agent, length, self._shard.size)
        return self._draft

    def _enter_stage(self, env: int, passed: int) -> None:
        status = self._shard.status[env]
        self._stages[env], self._advances_seen[env] = stage_of(self._shard, env), self._advances[env]
        self._passed[env] = passed
        if self._practice:
            self._entered[env] = health(self._shard.engine.memory[env]), int(status["damage"])
        if self._is_practice(env):
            status["last_step"] = status["step"] + (STAGE_STEPS if passed < self._practice else 1)

    def _is_practice(self, env: int) -> bool:
        status = self._shard.status[env]
        return bool(self._practice and status["episode"] != status["origin"])

    def _pass_milestone(self, env: int, time: int) -> Milestone | None:
        """The episode has left its stage: for another, or because it is over."""
        status, (had, damage) = self._shard.status[env], self._entered[env]
        harm = min((int(status["damage"]) - damage) / (had + 1), 1)
        left = time, int(status["episode"]), self._stages[env]
        if ending := int(status["ending"]):
            self._fresh.append(env)
            if self._is_practice(env) and self._passed[env] >= self._practice:
                return None
            return Milestone(*left, failed=ending != Ending.WIN, won=ending == Ending.WIN, harm=harm)
        state = self._shard.save(env) if self._saves else None
        self._enter_stage(env, self._passed[env] + 1)
        return Milestone(*left, failed=False, next_stage=self._stages[env], state=state, harm=harm)
