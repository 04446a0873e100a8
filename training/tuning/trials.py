"""Short training runs as Optuna's trials: sampled, pruned and stored by it, and judged by wins and progress."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, NamedTuple

import optuna
from optuna.distributions import FloatDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, Trial, TrialState

from training.experiments.grid import Attempt, Watch, see_through
from training.runs.evaluation import Evaluation
from training.runs.job import Job, Standing
from training.tuning.space import Amounts, Range, Space

RUNGS: Final = 6  # at which a trial may be pruned
_PRUNED_BELOW: Final = 75  # a trial goes on while it is among this share, in percent, of those that finished

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Proposal(NamedTuple):
    reason: str
    amounts: Amounts  # Optuna samples any that are left out


class Result(NamedTuple):
    number: int
    reason: str
    amounts: Amounts
    score: float | None  # None if it was pruned
    folder: Path  # within the search's
    seconds: float
    rungs: tuple[tuple[int, float], ...] = ()  # each that it reached, with its score in training there


def score_of(evaluation: Evaluation, measure_of_progress: str) -> float:
    return _score(evaluation.rate("wins"), evaluation.rate(measure_of_progress), measure_of_progress)


def _score(wins: float | None, progress: float | None, measure: str) -> float:
    """From 0 to 1: the mean of wins and progress. Finds have no end, so ten count as half."""
    progress = progress or 0.0
    return ((wins or 0.0) + (progress / (progress + 10) if measure == "found" else progress)) / 2


class Trials:
    """Threads may share it."""

    def __init__(self, folder: Path, space: Space, seed: int) -> None:
        self._space = space
        self._study = optuna.create_study(
            storage=JournalStorage(JournalFileBackend(str(folder / "study.log"), _Unlocked())),
            sampler=optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=2),
            pruner=optuna.pruners.PercentilePruner(_PRUNED_BELOW, n_startup_trials=2, n_warmup_steps=2),
            study_name="tuning",
            direction="maximize",
            load_if_exists=True,
        )

    def noted(self, key: str, otherwise: Any = None) -> Any:
        """What the search stored about itself."""
        return self._study.user_attrs.get(key, otherwise)

    def note(self, key: str, value: Any) -> None:
        self._study.set_user_attr(key, value)

    def results(self) -> list[Result]:
        return [_result(each) for each in self._study.get_trials(False, (TrialState.COMPLETE, TrialState.PRUNED))]

    def interrupted(self) -> list[tuple[Proposal, int]]:
        """The trials that an earlier command left running, each with its run's seed, to be asked for again."""
        running = self._study.get_trials(False, (TrialState.RUNNING,))
        for each in running:
            self._study.tell(each.number, state=TrialState.FAIL)
        attributes = [each.user_attrs for each in running if "seed" in each.user_attrs]
        return [(Proposal(each["reason"], each["amounts"]), each["seed"]) for each in attributes]

    def ask(self, proposal: Proposal, caps: Amounts) -> tuple[Trial, Amounts]:
        off = {name for name, amount in proposal.amounts.items() if not amount and name not in self._space.bounded}
        ranges = {name: each for name, each in self._space.ranges.items() if name not in off}
        given = {name: amount for name, amount in proposal.amounts.items() if name not in off}
        self._study.enqueue_trial({name: _to_size(amount, ranges[name]) for name, amount in given.items()})
        trial = self._study.ask({name: _sizes(each) for name, each in ranges.items()})
        sampled = {name: _to_amount(size, ranges[name]) for name, size in trial.params.items()}
        amounts = self._space.capped({name: ranges[name].nearest(sampled[name]) for name in ranges}, caps)
        amounts |= proposal.amounts
        for key, value in proposal._replace(amounts=amounts)._asdict().items():
            trial.set_user_attr(key, value)
        return trial, amounts

    def reject(self, trial: Trial) -> None:
        self._study.tell(trial, state=TrialState.FAIL)

    def run(self, trial: Trial, job: Job, attempt: Attempt, watch: Watch, should_stop: Callable[[], bool]) -> None:
        """A trial that is stopped stays running, for a later command to take up."""
        measure, started, rung, pruned = job.run.settings.measure_of_progress, time.monotonic(), 0, False
        trial.set_user_attr("seed", job.run.settings.seed)
        trial.set_user_attr("folder", job.run.folder.name)

        def report(job: Job, standing: Standing) -> None:
            nonlocal rung, pruned
            watch(job, standing)
            if rung < int(standing.done * RUNGS) < RUNGS and standing.wins is not None:
                rung = int(standing.done * RUNGS)
                trial.report(_score(standing.wins, getattr(standing, measure), measure), rung)
                pruned = trial.should_prune()

        if not job.run.finished:
            see_through(job, attempt, report, lambda: pruned or should_stop())
        trained = float(job.run.metrics()["seconds"].max(initial=0))  # an earlier command may have done most of it
        trial.set_user_attr("seconds", max(time.monotonic() - started, trained))
        if evaluation := job.run.evaluation():
            self._study.tell(trial, score_of(evaluation, measure))
        elif pruned:
            self._study.tell(trial, state=TrialState.PRUNED)


class _Unlocked(optuna.storages.journal.JournalFileSymlinkLock):
    """The search holds a lock that ends with its process. Optuna's own is a file, which would outlast a kill."""

    def __init__(self) -> None:
        pass

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _result(trial: FrozenTrial) -> Result:
    noted, score = trial.user_attrs, trial.value if trial.state == TrialState.COMPLETE else None
    where, rungs = Path(noted["folder"]), tuple(trial.intermediate_values.items())
    return Result(trial.number, noted["reason"], noted["amounts"], score, where, noted["seconds"], rungs)


def _sizes(bounds: Range) -> FloatDistribution:
    """An amount that keeps its sign is searched by its size, on a log scale."""
    if bounds.keeps_sign:
        return FloatDistribution(min(map(abs, bounds)), max(map(abs, bounds)), log=True)
    return FloatDistribution(bounds.low, bounds.high)


def _to_size(amount: float, bounds: Range) -> float:
    return abs(amount) if bounds.keeps_sign else amount


def _to_amount(size: float, bounds: Range) -> float:
    return -size if bounds.high < 0 else size
