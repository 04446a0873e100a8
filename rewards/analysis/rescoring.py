"""Rescoring: what each scheme pays on some traces, by term and by episode."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import allocating, compiled
from data.reader import BATCH_ROWS, Trace
from data.rows import Ending
from replay.transitions import Transitions, scan
from rewards.analysis.pools import Pool, by_game
from rewards.analysis.probing import facts_read
from rewards.scoring.scheme import Scheme, SharedWork
from rewards.scoring.scores import Reals, Scores

# `trace` indexes `Rescoring.traces`. `leg` is how far along the route the episode ended, and `found` how much Link had
# found where there was no route.
EPISODE: Final = np.dtype(
    [("trace", "i4"), ("episode", "i8"), ("steps", "i4"), ("ending", "u1"), ("leg", "i2"), ("found", "i2")]
)
# The first two leave the potentials out, and the last two hold only those.
RETURN_KINDS: Final = ("plain", "discounted", "shaping", "discounted_shaping")
RETURNS: Final = np.dtype([(name, "f8") for name in RETURN_KINDS])
# `fired` and `raw` are before stripping, and `count` and `sum` after it.
TERM_TOTALS: Final = np.dtype([("fired", "i8"), ("raw", "f8"), ("count", "i8"), ("sum", "f8")])
# How many steps a rule changed, and what it added to their rewards.
RULE_TOTALS: Final = np.dtype([("steps", "i8"), ("change", "f8")])
RULES: Final = ("stripping", "clamp_above", "clamp_below")

Records = NDArray[Any]
Watcher = Callable[[Trace, Transitions, Scores], None]


@dataclass(frozen=True, eq=False)
class SchemeTotals:
    scheme: Scheme
    terms: Records  # TERM_TOTALS for each of `scheme.paid`
    rules: Records  # RULE_TOTALS for each of RULES
    returns: Records  # RETURNS for each episode

    @property
    def total(self) -> float:
        """The sum of every step's reward."""
        return float(self.returns["plain"].sum() + self.returns["shaping"].sum())


@dataclass(frozen=True, eq=False)
class Rescoring:
    """The results for one game."""

    game: str
    traces: list[Trace]
    episodes: Records  # EPISODE for each that has a step, in the order read
    schemes: list[SchemeTotals]
    scenario_of: dict[Trace, str]  # as `Pool` labels them

    @property
    def steps(self) -> int:
        return int(self.episodes["steps"].sum())

    @property
    def won(self) -> NDArray[np.bool_]:
        return self.episodes["ending"] == Ending.WIN.value

    @property
    def finished(self) -> NDArray[np.bool_]:
        """The others were cut off by the recorder, and are neither wins nor losses."""
        return self.episodes["ending"] != Ending.STOPPED.value

    @property
    def lost(self) -> NDArray[np.bool_]:
        return self.finished & ~self.won

    @property
    def scenarios(self) -> dict[str, NDArray[np.bool_]]:
        """Which episodes are of each scenario."""
        names, of_trace = np.unique([self.scenario_of[trace] for trace in self.traces], return_inverse=True)
        of_episode = of_trace[self.episodes["trace"]]
        return {str(names[index]): of_episode == index for index in np.unique(of_episode)}


def rescore(
    traces: Iterable[Trace],
    schemes: Sequence[Scheme],
    *,
    workers: int | None = None,
    batch_rows: int = BATCH_ROWS,
    watcher: Watcher | None = None,
) -> list[Rescoring]:
    """Score the traces under every scheme in one pass. There is a result for each game.

    `watcher` sees each batch under each scheme, in order if there is one worker.
    """
    results, with_frames = [], _may_read_frames(schemes)
    for pool in by_game(traces):
        whole = Totals(schemes, pool.traces[0])
        spans = scan(
            pool.traces,
            lambda each: Totals(schemes, each, watcher),
            workers=workers,
            batch_rows=batch_rows,
            with_frames=with_frames,
        )
        for span in spans:
            whole.merge(span)
        results.append(whole.finish(pool))
    return results


def _may_read_frames(schemes: Sequence[Scheme]) -> bool:
    """A user's term, or one that calls `seen`, may read more than probing shows."""
    terms = {(each.term, repr(each.parameters)): each for scheme in schemes for each in scheme.paid}.values()
    return any(each.term.source_hash or each.bound.remembers or "frames" in facts_read(each) for each in terms)


