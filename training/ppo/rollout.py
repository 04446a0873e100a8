"""Plays the current policy on a shard of the consoles, and scores what it did."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.rows import Ending, Rows, is_truncated
from replay.env.shard import Players
from replay.transitions import Tracker
from replay.zelda.actions import ACTION_COUNT
from rewards import Scheme
from training.observation import OBSERVATION_SIZE, observe
from training.policy import Floats, Policy, sample
from training.ppo.curriculum import Curriculum, Milestone
from training.ppo.episodes import step_figures


class Rollout(NamedTuple):
    """Arrays that start (time, console)."""

    observations: Floats
    allowed: NDArray[np.bool_]
    actions: NDArray[np.int8]
    log_probabilities: Floats
    values: Floats  # by head, as are the next two
    next_values: Floats
    rewards: Floats
    ended: NDArray[np.bool_]
    from_start: NDArray[np.bool_]  # the episode began at the scenario's start, not at a snapshot
    episodes: NDArray[np.int64]
    legs: NDArray[np.int32]
    figures: NDArray[np.float64]  # by metric: what the step adds to its episode's sums


class Harvest(NamedTuple):
    rollout: Rollout
    rows: Rows
    begun: list[int]  # the episodes in these rows that left from the scenario's own start
    milestones: list[Milestone]


class Shard:
    """Console c plays episodes `first_episodes[c]` onwards, `stride` apart, so sharding changes no result."""

    def __init__(
        self, players: Players, scheme: Scheme, curriculum: Curriculum, first_episodes: range, stride: int
    ) -> None:
        self._players, self._scheme, self._curriculum, self._stride = players, scheme, curriculum, stride
        self._tracker = Tracker(players.size)
        self._from_start = np.ones(players.size, np.bool_)
        self._legs = np.zeros(players.size, np.int16)
        self._begun: list[int] = []
        self._stopped = False
        for console, episode in enumerate(first_episodes):
            self._begin(console, episode)

    def stop(self) -> None:
        """Abandon the rollout that another thread is collecting."""
        self._stopped = True

    def collect(self, policy: Policy, length: int) -> Harvest:
        players, status = self._players, self._players.status
        shape = (length, players.size)
        observations = np.empty((length + 1, players.size, OBSERVATION_SIZE), np.float32)
        allowed = np.empty((*shape, ACTION_COUNT), np.bool_)
        actions, log_probabilities = np.empty(shape, np.int8), np.empty(shape, np.float32)
        values = np.empty((length + 1, players.size, len(self._scheme.heads)), np.float32)
        last_values = np.zeros_like(values[1:])
        from_start = np.empty(shape, np.bool_)
        milestones: list[Milestone] = []
        legs, endings = status["leg"], status["ending"]

        observe(players, observations[0])
        for time in range(length):
            if self._stopped:
                raise InterruptedError
            logits, values[time] = policy.evaluate(observations[time])
            allowed[time], from_start[time] = players.allowed, self._from_start
            actions[time], log_probabilities[time] = sample(logits, players.allowed, players.luck())
            players.step(actions[time])
            if (truncated := is_truncated(endings)).any():  # the rest is estimated from the last state
                observe(players, observations[time + 1])
                last_values[time, truncated] = policy.evaluate(observations[time + 1, truncated])[1]
            for console in np.flatnonzero((legs != self._legs) | endings).tolist():
                milestones.append(self._pass_milestone(console, time))
            observe(players, observations[time + 1])
        values[length] = policy.evaluate(observations[length])[1]

        rows, consoles = players.take_rows()
        transitions = self._tracker.advance(rows, consoles)
        scores = self._scheme.score(transitions)
        # Every console steps every time, so the transitions are in (time, console) order.
        ended = transitions.ending.reshape(shape) != Ending.NONE.value
        rollout = Rollout(
            observations=observations[:-1],
            allowed=allowed,
            actions=actions,
            log_probabilities=log_probabilities,
            values=values[:-1],
            next_values=np.where(ended[..., None], last_values, values[1:]),
            rewards=scores.heads.astype(np.float32).reshape(*shape, -1),
            ended=ended,
            from_start=from_start,
            episodes=transitions.episode.reshape(shape),
            legs=transitions.leg.reshape(shape),
            figures=step_figures(transitions, scores, len(players.scenario.route)).reshape(*shape, -1),
        )
        begun, self._begun = self._begun, []
        return Harvest(rollout, rows, begun, milestones)

    def _pass_milestone(self, console: int, time: int) -> Milestone:
        """The console has left its leg: for the next one, or because the episode is over."""
        status = self._players.status[console]
        episode, ending, old_leg, leg = (
            int(status["episode"]),
            status["ending"],
            int(self._legs[console]),
            int(status["leg"]),
        )
        if ending:
            self._begin(console, episode + self._stride)
            return Milestone(time, episode, old_leg, failed=bool(ending != Ending.WIN.value))
        self._legs[console] = leg
        snapshot = self._players.snapshot(console) if self._curriculum.share else None
        return Milestone(time, episode, old_leg, failed=False, next_leg=leg, snapshot=snapshot)

    def _begin(self, console: int, episode: int) -> None:
        snapshot = self._curriculum.start_of(episode)
        self._players.begin(console, episode, snapshot)
        self._from_start[console] = snapshot is None
        if snapshot is None:
            self._begun.append(episode)
        self._legs[console] = self._players.status["leg"][console]
