"""`triforce inspect`: list a trace's episodes, and see why a step scored what it did."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from data.errors import InputError
from triforce_cli.options import JsonOption, SchemesOption, SetOption, TermsOption, TracesArgument
from triforce_cli.sources import chosen_schemes
from triforce_cli.terminal import notice, print_json, results

if TYPE_CHECKING:
    from data.reader import Trace
    from rewards import Scheme

DEFAULT_SCHEMES = ["flat", "pbrs"]


def inspect(
    traces: TracesArgument = None,
    scheme: SchemesOption = None,
    episode: Annotated[int | None, typer.Option(min=0, help="Step through this episode.")] = None,
    step: Annotated[int | None, typer.Option(min=0, help="Start at this step.")] = None,
    find: Annotated[
        str | None, typer.Option(metavar="WHAT", help="Start at damage, a pickup, a room, a disagreement or a term.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most steps that --find prints when piped.")] = 10,
    sets: SetOption = None,
    terms: TermsOption = None,
    as_json: JsonOption = False,
) -> None:
    """List episodes, or step through one with each scheme's terms side by side."""
    from data.reader import find_traces
    from triforce_cli.inspector.episode import ScoredEpisode, first_episode_reaching, first_episode_with, only_trace
    from triforce_cli.inspector.session import Session
    from triforce_cli.inspector.view import LEGEND, step_line, step_view

    if step is not None and find:
        raise InputError("--step and --find both say where to start. Give one of them.")
    schemes = chosen_schemes(scheme or DEFAULT_SCHEMES, sets, terms)
    found = find_traces(traces or [])
    if episode is None and step is None and find is None:
        _list_episodes(found, schemes, as_json)
        return

    trace = only_trace(found)
    number = episode
    if number is None:
        number = first_episode_with(find, trace, schemes) if find else first_episode_reaching(step or 0, trace)
    scored = ScoredEpisode(trace, int(trace.episodes.number[-1]) if number is None else number, schemes)
    steps = scored.find(find)[:limit] if find else [scored.check_step(step or 0)]
    if not steps:
        notice(f"No step of {trace.name if episode is None else f'episode {episode}'} has {find}.")
    is_whole = step is None and find is None
    shown = range(scored.last_step + 1) if is_whole else steps
    if as_json:
        print_json({"trace": trace.name, "episode": scored.number, "steps": [scored.facts(each) for each in shown]})
    elif steps and sys.stdin.isatty() and sys.stdout.isatty() and not results.is_dumb_terminal:
        Session(scored, steps[0], find).run()
    elif is_whole:
        for each in shown:
            print(step_line(scored.facts(each)))
    elif steps:
        for each in steps:
            results.print(step_view(scored, each, results.width), "")
        results.print(LEGEND, soft_wrap=True)


def _list_episodes(traces: list[Trace], schemes: list[Scheme], as_json: bool) -> None:
    from data.format import ENDING_NAMES
    from rewards.analysis.rescoring import rescore
    from triforce_cli.tables import figure, print_listing

    listed = []
    for trace in traces:
        (result,) = rescore([trace], schemes)
        returns = {each.scheme.name: each.returns["plain"] + each.returns["shaping"] for each in result.schemes}
        has_route = not result.episodes["found"].any() and trace.info.guidance != "none"
        rows = []
        for index, (_, number, steps, ending, leg, found) in enumerate(result.episodes.tolist()):
            totals = {name: float(values[index]) for name, values in returns.items()}
            facts = {"episode": number, "ending": ENDING_NAMES[ending], "steps": steps}
            listed.append({"trace": trace.name, **facts, "leg": leg, "found": found, "returns": totals})
            rows.append([*map(str, facts.values()), str(leg if has_route else found), *map(figure, totals.values())])
        if not as_json:
            title = f"{trace.name}: {trace.info.policy} in {trace.info.scenario_name} ({trace.info.game})"
            print_listing(title, ["episode", "ending"], ["steps", "legs" if has_route else "found", *returns], rows)
    if as_json:
        print_json({"episodes": listed})
    elif listed:
        notice(f"Next: triforce inspect {shlex.quote(listed[0]['trace'])} --episode {listed[0]['episode']}")
