"""What the names on a command line stand for: schemes, traces and runs."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from data.assignments import parse_value, split_setting

if TYPE_CHECKING:
    from data.reader import Trace
    from rewards import Scheme
    from training.runs.folder import Run


def chosen_schemes(names: "Iterable[str | Scheme]", sets: list[str] | None, terms: list[Path] | None) -> "list[Scheme]":
    """What --scheme, --set and --terms give."""
    from rewards import load_schemes

    overrides = {key: parse_value(value) for key, value in map(split_setting, sets or [])}
    return load_schemes(names, overrides, terms or [])


def scheme_of_run(sources: list[Path], terms: list[Path]) -> "list[Scheme]":
    """The scheme that a run was trained on, where a run is all that was named."""
    if len(sources) != 1 or not (sources[0] / "settings.json").is_file():
        return []
    from rewards import Scheme, TermFile
    from training.runs.folder import Run

    settings = Run.open(sources[0]).settings
    return [Scheme(settings.scheme_name, settings.scheme, map(TermFile.read, terms))]


def find_traces_and_runs(sources: list[Path]) -> "tuple[list[Trace], list[Run]]":
    from data.reader import find_traces, traces_inside
    from training.runs.folder import find_runs

    runs = {source: find_runs([source]) for source in sources or [Path("runs")]}
    # A run need not have kept any play, and the study ships without.
    with_traces = [source for source in sources if not runs[source] or traces_inside(source)]
    return find_traces(with_traces), list(
        {run.folder.resolve(): run for found in runs.values() for run in found}.values()
    )
