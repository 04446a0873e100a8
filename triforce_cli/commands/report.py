"""`triforce report`: what each scheme really pays, and how runs compare."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from triforce_cli.options import ForceOption, JsonOption, SchemesOption, SetOption, TermsOption, WorkersOption
from triforce_cli.sources import chosen_schemes, find_traces_and_runs, schemes_of_runs
from triforce_cli.terminal import notice, notices, print_json

DEFAULT_SCHEMES = ["flat", "scaled", "pbrs", "hybrid"]


def report(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="TRACE|RUN|FOLDER",
            help="Traces, runs, folders of either, `samples` or `study`.",
            show_default="traces/ and runs/",
        ),
    ] = None,
    scheme: SchemesOption = None,
    sets: SetOption = None,
    terms: TermsOption = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one self-contained page instead.")] = None,
    force: ForceOption = False,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare and diagnose any runs, then measure the findings under each scheme and show how terms interfere."""
    from data.files import new_file
    from training.report import make_report

    schemes = chosen_schemes(
        scheme or schemes_of_runs(sources or [], terms or [], len(DEFAULT_SCHEMES)) or DEFAULT_SCHEMES, sets, terms
    )
    traces, runs = find_traces_and_runs(sources or [])
    with ExitStack() as stack:
        page = stack.enter_context(new_file(html, overwrite=force)) if html else None
        stack.enter_context(notices.status("Measuring"))
        made = make_report(traces, runs, schemes, with_pictures=bool(html), workers=workers)
        if page:
            from triforce_cli.report.page import render_page

            page.write_text(render_page(made), encoding="utf-8")

    if as_json:
        outcomes = {name: {key: each._asdict() for key, each in row.items()} for name, row in made.interference.items()}
        games = [game.figures for game in made.games]
        signs = {
            str(run.folder): None if found is None else [each._asdict() for each in found]
            for run, found in made.diagnoses
        }
        compared = [asdict(each) for each in made.comparisons]
        print_json({"games": games, "interference": outcomes, "runs": compared, "diagnoses": signs})
    elif not html:
        from triforce_cli.report.tables import print_report

        print_report(made)
    if html:
        notice(f"Wrote {html}.")
