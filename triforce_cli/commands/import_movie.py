"""`triforce import`: turn a movie into a trace."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from triforce_cli.options import JsonOption, RomOption
from triforce_cli.terminal import notice, notices, print_json, results


def import_movie(
    movie: Annotated[Path, typer.Argument(help="A .bk2, an .fm2 or an .fm3, in a zip or not.")],
    rom: RomOption = None,
    out: Annotated[Path | None, typer.Option(show_default="traces/MOVIE.parquet")] = None,
    as_json: JsonOption = False,
) -> None:
    """Play a movie of button presses, and keep it as a trace."""
    from rich.progress import Progress

    from data.writer import TraceWriter
    from replay.movies.drift import BLOCKED, MOVES, DriftWatch
    from replay.movies.importing import game_for, movie_info, movie_rows, read_movie
    from triforce_cli.keeping import keep, outcomes
    from triforce_cli.tables import counted

    loaded = read_movie(movie)
    game = game_for(loaded, rom)
    path = out or Path("traces", f"{movie.stem}.parquet")
    with Progress(console=notices, disable=not notices.is_terminal) as progress:
        task = progress.add_task("Playing the movie", total=len(loaded.frames))
        writer = TraceWriter(path, movie_info(loaded, game), numbered=out is None)
        pieces = movie_rows(loaded, game, lambda frames: progress.update(task, completed=frames))
        counts = keep((watch := DriftWatch()).passing(pieces), writer)

    if drift := watch.drift:
        where = [str(writer.path), f"--episode={drift.episode}", f"--step={drift.step}"]
        notice(
            f"The movie seems to have drifted by step {drift.step:,} of episode {drift.episode}, in {drift.place}: "
            f"from there, {BLOCKED} of up to {MOVES} moves went nowhere. "
            "It may have left its author's game well before that.\n"
            f"To see it: triforce inspect {shlex.join(where)}"
        )
    if as_json:
        about = {"path": str(writer.path), "game": game.name, "movie_frames": len(loaded.frames)}
        print_json({**about, **counts, "drift": drift and drift._asdict()})
        return
    results.print(
        f"Imported {counted(counts['episodes'], 'episode')} ({game.name}) into {writer.path}\n"
        f"{outcomes(counts)}\n{counted(counts['steps'], 'step')}, {counted(counts['frames'], 'frame')} of play, "
        f"from a movie of {len(loaded.frames):,}",
        soft_wrap=True,
    )
    notice(
        f"A movie has no route, so terms that need one are zero. Next: triforce rescore {shlex.quote(str(writer.path))}"
    )
