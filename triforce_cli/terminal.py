"""Where output goes: results to standard output, everything else to standard error."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return _CONTROL.sub("?", text)


class _PlainConsole(Console):
    """Users' names stay text: neither markup nor control characters are obeyed. Style with rich.text.Text."""

    def __init__(self, stderr: bool) -> None:
        super().__init__(markup=False, highlight=False, emoji=False, stderr=stderr)

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterator[Segment]:
        for segment in super().render(renderable, options):
            is_safe = segment.control or not _CONTROL.search(segment.text)
            yield segment if is_safe else Segment(printable(segment.text), segment.style)


results, notices = _PlainConsole(stderr=False), _PlainConsole(stderr=True)


def notice(message: str) -> None:
    notices.print(message, style="dim", soft_wrap=True)


@contextmanager
def working(description: str) -> Iterator[Callable[[str, float], None]]:
    """A bar that shows only in a terminal. Give it what is going on, and the share that is done."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=notices, transient=True, disable=not notices.is_terminal) as progress:
        bar = progress.add_task(description, total=1)
        yield lambda doing, done: progress.update(bar, description=doing, completed=done)


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))
