"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from replay.console.engines import ENGINES

DEFAULT_SCHEME = "flat"  # for scoring traces; training has its own

TracesArgument = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="TRACE|FOLDER", help="Traces, folders, runs or `samples`.", show_default="traces/, or the samples"
    ),
]
SchemesOption = Annotated[
    list[str] | None, typer.Option("--scheme", metavar="NAME|FILE", help="Give several to compare them.")
]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a term or setting in every scheme.")
]
TermsOption = Annotated[
    list[Path] | None, typer.Option("--terms", metavar="FILE", help="Run this Python file of your own terms.")
]
WorkersOption = Annotated[
    int | None, typer.Option("--workers", min=1, max=256, help="The most cores to use.", show_default="all")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]
RomOption = Annotated[Path | None, typer.Option("--rom", help="Your dump of the game. TRIFORCE_ROM stands for it.")]
EngineOption = Annotated[str, typer.Option("--engine", metavar="|".join(["auto", *ENGINES]))]
GuidanceOption = Annotated[
    str | None,
    typer.Option(
        "--guidance",
        metavar="hints|rewards|none",
        help="How the route reaches the agent: in what it sees and is paid, only in what it is paid, or not at all.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]
SeedOption = Annotated[int | None, typer.Option("--seed", min=0, max=2**63 - 1, show_default="a new one")]
SearchStepsOption = Annotated[int | None, typer.Option("--steps", min=1, help="The most steps that it may search.")]
