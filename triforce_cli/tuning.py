"""Shows a search for amounts: its trials as they run, and its outcome."""

from pathlib import Path
from typing import Any, Self

from rich.progress import BarColumn, Progress, TaskID, TextColumn
from rich.text import Text

from training.runs.evaluation import Evaluation
from training.runs.job import Job, Standing
from training.tuning.outcome import Change, Outcome
from training.tuning.trials import Result, score_of
from training.tuning.tuner import Listener
from triforce_cli.tables import counted, figure, new_table, percent, rate
from triforce_cli.terminal import notice, notices, results

_VERDICTS = {
    "better": "By wins and progress, every fresh seed did better with it than any did with the input.",
    "unclear": "These few seeds do not show that it teaches better than the input.",
    "worse": "It did worse than the input on fresh seeds, with the changes that exploits or bounds required.",
    "unchanged": "No change was shown to do better than the input, so the file has none.",
}
_REASONS = {"exploit": "closes an exploit", "bound": "your bound", "untested": "not tested alone"}


class TuningBoard:
    """A line for each finished trial and, in a terminal, a bar for each run."""

    def __init__(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[wins]}")
        self._progress = Progress(*columns, console=notices, transient=True, disable=not notices.is_interactive)
        self._bars: dict[str, TaskID] = {}
        self.listener = Listener(notice, self._trained, self._finished)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if notices.is_interactive:
            self._progress.stop()

    def _trained(self, job: Job, standing: Standing) -> None:
        name = job.run.folder.name
        if name not in self._bars:
            self._bars[name] = self._progress.add_task(name, total=1, wins="")
        wins = (
            "" if standing.wins is None else f"wins {rate(round(standing.wins * standing.episodes), standing.episodes)}"
        )
        self._progress.update(self._bars[name], completed=standing.done, wins=wins)

    def _finished(self, result: Result) -> None:
        if result.folder.name in self._bars:
            self._progress.remove_task(self._bars.pop(result.folder.name))
        outcome = "fell behind" if result.score is None else f"scored {result.score:.2f}"
        notice(f"Trial {result.number} ({result.reason}): {outcome}")


def _totals(evaluations: list[Evaluation]) -> dict[str, Any]:
    totals = {name: sum(getattr(each, name) for each in evaluations) for name in ("episodes", "wins")}
    return {**totals, "steps": evaluations[0].steps, "wins_by_seed": [each.wins for each in evaluations]}


def _won(evaluations: list[Evaluation]) -> str:
    totals = _totals(evaluations)
    return rate(totals["wins"], totals["episodes"])


def outcome_note(outcome: Outcome, scenario: str, guidance: str) -> str:
    return (
        f"Tuned on {scenario!r} with guidance {guidance}. After {outcome.after[0].steps:,} steps, fresh seeds won "
        f"{_won(outcome.after)}, against {_won(outcome.before)}."
    )


def outcome_facts(outcome: Outcome) -> dict[str, Any]:
    def figures(evaluations: list[Evaluation]) -> dict[str, Any]:
        return _totals(evaluations) | {"score_by_seed": [score_of(each, outcome.measure) for each in evaluations]}

    return {
        "trials": outcome.trials,
        "before": figures(outcome.before),
        "after": figures(outcome.after),
        "verdict": outcome.verdict,
        "changes": [change._asdict() for change in outcome.changes],
        "hunt": {
            "steps": outcome.hunt.steps,
            "compared_with_winning": outcome.hunt.won,
            "exploits": [each.message for each in outcome.hunt.exploits],
        },
    }


def print_outcome(outcome: Outcome, file: Path) -> None:
    if outcome.changes:
        caption = "Each figure is the mean of wins and progress in one short run, at equal steps."
        table = new_table(f"Changes, from {counted(outcome.trials, 'trial')}", ["term"], ["was", "is", "why"], caption)
        for change in outcome.changes:
            table.add_row(Text(change.term), f"{change.before:g}", f"{change.after:g}", _why(change))
        results.print(table, "")
    title = f"On fresh seeds, after {outcome.after[0].steps:,} steps"
    table = new_table(title, ["scheme"], ["episodes won", "by seed", outcome.measure])
    for label, evaluations in [("input", outcome.before), ("tuned", outcome.after)][: 1 + bool(outcome.changes)]:
        mean = sum(each.rate(outcome.measure) or 0 for each in evaluations) / len(evaluations)
        progress = percent(mean) if outcome.measure == "progress" else figure(mean, 1)
        table.add_row(label, _won(evaluations), ", ".join(str(each.wins) for each in evaluations), progress)
    results.print(table, "")
    hunt, lesser = outcome.hunt, counted(len(outcome.hunt.exploits), "exploit")
    blamed = ", ".join(dict.fromkeys(term for exploit in hunt.exploits for term in exploit.terms[:1]))
    found = f"{lesser} ({blamed}), none shown to beat winning" if hunt.exploits else "no exploit"
    only_the_input = outcome.trials == 1 and not outcome.changes
    verdict = "Only the input was tried, so the file has no changes." if only_the_input else _VERDICTS[outcome.verdict]
    results.print(f"{verdict}\nA hunt of {counted(hunt.steps, 'step')} found {found}. A longer one may find more.")
    if 2 * (after := _totals(outcome.after))["wins"] < after["episodes"]:
        results.print("It still loses most episodes. Give more --minutes or, with another --out, --bound or --steps.")
    if not hunt.won:
        results.print("The guide could not win this scenario, so no exploit could be compared with winning.")
    results.print(f"Wrote {file}.", soft_wrap=True)


def _why(change: Change) -> str:
    if not change.scores:
        return _REASONS[change.why]
    with_it, without = change.scores
    lacking = f"these {len(change.together) + 1}" if change.together else "it"
    return f"{change.why}: {with_it:.2f}; without {lacking}, {without:.2f}"
