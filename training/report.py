"""Gathers all that a report shows: findings from traces, the interference table, and comparisons of runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from data.reader import Trace
from rewards import Scheme
from rewards.analysis import findings
from rewards.analysis.findings.interference import Payout, interference
from rewards.analysis.pictures import RoomRewards, Timeline, timeline
from rewards.analysis.survey import Survey, survey
from training.runs.diagnosis import Diagnosis, diagnose
from training.runs.folder import Run

if TYPE_CHECKING:
    from training.runs.comparison import Comparison


class GameReport(NamedTuple):
    figures: dict[str, Any]  # plain data
    rooms: dict[str, RoomRewards]  # by scheme; this and the next only with pictures
    timeline: Timeline | None


class Report(NamedTuple):
    games: list[GameReport]
    interference: dict[str, dict[str, Payout]]
    comparisons: list[Comparison]
    diagnoses: list[tuple[Run, list[Diagnosis] | None]]


def make_report(
    traces: Sequence[Trace], runs: Sequence[Run], schemes: Sequence[Scheme], with_pictures: bool = False, **options: Any
) -> Report:
    """`options` are `scan`'s."""
    scored, original = findings.with_original(schemes)
    kinds: list[Any] = [findings.Measurements, RoomRewards] if with_pictures else [findings.Measurements]
    games = [_game_report(each, runs, len(schemes), original) for each in survey(traces, scored, kinds, **options)]
    if not runs:
        return Report(games, interference(schemes), [], [])
    from training.runs.comparison import compare_runs  # scipy is slow to import

    diagnoses = [(run, diagnose(run.metrics(), run.settings.measure_of_progress)) for run in runs]
    return Report(games, interference(schemes), compare_runs(runs), diagnoses)


def _game_report(surveyed: Survey, runs: Sequence[Run], shown: int, original: int) -> GameReport:
    rescoring, collected = surveyed
    rows = findings.judge(rescoring, [each[0] for each in collected], shown, original)
    if runs:
        from training.runs.cowardice import judge_cowardice

        if result := judge_cowardice(runs, rescoring.game):
            next(row for row in rows if row["name"] == "cowardice")["schemes"] = {"runs": findings.describe(result)}
    schemes = {totals.scheme.name: totals for totals in rescoring.schemes[:shown]}
    figures = {
        "game": rescoring.game,
        "traces": len(rescoring.traces),
        "steps": rescoring.steps,
        "episodes": len(rescoring.episodes),
        "finished": int(rescoring.finished.sum()),
        "wins": int(rescoring.won.sum()),
        "findings": rows,
        "catalogue": {name: findings.catalogue_by_category(totals) for name, totals in schemes.items()},
        "terms": {
            name: dict(zip(totals.scheme.term_names, totals.terms["sum"].tolist(), strict=True))
            for name, totals in schemes.items()
        },
    }
    rooms = {name: each[1] for name, each in zip(schemes, collected, strict=False) if len(each) > 1}
    return GameReport(figures, rooms, timeline(rescoring, shown) if rooms and rescoring.steps else None)
