"""Keeps play as a trace, for `record` and `import`."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing

from data.rows import Ending, Rows
from data.writer import TraceWriter
from triforce_cli.tables import rate
from triforce_cli.terminal import notice


def keep(
    pieces: Generator[Rows], writer: TraceWriter, watch: Callable[[Counter[str]], None] = lambda _: None
) -> Counter[str]:
    """Write pieces of one episode each, close the writer, and count the steps, frames, episodes and wins."""
    counts: Counter[str] = Counter()
    try:
        with writer, closing(pieces):
            for piece in pieces:
                writer.write(piece)
                offsets, ending = piece.buttons.offsets, int(piece.ending[-1])
                counts["steps"] += int((piece.step > 0).sum())
                counts["frames"] += int(offsets[-1] - offsets[0])
                counts["episodes"] += ending != Ending.NONE
                counts["finished"] += ending not in (Ending.NONE, Ending.STOPPED)
                counts["wins"] += ending == Ending.WIN
                watch(counts)
    except KeyboardInterrupt:
        if writer.path.exists():
            notice(f"Stopped. What was played so far is in {writer.path}.")
        raise
    return counts


def outcomes(counts: Counter[str]) -> str:
    """An episode that was cut off is neither a win nor a loss."""
    cut_off = counts["episodes"] - counts["finished"]
    if not counts["finished"]:
        return f"No episode finished: {cut_off:,} cut off"
    return f"Wins: {rate(counts['wins'], counts['finished'])}" + (
        f", and {cut_off:,} cut off unfinished" if cut_off else ""
    )
