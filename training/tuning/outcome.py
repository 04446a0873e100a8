"""What a finished search can say of its winner."""

from collections.abc import Callable
from statistics import fmean
from typing import Literal, NamedTuple

from training.hunting import Hunt
from training.runs.evaluation import Evaluation
from training.tuning.proposals import TIE, control
from training.tuning.space import Amounts, Space
from training.tuning.task import winning_exploits
from training.tuning.trials import Result, score_of

_CLEAR_GAP = 0.2  # of score: two seeds of one scheme often differ by less


class Change(NamedTuple):
    term: str
    before: float
    after: float
    why: Literal["exploit", "bound", "mattered", "unclear", "untested"]
    scores: tuple[float, float] | None = None  # of a trial with it, and of one that differed in it alone
    together: tuple[str, ...] = ()  # the other changes that the second trial lacked, where they go as one


class Outcome(NamedTuple):
    changes: list[Change]
    trials: int
    hunt: Hunt  # of the winner
    before: list[Evaluation]  # one for each fresh seed
    after: list[Evaluation]
    measure: str  # of progress
    verdict: Literal["better", "unclear", "worse", "unchanged"]


def judge(
    space: Space,
    results: list[Result],
    lead: Result,
    amounts: Amounts,
    caps: Amounts,
    hunt: Hunt,
    before: list[Evaluation],
    after: list[Evaluation],
    measure: str,
    hunt_input: Callable[[], Hunt],
) -> Outcome:
    changes = []
    for term, amount in space.changes(amounts).items():
        change = Change(term, space.amounts[term], amount, "untested")
        if abs(change.before) > abs(caps.get(term, change.before)):
            change = change._replace(why="exploit")
        elif space.start[term] != change.before:
            change = change._replace(why="bound")
        elif (pair := control(term, results, lead, space)) and (scores := _scores_at_equal_steps(*pair)):
            is_clear = scores[0] - scores[1] > _CLEAR_GAP
            others = tuple(sorted(space.together - {term})) if term in space.together else ()
            change = change._replace(why="mattered" if is_clear else "unclear", scores=scores, together=others)
        changes.append(change)
    old, new = ([score_of(each, measure) for each in evaluations] for evaluations in (before, after))
    outcome = Outcome(changes, len(results), hunt, before, after, measure, "unclear" if changes else "unchanged")
    if fmean(new) <= fmean(old) + TIE and all(each.why not in ("exploit", "bound") for each in changes):
        of_input = hunt_input() if changes else hunt  # a change may have closed an exploit by chance
        if not winning_exploits(of_input):
            return outcome._replace(changes=[], hunt=of_input, after=before, verdict="unchanged")
    if min(new) > max(old) + TIE:
        return outcome._replace(verdict="better")
    return outcome._replace(verdict="worse") if max(new) < min(old) and fmean(new) < fmean(old) - TIE else outcome


def _scores_at_equal_steps(finished: Result, other: Result) -> tuple[float, float] | None:
    """Where the other was pruned, those of the last rung at which both had ended enough episodes for a score."""
    if other.score is not None:
        return finished.score or 0.0, other.score
    ours, theirs = dict(finished.rungs), dict(other.rungs)
    rung = max(ours.keys() & theirs.keys(), default=None)
    return None if rung is None else (ours[rung], theirs[rung])
