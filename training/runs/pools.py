"""Measures runs, and pools those that differ only in their seeds."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from training.runs.evaluation import Evaluation
from training.runs.folder import Run
from training.runs.identity import fingerprint, run_content, scenario_content
from training.runs.intervals import FEWEST_SEEDS, Sample, interquartile_mean
from training.runs.metrics import EPISODE_SUMS, RECENT_EPISODES, Metrics, settled_rate
from training.runs.settings import UNKNOWN_HASH

FINAL_SHARE: Final = 0.1  # a run with no evaluation is judged on its last tenth
STEPS_TOLERANCE: Final = 0.02  # a length is rounded up to a whole update, and updates vary in size
_SHARES: Final = ("wins", "progress", "idle_steps")


class Task(NamedTuple):
    """Runs are set against each other only where all of this is the same."""

    game: str
    scenario: bytes
    evaluated: bool


class MeasuredRun(NamedTuple):
    run: Run
    metrics: Metrics
    final: Evaluation  # its own, or else the same sums over its last training episodes

    @property
    def steps(self) -> int:
        return int(self.metrics["steps"][-1])

    @property
    def end_if_half_won(self) -> int | None:
        """Training's rate lags, so a short run may show it only in its evaluation."""
        return self.steps if 2 * self.final.wins >= self.final.episodes >= RECENT_EPISODES else None


class Pool:
    """The runs of one variant, each with a seed of its own."""

    def __init__(self, members: list[MeasuredRun], repeats: Pool | None) -> None:
        self.members = members
        self.repeats = repeats  # the pool that has these settings and seeds already
        self.settings = members[0].run.settings
        self.content = run_content(self.settings)
        self.trained = members[0].run.share_done(members[0].metrics) == 1
        self.steps = min(each.steps for each in members)
        self.halves = [steps_to_half(each.metrics) or each.end_if_half_won for each in members]

    def sample(self, name: str) -> Sample | None:
        """Every seed's figure. It is all or none, since leaving out the seeds that lack one would flatter the rest."""
        episodes = min(each.final.episodes for each in self.members)
        if episodes < RECENT_EPISODES or not self.has_meaning(name):
            return None
        if name == "steps_to_half":
            if any(each.metrics["episodes"].sum() < RECENT_EPISODES for each in self.members):
                return None
            steps = [half or each.steps for half, each in zip(self.halves, self.members, strict=True)]
            update = self.settings.ppo.num_envs * self.settings.ppo.rollout
            return Sample(steps, resolution=update, most=max(each.steps for each in self.members))
        rates = [rate for each in self.members if (rate := each.final.rate(name)) is not None]
        if len(rates) < len(self.members):
            return None
        return Sample(rates, resolution=1 / episodes, most=1.0 if name in _SHARES else np.inf)

    def has_meaning(self, name: str) -> bool:
        """With no route, what Link found takes the place of progress."""
        return name != ("progress" if self.settings.guidance == "none" else "found")

    def curve(self, name: str, points: NDArray[np.float64]) -> list[float | None]:
        """A rate at these steps of training, from where every seed has enough episodes behind it."""
        rates = np.full((len(self.members), len(points)), np.nan)
        if self.has_meaning(name):
            for row, each in zip(rates, self.members, strict=True):
                settled = settled_rate(each.metrics, name, share=1 / len(points))
                row[:] = np.interp(points, each.metrics["steps"], settled, left=np.nan)
        known = np.isfinite(rates).all(axis=0)
        return [float(mean) if ok else None for mean, ok in zip(interquartile_mean(rates), known, strict=True)]

    def is_as_long_as(self, other: Pool) -> bool:
        steps = [each.steps for each in self.members + other.members]
        return max(steps) <= min(steps) * (1 + STEPS_TOLERANCE)

    def can_be_tested_against(self, other: Pool) -> bool:
        return min(len(self.members), len(other.members)) >= FEWEST_SEEDS and self.is_as_long_as(other)


def pool_runs(runs: Iterable[Run]) -> dict[Task, list[Pool]]:
    """Runs with no metrics yet are left out."""
    alike: dict[tuple[Task, bytes], list[MeasuredRun]] = defaultdict(list)
    for run in runs:
        settings, metrics = run.settings, run.metrics()
        if not len(metrics["steps"]):
            continue
        evaluation = run.evaluation(metrics)
        task = Task(settings.game, fingerprint(scenario_content(settings)), evaluation is not None)
        trained = run.share_done(metrics) == 1  # an unfinished run would drag its variant down
        alone = len(alike) if unhashed_terms(run) else None
        kind = fingerprint([run_content(settings), trained, alone])
        alike[task, kind].append(MeasuredRun(run, metrics, evaluation or _last_episodes(run, metrics)))
    pools: dict[Task, list[Pool]] = defaultdict(list)
    for (task, _), members in alike.items():
        first, *repeats = _by_repeat(members)
        original = Pool(first, None)
        pools[task] += [original, *(Pool(each, original) for each in repeats)]
    return pools


def unhashed_terms(run: Run) -> list[str]:
    """With any of these, nothing shows that another run had the same reward."""
    return [name for name, source in run.settings.term_hashes.items() if source == UNKNOWN_HASH]


def steps_to_half(metrics: Metrics) -> float | None:
    """When the agent had first won half of its last hundred episodes."""
    reached = settled_rate(metrics, "wins") >= 0.5
    return float(metrics["steps"][reached.argmax()]) if reached.any() else None


def _last_episodes(run: Run, metrics: Metrics) -> Evaluation:
    """Those of the run's last tenth, or its last hundred if that is more."""
    from_the_end = np.cumsum(metrics["episodes"][::-1])
    updates = max(int(FINAL_SHARE * len(from_the_end)), int(np.searchsorted(from_the_end, RECENT_EPISODES)) + 1)
    sums = {name: float(metrics[name][-updates:].sum()) for name in EPISODE_SUMS}
    episodes, wins = int(sums.pop("episodes")), int(sums.pop("wins"))
    steps = int(metrics["steps"][-1])
    return Evaluation(steps=steps, seed=run.settings.seed, episodes=episodes, wins=wins, sums=sums, endings={})


def _by_repeat(members: list[MeasuredRun]) -> list[list[MeasuredRun]]:
    """Each seed's first run, then each seed's second, and so on."""
    uses: Counter[int] = Counter()
    rounds: dict[int, list[MeasuredRun]] = defaultdict(list)
    for each in members:
        uses[each.run.settings.seed] += 1
        rounds[uses[each.run.settings.seed]].append(each)
    return list(rounds.values())
