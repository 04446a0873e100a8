"""What to try next, which trial leads, and which of its changes mattered."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Final

import numpy as np

from training.runs.evaluation import Evaluation
from training.runs.metrics import TERM
from training.tuning.rehearsal import Rehearsal
from training.tuning.space import Amounts, Space
from training.tuning.trials import Proposal, Result

TIE: Final = 0.05  # of score: one short run cannot tell less
_FUMBLE_SHARES: Final = (0.01, 0.03, 0.003)
_SAMPLED_TERMS: Final = 3


def leader(results: list[Result], space: Space) -> Result | None:
    """Of those that tie with the best, the one with the fewest changes."""
    scores = {each.number: each.score for each in results if each.score is not None}
    least = max(scores.values(), default=0) - TIE
    tied = [each for each in results if scores.get(each.number, -math.inf) >= least]
    return min(tied, key=lambda each: (len(space.changes(each.amounts)), -scores[each.number]), default=None)


def control(term: str, results: list[Result], lead: Result, space: Space) -> tuple[Result, Result] | None:
    """A trial that ties with the leader, and one that differed from it only in lacking this change, and did worse."""
    least = (lead.score or 0) - TIE
    for with_it in (each for each in results if each.score is not None and each.score >= least):
        for without in (each for each in results if each.amounts == space.undo(with_it.amounts, term)):
            if with_it.amounts[term] == lead.amounts[term] and (without.score or 0) < (with_it.score or 0) - TIE:
                return with_it, without
    return None


def openings(space: Space, rehearsal: Rehearsal) -> list[Proposal]:
    """The scheme with signposts, if it lacks them, and with fumbling made cheap, to several degrees."""
    signposts = rehearsal.signposts(space.scheme)
    bases = {"cheaper fumbling": space.start}
    if signposts and signposts.keys() <= space.ranges.keys():
        bases = {"signposts, and cheaper fumbling": space.moved(space.start, signposts), **bases}
        space.together = frozenset(signposts)
    return [
        Proposal(reason, space.moved(base, rehearsal.fumbles(space.scheme_with(base), share)))
        for reason, base in bases.items()
        for share in _FUMBLE_SHARES
    ]


def responses(lead: Result, evaluation: Evaluation, space: Space, rehearsal: Rehearsal) -> Iterator[Proposal]:
    """To how the leader's agent lost, and to what it was paid."""
    amounts, losses = lead.amounts, {cause: sum(places.values()) for cause, places in evaluation.endings.items()}
    losses.pop("win", None)
    if not losses:
        return
    scheme = space.scheme_with(amounts)

    def scaled(terms: Iterable[str], factor: float) -> Amounts:
        return space.moved(amounts, {term: factor * amounts[term] for term in terms if term in amounts})

    if max(losses, key=losses.__getitem__) in ("stuck", "time-limit"):
        steps = evaluation.sums["episode_steps"]
        paid = {term: total / steps for term, total in _paid(evaluation, space).items()}
        spared = rehearsal.fatal_terms(scheme) | rehearsal.undoing(scheme).keys()
        if shunned := rehearsal.shunned(scheme, paid):
            yield Proposal(f"it stalls, and shuns {shunned[0]}", scaled(shunned, 1 / 4))
        yield Proposal("it stalls, so getting on pays more", scaled(rehearsal.earners(scheme), 2))
        for term in sorted((name for name in paid.keys() - spared if paid[name] < 0), key=paid.__getitem__)[:2]:
            yield Proposal(f"it stalls, and pays much {term}", scaled([term], 1 / 4))
    else:
        yield Proposal("it loses episodes", scaled(rehearsal.fatal_terms(scheme), 2))


def sample(lead: Result, evaluation: Evaluation, space: Space, random: np.random.Generator) -> Proposal:
    """Leaves a few terms to Optuna, and more often those that made up much of the leader's pay."""
    paid = _paid(evaluation, space)
    names = [name for name, amount in lead.amounts.items() if amount or name in space.bounded]
    weights = np.sqrt([abs(paid.get(name, 0.0)) for name in names])
    least = weights.max() or 1.0
    weights += [least / 2 if name in space.bounded else least / 1000 for name in names]
    free = random.choice(names, min(_SAMPLED_TERMS, len(names)), replace=False, p=weights / weights.sum())
    return Proposal("sampled", {name: amount for name, amount in lead.amounts.items() if name not in free})


def omissions(results: list[Result], lead: Result, space: Space, needed: Mapping[str, float]) -> Iterator[Proposal]:
    """The leader without each change that has yet to be tested, the smallest first."""
    changes = space.changes(lead.amounts)
    size = {
        name: abs(amount - space.amounts[name]) / (abs(amount) + abs(space.amounts[name]))
        for name, amount in changes.items()
    }
    for term in sorted(changes, key=size.__getitem__):
        if term not in needed and not control(term, results, lead, space):
            yield Proposal(f"without {term}", space.undo(lead.amounts, term))


def _paid(evaluation: Evaluation, space: Space) -> Amounts:
    return {name: evaluation.sums[TERM + name] for name in space.ranges if evaluation.sums.get(TERM + name)}
