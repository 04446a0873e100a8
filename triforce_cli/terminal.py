"""Where output goes: results to standard output, everything else to standard error."""

import json
from typing import Annotated, Any

import typer
from rich.console import Console

# Markup is off, so that users' names stay text. Style with rich.text.Text.
results = Console(markup=False, highlight=False, emoji=False)
notices = Console(markup=False, highlight=False, emoji=False, stderr=True)

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]


def notice(message: str) -> None:
    notices.print(message, style="dim", soft_wrap=True)


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))
