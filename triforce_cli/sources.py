"""What the names on a command line stand for: schemes, scenarios, traces and runs."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from data.assignments import parse_value, split_setting
from data.bundled import PRETRAINED
from data.errors import InputError
from triforce_cli.terminal import notice

if TYPE_CHECKING:
    from data.reader import Trace
    from replay.zelda.games import Game
    from replay.zelda.tasks.scenario import Scenario
    from rewards import Scheme
    from training.agent import Trained
    from training.runs.folder import Run


def chosen_schemes(
    names: Iterable[str | Scheme], sets: list[str] | None, terms: list[Path] | None, scores: bool = True
) -> list[Scheme]:
    """What --scheme, --set and --terms give."""
    from rewards import load_schemes
    from rewards.schemes import BUILT_IN_SCHEMES

    overrides = {key: parse_value(value) for key, value in map(split_setting, sets or [])}
    schemes = load_schemes(names, overrides, terms or [])
    joining = {
        each.term.name for scheme in schemes for each in scheme.paid if each.term.source_hash and each.term.amount
    }
    if joining and (built_in := [scheme.name for scheme in schemes if scheme.name in BUILT_IN_SCHEMES]):
        notice(f"Your terms are added to {', '.join(built_in)}: {', '.join(sorted(joining))}.")
    for scheme in schemes:
        if scheme.is_scheduled and scores:
            notice(
                f"{scheme.name} follows a schedule. These are its amounts at {scheme.settings.schedule_at:.0%} of "
                "training, and --set schedule_at=SHARE picks another point."
            )
    return schemes


def schemes_of_runs(sources: list[Path], terms: list[Path], most: int = 1) -> list[Scheme]:
    """The schemes that runs were trained on, where they are all that was named and have no more than `most`."""
    if not sources or not all(any(source.rglob("settings.json")) for source in sources):
        return []
    from data.reader import traces_inside
    from rewards import TermFile
    from training.runs.folder import find_runs
    from training.runs.identity import fingerprint

    runs, traces = find_runs(sources), [trace for source in sources for trace in traces_inside(source)]
    folders = {run.folder.resolve() for run in runs}
    if not runs or any(folders.isdisjoint(trace.resolve().parents) for trace in traces):
        return []
    by_scheme = {fingerprint([run.settings.scheme, run.settings.term_hashes]): run for run in runs}
    has_own_terms = any(run.settings.term_hashes for run in runs)  # one file cannot hold two versions of a term
    if len(by_scheme) <= (1 if has_own_terms else most):
        files = [*map(TermFile.read, terms)]
        return [run.scheme(files, or_else="name another --scheme") for run in by_scheme.values()]
    if traces:
        notice("These runs had different schemes, so their play is scored under the default. Choose with --scheme.")
    return []


def find_traces_and_runs(sources: list[Path]) -> tuple[list[Trace], list[Run]]:
    from data.reader import find_traces, traces_inside
    from training.runs.folder import find_runs

    runs = {source: find_runs([source]) for source in sources or [Path("runs")]}
    # A run need not have kept any play, and the study ships without.
    with_traces = [source for source in sources if not runs[source] or traces_inside(source)]
    return find_traces(with_traces), list(
        {run.folder.resolve(): run for found in runs.values() for run in found}.values()
    )


def scenario_of_run(trained: Trained, game: Game, named: str | None) -> Scenario:
    """The one that was named, or else the one that the run learnt. It says so if the run learnt another game."""
    from replay.env.surveying import open_scenario
    from replay.zelda.tasks.scenario import DEFAULT_SCENARIO, built_in_scenarios, scenario_from

    folder, settings = trained.run.folder, trained.run.settings
    named = named or (DEFAULT_SCENARIO if folder == PRETRAINED else None)  # it learnt many, and the quest is long
    if settings.game == game.name:
        return (
            open_scenario(named, game) if named else scenario_from(settings.scenario, game, f"the scenario in {folder}")
        )
    learnt = f"This policy learnt the {settings.game} game, and is about to meet the {game.name} game"
    if not named and settings.scenario_name not in built_in_scenarios(game.name):
        raise InputError(f"{learnt}, which has no {settings.scenario_name}. Check --rom, or name a --scenario.")
    notice(f"{learnt}, where it will do worse. --rom and TRIFORCE_ROM choose the game.")
    return open_scenario(named or settings.scenario_name, game)
