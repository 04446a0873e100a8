"""`triforce rescore`: what schemes pay on recorded play."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from triforce_cli.options import (
    DEFAULT_SCHEME,
    ForceOption,
    JsonOption,
    SchemesOption,
    SetOption,
    TermsOption,
    TracesArgument,
    WorkersOption,
)
from triforce_cli.sources import chosen_schemes, schemes_of_runs
from triforce_cli.terminal import notice, notices, print_json

if TYPE_CHECKING:
    from data.reader import Trace
    from replay.transitions import Transitions
    from rewards import Scheme, Scores
    from rewards.analysis.rescoring import Watcher


def rescore(
    traces: TracesArgument = None,
    scheme: SchemesOption = None,
    sets: SetOption = None,
    terms: TermsOption = None,
    sweep: Annotated[
        list[str] | None, typer.Option(metavar="TERM=A,B,C", help="Also score with each value of a term or setting.")
    ] = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Also score without each term in turn.")] = False,
    per_step: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every step's terms as Parquet.")] = None,
    force: ForceOption = False,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score traces under reward schemes: flat, or a run's own, unless you name others."""
    from data.assignments import parse_value, split_sweep
    from data.reader import find_traces
    from rewards.analysis import rescoring
    from rewards.analysis.summary import summarise
    from rewards.schemes import variants
    from triforce_cli.rescore_tables import print_summary

    names = scheme or schemes_of_runs(traces or [], terms or []) or [DEFAULT_SCHEME]
    schemes = chosen_schemes(names, sets, terms)
    sweeps = [(key, [*map(parse_value, values)]) for key, values in map(split_sweep, sweep or [])]
    swept = [each for base in schemes for key, values in sweeps for each in variants.sweep(base, key, values)]
    ablated = [each for base in schemes if ablate for each in variants.ablate(base)]
    found = find_traces(traces or [])

    with _watching(found, schemes, per_step, force) as watcher:
        everything = [*schemes, *(variant.scheme for variant in swept + ablated)]
        # One worker keeps the steps in order.
        results = rescoring.rescore(found, everything, workers=1 if per_step else workers, watcher=watcher)
    if per_step:
        notice(f"Wrote each step's terms to {per_step}.")

    first, *others = (summarise(result, schemes, swept, ablated) for result in results)
    if as_json:
        print_json({**first, "other_games": others})
    else:
        for summary in (first, *others):
            print_summary(summary)
    if others:
        notice("The traces are of different games, which are never pooled. Each game has its own figures.")


@contextmanager
def _watching(traces: list[Trace], schemes: list[Scheme], per_step: Path | None, force: bool) -> Iterator[Watcher]:
    """Shows progress, and writes the table of steps if one was asked for."""
    from rich.progress import Progress

    from rewards.export.tables import step_writer

    with ExitStack() as stack:
        write = stack.enter_context(step_writer(per_step, schemes, traces, overwrite=force)) if per_step else None
        progress = stack.enter_context(Progress(console=notices, transient=True, disable=not notices.is_terminal))
        task = progress.add_task("Rescoring", total=sum(trace.row_count for trace in traces))

        def watch(trace: Trace, steps: Transitions, scores: Scores) -> None:
            if scores.scheme is schemes[0]:
                progress.advance(task, len(steps))
            if write:
                write(trace, steps, scores)

        yield watch
