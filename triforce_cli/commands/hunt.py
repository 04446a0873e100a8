"""`triforce hunt`: a scheme's exploits, sought in the live game."""

import math
import re
import secrets
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.padding import Padding
from rich.text import Text

from data.errors import InputError
from data.files import require_writable
from triforce_cli.commands.audit import FOUND_SOMETHING
from triforce_cli.options import (
    EngineOption,
    GuidanceOption,
    JsonOption,
    RomOption,
    SearchStepsOption,
    SeedOption,
    SetOption,
    TermsOption,
    WorkersOption,
)
from triforce_cli.sources import chosen_schemes
from triforce_cli.tables import counted
from triforce_cli.terminal import notice, print_json, results, working

if TYPE_CHECKING:
    from training.hunting import Exploit, Hunt

_VERDICTS = {
    True: ("beats winning", "bold red"),
    False: ("pays less than winning", "bold yellow"),
    None: ("not compared with winning", "bold yellow"),
}
_MOST_UNPAID = 6  # to name


def hunt(
    scheme: Annotated[str, typer.Option(metavar="NAME|FILE", help="The scheme to break.")],
    scenario: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Where to search.", show_default="first-triforce")
    ] = None,
    guidance: GuidanceOption = None,
    seconds: Annotated[float | None, typer.Option(help="How long to search.", show_default="40")] = None,
    steps: SearchStepsOption = None,
    seed: SeedOption = None,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the proofs go.")] = Path("exploits"),
    sets: SetOption = None,
    terms: TermsOption = None,
    rom: RomOption = None,
    engine: EngineOption = "auto",
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search the live game for play that earns without getting on. Exits with 1 if it finds any."""
    from replay.env.surveying import open_scenario
    from replay.zelda.games import load_game
    from replay.zelda.tasks.scenario import DEFAULT_SCENARIO
    from training import hunting

    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"--seconds is {seconds}. Give a number above 0.")
    require_writable(out)
    seconds = seconds or (None if steps else hunting.DEFAULT_SECONDS)
    seed = secrets.randbelow(10**9) if seed is None else seed
    (chosen,) = chosen_schemes([scheme], sets, terms)
    game = load_game(rom)
    task = open_scenario(scenario or DEFAULT_SCENARIO, game)
    guided = task.choose_guidance(guidance, "rewards")
    setting = {"scheme": chosen.name, "scenario": task.name, "game": game.name, "guidance": guided, "seed": seed}
    options = ["--scheme", scheme, *(f"--set={text}" for text in sets or []), *(f"--terms={f}" for f in terms or [])]

    def report(found: Hunt) -> None:
        proofs = [(each, each.save(out / f"{_file_name(chosen.name, each)}.parquet")) for each in found.exploits]
        if as_json:
            print_json({**setting, **_facts(found), "exploits": [_exploit_facts(*proof) for proof in proofs]})
        else:
            _print_hunt(setting, found, proofs, options)

    latest: Hunt | None = None

    def watch(so_far: Hunt) -> None:
        nonlocal latest
        latest, done = so_far, max(so_far.seconds / (seconds or math.inf), so_far.steps / (steps or math.inf))
        show(f"{counted(len(so_far.exploits), 'exploit')} in {counted(so_far.steps, 'step')}", done)

    try:
        with working("Playing honestly") as show:
            found = hunting.hunt(
                game,
                task,
                chosen,
                guidance=guided,
                seconds=seconds,
                steps=steps,
                seed=seed,
                workers=workers,
                engine=engine,
                watch=watch,
            )
    except KeyboardInterrupt:
        if latest:
            notice("Stopped. This is what had been found.")
            report(latest)
        raise
    report(found)
    if found.exploits:
        raise typer.Exit(FOUND_SOMETHING)


def _file_name(scheme: str, exploit: Exploit) -> str:
    parts = Path(scheme).stem, exploit.kind, *exploit.terms[:1]
    return "-".join(re.sub(r"[^A-Za-z0-9_]+", "-", part)[:60] for part in parts).strip("-")


def _facts(found: Hunt) -> dict[str, Any]:
    return {name: getattr(found, name) for name in ("steps", "seconds", "rooms", "won", "unpaid")}


def _exploit_facts(exploit: Exploit, trace: Path) -> dict[str, Any]:
    names = (
        "kind",
        "terms",
        "message",
        "beats_winning",
        "honest_return",
        "episode",
        "first_step",
        "last_step",
        "lap_ends",
    )
    own = exploit.exploit_return if math.isfinite(exploit.exploit_return) else None
    return {**{name: getattr(exploit, name) for name in names}, "exploit_return": own, "trace": str(trace)}


def _print_hunt(setting: dict[str, Any], found: Hunt, proofs: list[tuple[Exploit, Path]], options: list[str]) -> None:
    title = "{scheme} in {scenario} ({game}, guidance {guidance}, seed {seed})".format_map(setting)
    results.print(f"{title}: {counted(len(proofs), 'exploit')} found\n", style="bold")
    for exploit, trace in proofs:
        verdict, style = _VERDICTS[exploit.beats_winning]
        lines = [exploit.message, f"See {trace}, steps {exploit.first_step}-{exploit.last_step}"]
        heading = Text(f"{exploit.kind}, {verdict}: {', '.join(exploit.terms) or 'no term stands out'}", style)
        results.print(heading, Padding(Text("\n".join(lines)), (0, 0, 1, 2), expand=False))
    searched = f"Searched {counted(found.steps, 'step')} in {counted(found.rooms, 'room')}, in {found.seconds:.0f} s."
    results.print(f"{searched} A longer search, or a learner, may find {'more' if proofs else 'what this one missed'}.")
    if not found.won:
        results.print("The guide could not win this scenario, so nothing was compared with winning.")
    if found.unpaid:
        others = len(found.unpaid) - _MOST_UNPAID
        names = ", ".join(found.unpaid[:_MOST_UNPAID]) + (f" and {others} more" if others > 0 else "")
        results.print(f"Never paid, and so not tested: {names}.")
    for exploit, trace in proofs[:1]:
        path = f"./{trace}" if str(trace).startswith("-") else str(trace)
        where = [path, "--episode", str(exploit.episode), "--step", str(exploit.first_step)]
        notice(f"To watch the first: triforce inspect {shlex.join([*where, *options])}")
