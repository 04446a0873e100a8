"""`triforce export`: an episode as a video or a movie, or scored traces as a table or a data set."""

import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from data.errors import InputError
from triforce_cli.options import (
    DEFAULT_SCHEME,
    ForceOption,
    JsonOption,
    RomOption,
    SchemesOption,
    SetOption,
    TermsOption,
    TracesArgument,
)
from triforce_cli.sources import chosen_schemes
from triforce_cli.tables import counted
from triforce_cli.terminal import notice, notices, print_json, results

if TYPE_CHECKING:
    from data.reader import Trace
    from triforce_cli.inspector.episode import ScoredEpisode

_EPISODE_FORMATS = ("gif", "mp4", "bk2", "fm2")


def export(
    traces: TracesArgument = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .gif, .mp4, .bk2, .fm2 or .csv.")] = None,
    minari: Annotated[str | None, typer.Option(metavar="NAME-v0", help="Make this Minari data set instead.")] = None,
    scheme: SchemesOption = None,
    episode: Annotated[int | None, typer.Option(min=0, show_default="the first win, or else the first")] = None,
    steps: Annotated[str | None, typer.Option(metavar="FIRST:LAST", help="Film only these steps.")] = None,
    sets: SetOption = None,
    terms: TermsOption = None,
    rom: RomOption = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write an episode as a GIF, MP4, .bk2 or .fm2, or scored steps as CSV or a Minari data set."""
    from data.files import new_file
    from data.reader import find_traces
    from rewards.export.datasets import write_csv, write_minari
    from rewards.export.tables import stream_steps
    from triforce_cli.inspector.episode import ScoredEpisode, only_trace

    kind = _choose_format(out, minari, episode, steps)
    schemes = chosen_schemes(scheme or [DEFAULT_SCHEME], sets, terms)
    facts: dict[str, Any]
    if out is None:
        if len(schemes) > 1:
            raise InputError("A Minari data set has one reward per step. Give --scheme once.")
        out, episodes, count = write_minari(find_traces(traces or []), schemes[0], minari or "")
        facts = {"episodes": episodes, "steps": count}
    else:
        with new_file(out, overwrite=force) as path:
            if kind == "csv":
                facts = {"rows": write_csv(stream_steps(traces or [], schemes), path)}
            else:
                trace = only_trace(find_traces(traces or []))
                scored = ScoredEpisode(trace, _first_win(trace) if episode is None else episode, schemes)
                facts = {"episode": scored.number, **_replay(scored, kind, path, steps, rom)}
    if as_json:
        print_json({"path": str(out), "format": kind, **facts})
    else:
        about = ", ".join(f"{name} {n}" if name == "episode" else counted(n, name[:-1]) for name, n in facts.items())
        results.print(f"Wrote {out}: {about}", soft_wrap=True)


def _choose_format(out: Path | None, minari: str | None, episode: int | None, steps: str | None) -> str:
    if (out is None) == (minari is None):
        raise InputError(
            "Say what to write: either --out FILE, ending in .gif, .mp4, .bk2, .fm2 or .csv, or --minari NAME."
        )
    kind = out.suffix.lower().removeprefix(".") if out else "minari"
    if out and kind not in (*_EPISODE_FORMATS, "csv"):
        raise InputError(f"{out} does not end in .gif, .mp4, .bk2, .fm2 or .csv. The ending chooses the format.")
    if episode is not None and kind not in _EPISODE_FORMATS:
        raise InputError("--episode is for a film or a movie. CSV and Minari hold every episode, so leave it out.")
    if steps is not None and kind not in ("gif", "mp4"):
        raise InputError("--steps is for a .gif or an .mp4. Leave it out.")
    return kind


def _first_win(trace: Trace) -> int:
    from data.rows import Ending, Rows

    batches = trace.rows(skip=set(Rows._fields) - {"episode", "step", "ending"})
    wins = (number for rows in batches for number in rows.episode[rows.ending == Ending.WIN.value])
    return int(next(wins, trace.episodes.number[0]))


def _replay(scored: ScoredEpisode, kind: str, path: Path, span: str | None, rom: Path | None) -> dict[str, int]:
    from rich.progress import track

    from replay.movies.reenactment import Reenactment, save_fm2
    from triforce_cli.pictures.overlay import Overlay
    from triforce_cli.pictures.video import GIF_STRIDE, episode_pictures, write_gif, write_mp4

    if kind == "fm2":
        return {"steps": scored.last_step, "frames": save_fm2(scored.trace, scored.rows, rom, path)}
    steps, offsets = _parse_span(span or ":", scored), scored.rows.buttons.offsets
    frames = int(offsets[steps.stop] - offsets[steps.start])
    with closing(Reenactment(scored.trace, scored.rows, rom, is_film=kind != "bk2")) as reenactment:
        if kind == "bk2":
            reenactment.save_bk2(path)
            if reenactment.game.name != "practice":
                notice("A .bk2 holds a save state, with parts of the ROM in it. Keep it to yourself.")
        else:
            overlay = Overlay(scored.trace.info.scenario_name, [scheme.name for scheme in scored.schemes])
            overlay.begin(scored.number)
            write, stride = (write_gif, GIF_STRIDE) if kind == "gif" else (write_mp4, 1)
            pictures = episode_pictures(reenactment, overlay, scored.receipts, steps, stride)
            shown = track(pictures, "Filming", frames // stride, console=notices, disable=not notices.is_terminal)
            write(path, shown, overlay)
    return {"steps": len(steps), "frames": frames}


def _parse_span(span: str, scored: ScoredEpisode) -> range:
    if not (match := re.fullmatch(r"([0-9]{0,10})[:-]([0-9]{0,10})", span)):
        raise InputError(f"--steps is {span!r}. Give FIRST:LAST, such as 100:200, 100: or :200.")
    first = scored.check_step(max(int(match[1] or 1), 1))
    if not (steps := range(first, min(int(match[2] or scored.last_step), scored.last_step) + 1)):
        raise InputError(f"--steps {span} ends before it starts. Give FIRST:LAST.")
    return steps
