"""One episode, scored under each scheme, and the steps in it that are worth a look."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from data.errors import InputError, nearest
from data.format import ENDING_NAMES
from data.reader import Trace
from replay.transitions import Tracker, Transitions, read_transitions
from replay.transitions.scene import objective_name
from replay.zelda.actions import action_name
from replay.zelda.ram.state import ITEMS, place, place_name
from rewards import Scheme, Scores
from rewards.scoring.receipts import Receipt, Receipts
from rewards.scoring.scores import Indices

EVENTS = ("damage", "pickup", "room", "disagreement")
_NO_RECEIPT = Receipt(0.0, {}, {}, 0.0)


def only_trace(traces: Sequence[Trace]) -> Trace:
    """The trace that an episode's number refers to."""
    if len(traces) > 1:
        names = ", ".join(trace.name for trace in traces[:3])
        raise InputError(f"There are {len(traces)} traces, each with its own episodes. Name one, such as {names}.")
    if not traces[0].row_count:
        raise InputError(f"{traces[0].name} holds no episode. Name another trace.")
    return traces[0]


def first_episode_with(what: str, trace: Trace, schemes: Sequence[Scheme]) -> int | None:
    """`what` is as for `ScoredEpisode.find`."""
    for steps in read_transitions(trace):
        if len(rows := _matches(what, steps, [scheme.score(steps) for scheme in schemes])):
            return int(steps.episode[rows.min()])
    return None


def first_episode_reaching(step: int, trace: Trace) -> int:
    """Or the longest, if none does."""
    numbers, bounds = trace.episodes
    return int(numbers[np.minimum(np.diff(bounds) - 1, min(step, trace.row_count)).argmax()])


def _matches(what: str, steps: Transitions, scored: Sequence[Scores]) -> Indices:
    if what == "disagreement":
        if len(scored) < 2:
            raise InputError("It takes two schemes to disagree. Give --scheme twice.")
        gaps = np.ptp([scores.total for scores in scored], axis=0).round(9)
        return np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
    if what in EVENTS:
        pickup = (steps.change > 0).any(axis=1) | (steps.healing > 0)
        return np.flatnonzero({"damage": steps.hurt, "pickup": pickup, "room": ~steps.same_room}[what])
    terms = {name for scores in scored for name in (*scores.scheme.catalogue, *scores.scheme.term_names)}
    if what not in terms:
        raise InputError(f"{what!r} is neither a term nor {', '.join(EVENTS)}. {nearest(what, [*EVENTS, *terms])}")
    found = np.zeros(len(steps), np.bool_)
    for scores in scored:
        if what in (names := scores.scheme.term_names):
            found[scores.payments.row[scores.payments.term == names.index(what)]] = True
    return np.flatnonzero(found)


class ScoredEpisode:
    """Step 0 is the starting state, which pays nothing."""

    def __init__(self, trace: Trace, number: int, schemes: Sequence[Scheme]) -> None:
        self.trace, self.number, self.schemes = trace, number, schemes
        self.rows = trace.episode(number)
        self.steps = Tracker().advance(self.rows)
        self.last_step = len(self.steps)
        self.receipts = [Receipts(scheme.score(self.steps)) for scheme in schemes]
        self._returns = [np.append(0, each.scores.total.cumsum()) for each in self.receipts]

    def check_step(self, step: int) -> int:
        if not 0 <= step <= self.last_step:
            raise InputError(f"Episode {self.number} has no step {step}. Its steps run from 0 to {self.last_step}.")
        return step

    def find(self, what: str) -> list[int]:
        """The steps with an event, or on which a term fired, in order. Disagreements come widest first."""
        return (_matches(what, self.steps, [each.scores for each in self.receipts]) + 1).tolist()

    def facts(self, step: int) -> dict[str, Any]:
        """All that is said of a step but its map, as plain data."""
        rows, distance = self.rows, int(self.rows.distance[step])
        schemes = {
            scheme.name: {**(each[step - 1] if step else _NO_RECEIPT)._asdict(), "return": float(returns[step])}
            for scheme, each, returns in zip(self.schemes, self.receipts, self._returns, strict=True)
        }
        return {
            "step": step,
            "action": action_name(int(rows.action[step])),
            "frames": int(rows.buttons.offsets[step + 1] - rows.buttons.offsets[step]),
            "place": place_name(int(self.steps.place[step - 1] if step else place(rows.ram[0].copy()))),
            "objective": objective_name(rows.objective[step]),
            "distance": distance if distance >= 0 else None,
            "events": self._events(step - 1) if step else [],
            "ending": ENDING_NAMES[rows.ending[step]],
            "schemes": schemes,
        }

    def _events(self, row: int) -> list[str]:
        step = self.steps.records[row]
        amounts = {
            "damage": step["damage"],
            "healing": step["healing"],
            "hits": step["hits"].sum(),
            "kills": step["kills"].sum(),
        }
        events = [f"{name} {amount:.2g}" for name, amount in amounts.items() if amount]
        events += [f"{item} {change:+}" for item, change in zip(ITEMS, step["change"].tolist(), strict=True) if change]
        flags = {"room change": step["place"] != step["place_before"], "blocked": step["blocked"]}
        return events + [name for name, happened in flags.items() if happened]