class Totals:
    """A tally for `scan`. It adds step by step, so that no sum depends on where the batches were cut."""

    def __init__(self, schemes: Sequence[Scheme], trace: Trace, watcher: Watcher | None = None) -> None:
        self.schemes, self.trace, self.watcher = schemes, trace, watcher
        self.traces = [trace]
        self.terms = [np.zeros(len(scheme.paid), TERM_TOTALS) for scheme in schemes]
        self.rules = np.zeros((len(schemes), len(RULES)), RULE_TOTALS)
        self.episodes = [np.zeros(0, EPISODE)]
        self.returns = [np.zeros((len(schemes), 0), RETURNS)]
        # For each scheme, the episode under way: its returns so far, and the weight of its next step.
        self.running = np.zeros((len(schemes), len(RETURN_KINDS) + 1))

    def add(self, steps: Transitions) -> None:
        for scores in self.scored(steps):
            if self.watcher:
                self.watcher(self.trace, steps, scores)

    def scored(self, steps: Transitions) -> Iterator[Scores]:
        """Add the steps, and give their scores a scheme at a time, so that memory does not grow with the schemes."""
        ends = steps.ending != 0
        last = steps.take(ends.nonzero()[0])
        episodes = np.zeros(len(last), EPISODE)
        episodes["episode"], episodes["steps"], episodes["ending"] = last.episode, last.step, last.ending
        episodes["leg"], episodes["found"] = last.leg, last.found
        returns = np.zeros((len(self.schemes), len(last), len(RETURN_KINDS)))
        starts = steps.step == 1
        shared: SharedWork = {}
        for index, scheme in enumerate(self.schemes):
            scores = scheme.score(steps, shared)
            _add_totals(*scores.payments, scores.unclamped, scores.clamped, self.terms[index], self.rules[index])
            gamma = scheme.gamma
            _add_returns(scores.clamped, scores.shaping, starts, ends, gamma, self.running[index], returns[index])
            yield scores
        self.episodes.append(episodes)
        self.returns.append(returns.view(RETURNS)[:, :, 0])

    def merge(self, span: Totals) -> None:
        """Take in the next span."""
        if span.trace is not self.traces[-1]:
            self.traces.append(span.trace)
        for ours, theirs in zip([*self.terms, self.rules], [*span.terms, span.rules], strict=True):
            for name in ours.dtype.names or ():
                ours[name] += theirs[name]
        self.episodes.append(np.concatenate(span.episodes))
        self.episodes[-1]["trace"] = len(self.traces) - 1
        self.returns.append(np.concatenate(span.returns, axis=1))

    def finish(self, pool: Pool) -> Rescoring:
        totals = zip(self.schemes, self.terms, self.rules, np.concatenate(self.returns, axis=1), strict=True)
        episodes = np.concatenate(self.episodes)
        return Rescoring(pool.game, self.traces, episodes, [SchemeTotals(*each) for each in totals], pool.scenario_of)


@allocating
def _add_totals(
    rows: NDArray[np.intp],
    term: NDArray[np.intp],
    raw: Reals,
    value: Reals,
    unclamped: Reals,
    clamped: Reals,
    terms: Records,
    rules: Records,
) -> None:
    stripped = np.zeros(len(clamped))
    for entry in range(len(rows)):
        totals = terms[term[entry]]
        totals["fired"] += 1
        totals["raw"] += raw[entry]
        totals["count"] += value[entry] != 0
        totals["sum"] += value[entry]
        stripped[rows[entry]] += value[entry] - raw[entry]
    for row in range(len(clamped)):
        change = clamped[row] - unclamped[row]
        for rule, amount in enumerate((stripped[row], min(change, 0.0), max(change, 0.0))):
            if abs(amount) > 1e-12:  # 0.75 + 0.05 + 0.2 may pass 1 by a rounding
                rules[rule]["steps"] += 1
                rules[rule]["change"] += amount


@compiled
def discounted_further(weight: float, gamma: float) -> float:
    return weight * gamma if weight > 1e-200 else 0.0  # subnormal numbers are slow


@compiled
def _add_returns(
    rewards: Reals,
    shaping: Reals,
    starts: NDArray[np.bool_],
    ends: NDArray[np.bool_],
    gamma: float,
    running: Reals,
    finished: Reals,
) -> None:
    plain, discounted, shaped, discounted_shaped, weight = running
    done = 0
    for row in range(len(rewards)):
        if starts[row]:
            plain, discounted, shaped, discounted_shaped, weight = 0.0, 0.0, 0.0, 0.0, 1.0
        plain += rewards[row]
        discounted += weight * rewards[row]
        shaped += shaping[row]
        discounted_shaped += weight * shaping[row]
        weight = discounted_further(weight, gamma)
        if ends[row]:
            for column, value in enumerate((plain, discounted, shaped, discounted_shaped)):
                finished[done, column] = value
            done += 1
    for column, value in enumerate((plain, discounted, shaped, discounted_shaped, weight)):
        running[column] = value
