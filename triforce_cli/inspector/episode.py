"""One episode, scored under each scheme, and the steps in it that are worth a look."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from data.errors import InputError, nearest
from data.format import ENDING_NAMES
from data.reader import Trace
from replay.scene import action_name, objective_name, place_name
from replay.transitions import Tracker
from replay.zelda.state import ITEMS, place
from rewards import Scheme
from rewards.receipts import Receipt, Receipts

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
        steps = self.steps
        if what == "disagreement":
            if len(self.schemes) < 2:
                raise InputError("It takes two schemes to disagree. Give --scheme twice.")
            gaps = np.ptp([each.scores.total for each in self.receipts], axis=0).round(9)
            return (np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)] + 1).tolist()
        if what in EVENTS:
            pickup = (steps.change > 0).any(axis=1) | (steps.healing > 0)
            found = {"damage": steps.hurt, "pickup": pickup, "room": ~steps.same_room}[what]
        elif what in (terms := self.schemes[0].catalogue.keys() | {t for s in self.schemes for t in s.term_names}):
            found = np.zeros(len(steps), np.bool_)
            for scores in (each.scores for each in self.receipts if what in each.scores.scheme.term_names):
                found[scores.payments.row[scores.payments.term == scores.scheme.term_names.index(what)]] = True
        else:
            raise InputError(f"{what!r} is neither a term nor {', '.join(EVENTS)}. {nearest(what, [*EVENTS, *terms])}")
        return (np.flatnonzero(found) + 1).tolist()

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
