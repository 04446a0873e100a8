"""`triforce record`: play episodes and keep them as a trace."""

import secrets
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from data.errors import InputError, nearest
from replay.console.engines import choose_engine
from triforce_cli.options import (
    DEFAULT_SCHEME,
    EngineOption,
    GuidanceOption,
    JsonOption,
    RomOption,
    SeedOption,
    TermsOption,
    WorkersOption,
)
from triforce_cli.sources import chosen_schemes, scenario_of_run
from triforce_cli.tables import counted
from triforce_cli.terminal import notice, notices, print_json, results

if TYPE_CHECKING:
    from training.agent import Trained

DEFAULT_EPISODES = 100
POLICIES = ("guide", "random", "human", "pretrained")


def record(
    scenario: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="What to play.", show_default="a run's own, or first-triforce"),
    ] = None,
    policy: Annotated[
        str, typer.Option(metavar="NAME|RUN", help="random, guide, human, pretrained, a run or one of its checkpoints.")
    ] = "guide",
    guidance: GuidanceOption = None,
    mistakes: Annotated[float, typer.Option(help="The share of the guide's steps that are random.")] = 0.05,
    steps: Annotated[int | None, typer.Option(min=1, help="Stop after exactly this many steps.")] = None,
    episodes: Annotated[int | None, typer.Option(min=1, show_default=str(DEFAULT_EPISODES))] = None,
    seed: SeedOption = None,
    rom: RomOption = None,
    engine: EngineOption = "auto",
    workers: WorkersOption = None,
    out: Annotated[Path | None, typer.Option(show_default="traces/SCENARIO-POLICY.parquet")] = None,
    scheme: Annotated[
        list[str] | None, typer.Option(metavar="NAME|FILE", help="What a human sees paid.", show_default=DEFAULT_SCHEME)
    ] = None,
    terms: TermsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play episodes, and keep each step's RAM as a trace."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    from data.writer import TraceWriter
    from replay.env.environment import trace_info
    from replay.env.policies import guide
    from replay.env.recording import play
    from replay.env.surveying import open_scenario
    from replay.zelda.games import load_game
    from replay.zelda.tasks.scenario import DEFAULT_SCENARIO
    from triforce_cli.keeping import keep, outcomes

    if steps and episodes:
        raise InputError("--steps and --episodes both say when to stop. Give one of them.")
    if not 0 <= mistakes <= 1:
        raise InputError(f"--mistakes is {mistakes}. Give a share from 0 to 1.")
    is_human = policy == "human"
    if (scheme or terms) and not is_human:
        raise InputError("--scheme and --terms are for --policy human. A trace holds no rewards: `rescore` adds them.")
    if is_human and engine == "headless":
        raise InputError("The headless engine draws no picture, so a human cannot play on it. Leave out --engine.")
    episodes = episodes or (None if steps or is_human else DEFAULT_EPISODES)
    seed = secrets.randbelow(10**9) if seed is None else seed
    game = load_game(rom)
    engine = choose_engine("retro" if is_human and engine == "auto" else engine, game.verified)
    trained = _find_trained(policy)
    chosen = scenario_of_run(trained, game, scenario) if trained else open_scenario(scenario or DEFAULT_SCENARIO, game)
    guided = chosen.choose_guidance(guidance, trained.run.settings.guidance if trained else "hints")
    policy_name = _policy_name(policy, trained)
    if policy == "guide" and guided == "none":
        notice("With no route the guide only wanders and fights.")
    if is_human:
        from triforce_cli.pictures.window import play_in_window

        schemes = chosen_schemes(scheme or [DEFAULT_SCHEME], None, terms)
        pieces = play_in_window(game, chosen, schemes, seed=seed, episodes=episodes, steps=steps, guidance=guided)
    else:
        player = trained.agent(guided) if trained else guide(mistakes if policy == "guide" else 1)
        pieces = play(
            game,
            chosen,
            player,
            seed=seed,
            episodes=episodes,
            steps=steps,
            guidance=guided,
            engine=engine,
            workers=workers,
        )

    started = time.perf_counter()
    path = out or Path("traces", f"{Path(scenario or chosen.name).stem}-{policy_name}.parquet")
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=notices, disable=not notices.is_terminal) as progress:
        unit = "steps" if steps else "episodes"
        task = progress.add_task(f"Recording {unit}", total=steps or episodes)
        writer = TraceWriter(path, trace_info(game, chosen, policy_name, seed, guided), numbered=out is None)
        counts = keep(pieces, writer, lambda counts: progress.update(task, completed=counts[unit]))
    seconds = time.perf_counter() - started
    if not counts:
        raise InputError("The window was closed before the first step, so there is no trace.")

    if as_json:
        facts = {"path": str(writer.path), "game": game.name, "engine": engine, "seed": seed}
        print_json({**facts, "scenario": chosen.name, "guidance": guided, **counts, "seconds": seconds})
        return
    results.print(
        f"Recorded {counted(counts['episodes'], 'episode')} of {chosen.name} ({game.name}, seed {seed}) "
        f"in {writer.path}\n"
        f"{outcomes(counts)}\n{counts['steps']:,} steps, {counts['frames']:,} frames, "
        f"{seconds:.1f} s on the {engine} engine",
        soft_wrap=True,
    )
    notice(f"Next: triforce rescore {shlex.quote(str(writer.path))} --scheme flat --scheme pbrs")


def _find_trained(name: str) -> Trained | None:
    if name not in POLICIES and not Path(name).exists():
        raise InputError(f"'{name}' is neither a run nor a policy ({', '.join(POLICIES)}). {nearest(name, POLICIES)}")
    if name in ("guide", "random", "human"):
        return None
    from training.agent import Trained

    return Trained.find(name)


def _policy_name(policy: str, trained: Trained | None) -> str:
    if trained and Path(policy).is_file():
        return f"{trained.run.folder.resolve().name}-{Path(policy).stem}"
    return Path(policy).resolve().name
