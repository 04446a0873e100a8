"""Searches, repairs what a hunt breaks, and confirms the winner."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np

from data.errors import InputError
from training.experiments.grid import Watch, train_grid
from training.hunting import Exploit, Hunt
from training.runs.evaluation import Evaluation
from training.runs.folder import Run
from training.runs.identity import fingerprint, run_content
from training.tuning import proposals
from training.tuning.rehearsal import Rehearsal
from training.tuning.space import Amounts, Space
from training.tuning.task import Task, winning_exploits
from training.tuning.trials import Proposal, Result, Trials

CONFIRMING_SEEDS: Final = 2
_FRESH: Final = 1_000_000  # added to the seed, which no trial gets near
_SOLVED: Final = 0.8  # a score with half of the steps, from which only simplifying is left
_SIMPLIFYING_FROM: Final = 0.6  # of the time
_HUNTING_SHARE: Final = 1 / 45  # of the time, for each early hunt; the last ones take twice as long
_LONGEST_HUNT, _LAST_HUNTS, _CONFIRMING = 20, 160, 380  # seconds
_LEAST_HUNT: Final = 150_000  # steps of each of the last hunts, however short the search
_REPAIRS: Final = 4  # hunts in a row
_WORSE_RANKING: Final = 0.1  # of τ, beyond which a sample is not worth a run
_RESAMPLES: Final = 20


class Listener(NamedTuple):
    say: Callable[[str], object]
    trained: Watch
    finished: Callable[[Result], object]


class Tuner:
    """The caller holds a lock on the folder, which keeps the search for a later command to go on with."""

    def __init__(self, task: Task, space: Space, folder: Path, minutes: float, listener: Listener) -> None:
        self._task, self._space, self._folder, self._listener = task, space, folder, listener
        self._budget, self._hunt_seconds = 60 * minutes, min(60 * minutes * _HUNTING_SHARE, _LONGEST_HUNT)
        self.trials = trials = Trials(folder, space, task.seed)
        settings = task.settings(space.scheme, "input", task.steps, task.seed)
        identity = fingerprint(
            [run_content(settings), settings.scenario, task.game.sha1, task.seed, space.ranges]
        ).decode()
        if trials.noted("identity", identity) != identity:
            raise InputError(f"{folder} holds a search with other settings. Choose another --out, or delete it.")
        trials.note("identity", identity)
        self._started = time.monotonic() - trials.noted("seconds", 0.0)
        self._random = np.random.default_rng([task.seed, len(trials.results())])
        self._rehearsal = Rehearsal(task.game, task.scenario, task.guidance, task.engine, task.seed)
        self._openings = proposals.openings(space, self._rehearsal)

    @property
    def seconds(self) -> float:
        """Of search, earlier commands' included."""
        return time.monotonic() - self._started

    @property
    def caps(self) -> Amounts:
        """The amounts that closed exploits."""
        return dict(self.trials.noted("caps", {}))

    @property
    def lead(self) -> Result | None:
        """Its amounts may pass caps that were set later."""
        return proposals.leader(self.trials.results(), self._space)

    def search(self) -> Result:
        """Run trials until the time is spent or nothing is left to gain."""
        task, trials, stopping = self._task, self.trials, threading.Event()
        running: dict[Future[None], tuple[int, Amounts]] = {}
        waiting = trials.interrupted() if self._has_time() else []

        def start_another() -> bool:
            proposal, seed = waiting.pop() if waiting else (None, None)
            taken = [each.amounts for each in trials.results()] + [amounts for _, amounts in running.values()]
            for each in [proposal] if proposal else self._proposals():
                trial, amounts = (None, each.amounts) if each.amounts in taken else trials.ask(each, self.caps)
                if trial and (amounts in taken or (each.reason == "sampled" and self._ranks_worse(amounts))):
                    trials.reject(trial)
                elif trial:
                    seed = task.seed + trial.number if seed is None else seed
                    scheme = self._space.scheme_with(amounts)
                    job = task.job(scheme, "trial", max(task.steps // 2, 1), seed, self._folder / "trials")
                    arguments = trial, job, task.attempt, self._listener.trained, should_stop
                    running[pool.submit(trials.run, *arguments)] = trial.number, amounts
                    return True
            return False

        def should_stop() -> bool:
            return stopping.is_set() or self.seconds >= self._budget

        with ThreadPoolExecutor(task.at_once) as pool:
            try:
                while True:
                    while len(running) < task.at_once and self._has_time() and start_another():
                        pass
                    if not running:
                        break
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        number, _ = running.pop(future)
                        future.result()
                        for result in (each for each in trials.results() if each.number == number):
                            self._listener.finished(result)
                    trials.note("seconds", self.seconds)
            finally:
                stopping.set()
                trials.note("seconds", min(self.seconds, max(self._budget, trials.noted("seconds", 0.0))))
        if not (lead := self.lead):
            raise InputError("No trial finished in that time. Give more --minutes, or fewer --steps and another --out.")
        return lead

    def _has_time(self) -> bool:
        """For a trial to finish."""
        lengths = [each.seconds for each in self.trials.results() if each.score is not None]
        return self.seconds + (np.median(lengths) if lengths else 0) < self._budget

    def _proposals(self) -> Iterator[Proposal]:
        """In order of promise. Those that have been tried are the caller's to pass over."""
        space, openings = self._space, self._openings
        if not self.trials.noted("hunted"):
            in_all = min(self._budget - self.seconds, _REPAIRS * self._hunt_seconds)
            self._repair(openings[0].amounts, self._hunt_seconds, in_all)
            self.trials.note("hunted", True)
        yield Proposal("the input", space.start)
        lead, results = self.lead, self.trials.results()
        openings = [each._replace(amounts=space.capped(each.amounts, self.caps)) for each in openings]
        if not lead or not (evaluation := Run.open(self._folder / "trials" / lead.folder).evaluation()):
            yield from openings
            return
        if (lead.score or 0) >= _SOLVED or self.seconds > _SIMPLIFYING_FROM * self._budget:
            yield from proposals.omissions(results, lead, space, self.caps)
        if (lead.score or 0) >= _SOLVED:
            return
        lead = lead._replace(amounts=space.capped(lead.amounts, self.caps))
        for each in openings[0], *proposals.responses(lead, evaluation, space, self._rehearsal), *openings[1:]:
            yield each._replace(amounts=space.capped(each.amounts, self.caps))
        for _ in range(_RESAMPLES):
            yield proposals.sample(lead, evaluation, space, self._random)

    def _ranks_worse(self, amounts: Amounts) -> bool:
        lead = self.lead
        ours, theirs = (self._space.scheme_with(each) for each in (amounts, lead.amounts if lead else amounts))
        return self._rehearsal.ranking(ours) < self._rehearsal.ranking(theirs) - _WORSE_RANKING

    def last_hunts(self, amounts: Amounts) -> tuple[Amounts, Hunt]:
        """These amounts once repaired, and the hunt of them. It has exploits that beat winning if repair failed."""
        return self._repair(amounts, 2 * self._hunt_seconds, _LAST_HUNTS, _LEAST_HUNT)

    def hunt_input(self) -> Hunt:
        return self._task.hunt(self._space.scheme, 2 * self._hunt_seconds, self._task.seed, _LEAST_HUNT)

    def _repair(self, amounts: Amounts, seconds: float, in_all: float, least_steps: int = 0) -> tuple[Amounts, Hunt]:
        deadline = time.monotonic() + in_all
        while True:
            amounts, caps = self._space.capped(amounts, self.caps), self.caps
            self._listener.say("Hunting for exploits")
            hunts = self.trials.noted("hunts", 0)
            self.trials.note("hunts", hunts + 1)
            found = self._task.hunt(self._space.scheme_with(amounts), seconds, self._task.seed + hunts, least_steps)
            for exploit in winning_exploits(found):
                caps |= self._closing(exploit, amounts)
            if caps == self.caps:
                return amounts, found
            for term in (name for name in caps if caps[name] != self.caps.get(name)):
                self._listener.say(f"An exploit beats winning, so {term} may be {caps[term]:g} at most")
            self.trials.note("caps", caps)
            if time.monotonic() + seconds / 2 > deadline:
                return amounts, found

    def _closing(self, exploit: Exploit, amounts: Amounts) -> Amounts:
        """A smaller amount for the term most to blame, among those that are free to shrink."""
        honest = exploit.honest_return or 0.0
        factor = float(np.clip(honest / exploit.exploit_return / 2, 0.01, 0.5)) if honest > 0 else 0.25
        for term in (name for name in exploit.terms if name in amounts):
            smaller = self._space.ranges[term].nearest(amounts[term] * factor)
            if abs(smaller) < abs(amounts[term]):
                return {term: smaller}
        return {}

    def confirm(self, amounts: Amounts) -> tuple[list[Evaluation], list[Evaluation]]:
        """The input's evaluations and the winner's, on seeds that the search never used."""
        task = self._task
        schemes = {"input": self._space.scheme}
        if self._space.changes(amounts):
            schemes["tuned"] = self._space.scheme_with(amounts)
        if not (steps := self.trials.noted("confirming_steps")):
            trial_seconds = np.median([each.seconds for each in self.trials.results() if each.score is not None])
            rounds = -(-2 * CONFIRMING_SEEDS // task.at_once)
            steps = max(int(task.steps * min(_CONFIRMING / (2 * rounds * trial_seconds), 1)), 1)
            self.trials.note("confirming_steps", steps)
        self._listener.say(f"Confirming on {CONFIRMING_SEEDS} fresh seeds, for {steps:,} steps each")
        seeds = range(task.seed + _FRESH, task.seed + _FRESH + CONFIRMING_SEEDS)
        parent = self._folder / "confirmation"
        jobs = [[task.job(scheme, name, steps, seed, parent) for seed in seeds] for name, scheme in schemes.items()]
        unfinished = [job for pair in zip(*jobs, strict=True) for job in pair if not job.run.finished]
        train_grid(unfinished, task.attempt, task.at_once, self._listener.trained)
        evaluations = [[evaluation for job in each if (evaluation := job.run.evaluation())] for each in jobs]
        return evaluations[0], evaluations[-1]
