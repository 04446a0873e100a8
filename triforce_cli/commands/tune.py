"""`triforce tune`: amounts that teach the task, found by training with them."""

import os
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from data.assignments import split_setting
from data.errors import InputError, nearest
from replay.console.engines import choose_engine
from triforce_cli.commands.audit import FOUND_SOMETHING
from triforce_cli.options import (
    EngineOption,
    ForceOption,
    GuidanceOption,
    JsonOption,
    RomOption,
    TermsOption,
    WorkersOption,
)
from triforce_cli.terminal import notice, print_json

if TYPE_CHECKING:
    from training.tuning.space import Amounts

Texts = list[str] | None

_UNCONFIRMED = "The best so far of an unfinished search. Not confirmed."


def tune(
    scheme: Annotated[str, typer.Option(metavar="NAME|FILE", help="The scheme to repair.")],
    out: Annotated[Path, typer.Option(metavar="FILE.toml", help="The scheme file to write.")],
    scenario: Annotated[str | None, typer.Option(metavar="NAME|FILE", show_default="first-triforce")] = None,
    guidance: GuidanceOption = None,
    minutes: Annotated[float, typer.Option(help="How long to search. Confirming takes up to 10 more.")] = 15,
    steps: Annotated[int, typer.Option(min=1, max=10**12, help="Within which an agent should learn.")] = 3_000_000,
    seed: Annotated[int, typer.Option(min=0, max=2**61)] = 0,
    fix: Annotated[Texts, typer.Option(metavar="TERM", help="Leave this term's amount alone.")] = None,
    bound: Annotated[Texts, typer.Option(metavar="TERM=LOW,HIGH", help="Keep it within these signed amounts.")] = None,
    sets: Annotated[Texts, typer.Option("--set", metavar="KEY=VALUE", help="Change a PPO setting.")] = None,
    terms: TermsOption = None,
    rom: RomOption = None,
    engine: EngineOption = "auto",
    workers: WorkersOption = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on this Ray cluster.")] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Search a scheme's amounts for those that teach the task, and write them as a scheme that extends it."""
    from filelock import FileLock, Timeout

    from data.files import new_file
    from replay.cores import available_cores
    from replay.env.surveying import open_scenario
    from replay.zelda.games import load_game
    from replay.zelda.tasks.scenario import DEFAULT_SCENARIO
    from rewards import TermFile, load_scheme
    from training.experiments.grid import attempt_locally
    from training.tuning.outcome import judge
    from training.tuning.space import Space
    from training.tuning.task import Task, winning_exploits
    from training.tuning.tuner import Tuner
    from triforce_cli.tuning import TuningBoard, outcome_facts, outcome_note, print_outcome

    if not 0 < minutes < 1e6:
        raise InputError(f"--minutes is {minutes}. Give a number above 0 and below a million.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file.")
    term_files = tuple(map(TermFile.read, terms or []))
    space = Space(load_scheme(scheme, term_files=term_files), fix or [], bound or [])
    extends, folder = _seen_from(out, scheme), out.with_name(f"{out.name}.tuning")
    game, cores = load_game(rom), workers or available_cores()
    chosen = open_scenario(scenario or DEFAULT_SCENARIO, game)
    guided, engine = chosen.choose_guidance(guidance, "rewards"), choose_engine(engine, game.verified)
    task = Task(
        game, chosen, guided, _ppo_changes(sets or []), steps, seed, term_files, engine, attempt_locally, cores, cores
    )
    # This checks the settings too, before any folder is made.
    measure = task.settings(space.scheme, "input", steps, seed).measure_of_progress
    # The search keeps a copy of what it wrote, and replaces only that.
    copy = folder / "written.toml"

    def may_replace() -> bool:
        return force or (out.is_file() and copy.is_file() and out.read_bytes() == copy.read_bytes())

    def write(amounts: Amounts, note: str) -> None:
        text = space.as_toml(amounts, extends, note)
        with new_file(out, overwrite=may_replace()) as file:
            file.write_text(text, encoding="utf-8")
        copy.write_text(text, encoding="utf-8")

    if out.exists() and not may_replace():
        raise InputError(f"{out} already exists. Choose another name, or pass --force to replace it.")
    with ExitStack() as stack:
        if ray:
            from training.experiments.cluster import attempt_on_ray, cluster_cores, connected

            stack.enter_context(connected(ray))
            task = task._replace(attempt=attempt_on_ray, at_once=cluster_cores())
        folder.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(folder / ".lock").acquire(timeout=3))
        except Timeout:
            raise InputError(f"Another command is tuning {out}. Wait for it, or use another --out.") from None
        board = stack.enter_context(TuningBoard())
        tuner = Tuner(task, space, folder, minutes, board.listener)
        notice(
            f"Tuning {space.scheme.name} on {chosen.name} with guidance '{guided}' for {minutes:g} minutes, in {folder}"
        )
        try:
            lead = tuner.search()
            amounts, hunted = tuner.last_hunts(lead.amounts)
            if exploits := winning_exploits(hunted):
                proof = exploits[0].save(folder / "exploit.parquet")
                notice(f"No scheme was written: an exploit still beats winning. {exploits[0].message} See {proof}.")
                blamed = ", ".join(exploits[0].terms) or "the term that pays"
                notice(f"Run this again to shrink {blamed} further, or free it and use another --out.")
                raise typer.Exit(FOUND_SOMETHING)
            before, after = tuner.confirm(amounts)
        except OSError as error:
            raise InputError(
                f"Cannot write in {folder}: {error}. Make room, and run the same command to go on."
            ) from None
        except KeyboardInterrupt:
            is_confirmed = copy.is_file() and _UNCONFIRMED not in copy.read_text(encoding="utf-8")
            if not is_confirmed and (best := tuner.lead):
                write(space.capped(best.amounts, tuner.caps), _UNCONFIRMED)
                notice(f"Wrote the best so far, unconfirmed, to {out}.")
            notice("Stopped. To go on, run the same command.")
            raise
        outcome = judge(
            space, tuner.trials.results(), lead, amounts, tuner.caps, hunted, before, after, measure, tuner.hunt_input
        )
        write({each.term: each.after for each in outcome.changes}, outcome_note(outcome, chosen.name, guided))
    if as_json:
        print_json({"scheme": str(out), "game": game.name, "scenario": chosen.name, **outcome_facts(outcome)})
    else:
        print_outcome(outcome, out)
    options = [
        f"--scheme={out}",
        *[f"--scenario={scenario}"] * bool(scenario),
        f"--guidance={guided}",
        f"--steps={steps}",
    ]
    options += [
        *(f"--set={text}" for text in sets or []),
        *(f"--terms={file}" for file in terms or []),
        *[f"--rom={rom}"] * bool(rom),
    ]
    notice(f"Next: triforce train {shlex.join(options)}")
    if outcome.verdict == "worse":
        raise typer.Exit(FOUND_SOMETHING)


def _seen_from(out: Path, scheme: str) -> str:
    """What the new file calls the scheme that it extends."""
    from rewards.schemes import BUILT_IN_SCHEMES, lineage

    if out.exists() and any(out.samefile(file) for file in lineage(scheme)):
        raise InputError(f"The new scheme builds on {out}, so it cannot replace it. Choose another --out.")
    if scheme in BUILT_IN_SCHEMES:
        return scheme
    path = Path(os.path.relpath(Path(scheme).resolve(), out.parent.resolve())).as_posix()
    return f"./{path}" if path in BUILT_IN_SCHEMES else path


def _ppo_changes(sets: list[str]) -> dict[str, str]:
    from training.experiments.plan import PPO_KEYS

    changes = dict(map(split_setting, sets))
    for key in changes.keys() - {*PPO_KEYS}:
        raise InputError(
            f"{key[:100]!r} is not a setting of PPO. Change the scheme in its file. {nearest(key, PPO_KEYS)}"
        )
    return changes
