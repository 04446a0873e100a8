"""Gathers the commands, and turns failures into short messages."""

import logging
import sys

import typer

from data.errors import InputError, machine_faults_explained
from triforce_cli.commands.audit import audit
from triforce_cli.commands.explore import explore
from triforce_cli.commands.export import export
from triforce_cli.commands.hunt import hunt
from triforce_cli.commands.import_movie import import_movie
from triforce_cli.commands.inspect import inspect
from triforce_cli.commands.map import map_world
from triforce_cli.commands.record import record
from triforce_cli.commands.report import report
from triforce_cli.commands.rescore import rescore
from triforce_cli.commands.schemes import schemes
from triforce_cli.commands.train import train
from triforce_cli.commands.tune import tune
from triforce_cli.terminal import notice, notices

BAD_INPUT = 2

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(record)
app.command()(rescore)
app.command()(hunt)
app.command()(tune)
app.command()(explore)
app.command("map")(map_world)
app.command()(train)
app.command()(report)
app.command()(audit)
app.command()(schemes)
app.command()(inspect)
app.command("import")(import_movie)
app.command()(export)


@app.callback()
def triforce() -> None:
    """Design the rewards of Zelda agents: record play once, rescore it in seconds, train in minutes."""


class NoticeHandler(logging.Handler):
    """Shows what the packages below log to `triforce`, since they know no terminals."""

    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def run() -> None:
    logger = logging.getLogger("triforce")
    logger.addHandler(NoticeHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        with machine_faults_explained():
            app()
    except (InputError, OSError) as error:
        notices.print(f"Error: {error}", style="red", soft_wrap=True)
        sys.exit(BAD_INPUT)
