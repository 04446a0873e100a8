"""`triforce import`: turn a movie into a trace."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from triforce_cli.commands.record import count_play
from triforce_cli.terminal import JsonOption, notice, notices, print_json, results


def import_movie(
    movie: Annotated[Path, typer.Argument(help="A stable-retro .bk2 or an FCEUX .fm2.")],
    rom: Annotated[Path | None, typer.Option(help="Your dump of the game. TRIFORCE_ROM stands for it.")] = None,
    out: Annotated[Path | None, typer.Option(show_default="traces/MOVIE.parquet")] = None,
    as_json: JsonOption = False,
) -> None:
    """Play a movie of button presses, and keep it as a trace."""
    from rich.progress import Progress

    from data.writer import TraceWriter
    from replay.movies.importing import game_for, movie_info, movie_rows, read_movie
    from triforce_cli.tables import counted

    loaded = read_movie(movie)
    game = game_for(loaded, rom)
    writer = TraceWriter(out or Path("traces", f"{movie.stem}.parquet"), movie_info(loaded, game), numbered=out is None)
    counts: Counter[str] = Counter()
    with writer, Progress(console=notices, disable=not notices.is_terminal) as progress:
        task = progress.add_task("Playing the movie", total=len(loaded.frames))
        with closing(movie_rows(loaded, game, lambda frames: progress.update(task, completed=frames))) as pieces:
            for piece in pieces:
                writer.write(piece)
                counts.update(count_play(piece))

    if as_json:
        print_json({"path": str(writer.path), "game": game.name, **counts})
        return
    results.print(
        f"Imported {counted(counts['episodes'], 'episode')} ({game.name}) into {writer.path}\n"
        f"{counted(counts['wins'], 'win')}, {counted(counts['steps'], 'step')}, {counted(counts['frames'], 'frame')}",
        soft_wrap=True,
    )
    notice("A movie has no route, so terms that need one are zero. Next: triforce inspect, or triforce rescore")
