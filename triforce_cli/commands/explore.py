"""`triforce explore`: a way through a scenario, found by search."""

import math
import secrets
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from data.errors import InputError
from data.files import new_file, numbered_names, require_writable
from replay.console.engines import ENGINES, choose_engine
from triforce_cli.options import (
    EngineOption,
    GuidanceOption,
    JsonOption,
    RomOption,
    SearchStepsOption,
    SeedOption,
    WorkersOption,
)
from triforce_cli.tables import counted
from triforce_cli.terminal import notice, print_json, results, working

if TYPE_CHECKING:
    from replay.search.exploring import Exploration
    from replay.search.routes import FoundRoute

DEFAULT_MINUTES = 10


def explore(
    scenario: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="What to win.", show_default="first-triforce")
    ] = None,
    guidance: GuidanceOption = None,
    minutes: Annotated[
        float | None,
        typer.Option(help="Search this long at most, and shorten a win meanwhile.", show_default="10, or to a win"),
    ] = None,
    steps: SearchStepsOption = None,
    seed: SeedOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The trace; its route goes beside.", show_default="explored/SCENARIO.parquet"
        ),
    ] = None,
    resume: Annotated[Path | None, typer.Option(metavar="FILE", help="Go on with the search that wrote this.")] = None,
    rom: RomOption = None,
    engine: EngineOption = "auto",
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search for a win. Writes it as a trace, and its route as a scenario to train on."""
    from replay.cores import available_cores
    from replay.env.environment import Environment
    from replay.env.surveying import open_scenario
    from replay.search import exploring
    from replay.search.keeping import Keeper, read_search
    from replay.search.routes import route_taken
    from replay.zelda.games import load_game
    from replay.zelda.tasks.scenario import DEFAULT_SCENARIO

    if minutes is not None and not 0 < minutes < math.inf:
        raise InputError(f"--minutes is {minutes}. Give a number above 0.")
    if resume and (scenario or guidance or seed is not None or out):
        raise InputError("--resume keeps the search's own scenario, guidance, seed and file. Leave those out.")
    seconds = 60 * (minutes or DEFAULT_MINUTES) if minutes or not steps else None
    game, earlier = load_game(rom), None
    if resume:
        task, guidance, earlier = read_search(resume, game)
        path, seed = resume, earlier.seed
    else:
        task, seed = (
            open_scenario(scenario or DEFAULT_SCENARIO, game, for_search=True),
            secrets.randbelow(10**9) if seed is None else seed,
        )
        path = out or _free_name(Path(scenario or DEFAULT_SCENARIO).stem)
        _require_free(path)
    route_file = path.with_suffix(".toml")
    require_writable(path.parent)
    engine, cores = choose_engine(engine, game.verified), workers or available_cores()
    with (
        Environment(
            game, task, ENGINES[engine].batch * cores, seed=seed, guidance=guidance, engine=engine, workers=cores
        ) as environment,
        working("Searching") as show,
    ):
        keeper, guided = Keeper(environment, path, earlier), environment.guidance != "none"

        latest = "nothing was searched"

        def watch(so_far: Exploration) -> None:
            nonlocal latest
            show(latest := _progress(so_far, len(task.route) * guided), so_far.share_spent)
            keeper.offer(so_far.best)

        try:
            found = exploring.explore(environment, seconds, steps, watch, shorten=bool(minutes), earlier=earlier)
        except KeyboardInterrupt:
            keeper.save()
            notice(f"Stopped: {latest}.")
            if path.exists():
                notice(f"Go on with: triforce explore {shlex.quote(f'--resume={path}')}")
            raise
        keeper.offer(found.best)
        keeper.save()

        route = None
        try:
            if found.best.won and not guided and not route_file.exists():
                rows = keeper.rows()
                route = route_taken(game, task, rows, engine, cores, lambda legs: show(f"Shortening {legs} legs", 1))
        except InputError as error:
            notice(f"No scenario was written. {error}")
    taken = route.scenario if route else task if found.best.won and guided else None  # a guided search keeps to its own
    if taken and not route_file.exists():
        with new_file(route_file) as file:
            file.write_text(taken.as_toml(), encoding="utf-8")

    if as_json:
        files = {"path": str(path), "scenario": str(route_file) if found.best.won and route_file.exists() else None}
        facts = {name: getattr(found, name) for name in ("rooms", "steps", "frames", "seconds", "first_win", "passes")}
        episode = {"won": found.best.won, "episode_frames": found.best.frames, "pieces": found.pieces}
        setting = {"game": game.name, "guidance": environment.guidance, "seed": seed}
        print_json({**files, **episode, **facts, **setting, "walked": route.walked if route else None})
        return
    results.print(f"Searched {task.name} ({game.name}, guidance {environment.guidance}, seed {seed}): ", end="")
    results.print(_summary(found, route, path), soft_wrap=True)
    with_rom = [f"--rom={rom}"] * bool(rom)
    if route and route.walked:
        notice(f"Next: triforce train {shlex.join([f'--scenario={route_file}', '--guidance=rewards', *with_rom])}")
    elif resume and guided and not found.passes:
        notice("It had won already. Give --minutes, and it looks for a quicker win.")
    elif found.best.won:
        named = route_file if resume and guided else scenario
        options = [*[f"--scenario={named}"] * bool(named), f"--guidance={environment.guidance}", *with_rom]
        notice(f"Next: triforce train {shlex.join([f'--starts={path}', *options])}")
    else:
        notice(f"With no win there is no route. Next: triforce explore {shlex.join([f'--resume={path}', *with_rom])}")


def _progress(so_far: Exploration, legs: int) -> str:
    where = f"leg {so_far.leg} of {legs}" if legs else counted(so_far.rooms, "room")
    best = f"won in {_clock(so_far.best.frames)}" if so_far.best.won else counted(so_far.best.pieces, "piece")
    return f"pass {so_far.passes}, {where}, {counted(so_far.steps, 'step')}, {best}"


def _summary(found: Exploration, route: FoundRoute | None, path: Path) -> str:
    from replay.search.routes import WALKS
    from replay.zelda.ram.state import place_name

    best = found.best
    length = f"{counted(len(best.trail.actions), 'step')}, {_clock(best.frames)} of play,"
    lines = [f"{counted(found.steps, 'step')} in {counted(found.rooms, 'room')}, in {found.seconds:.0f} s."]
    if best.won:
        lines.append(f"A win of {length} is in {path}")
    else:
        lines.append(f"It found no win. The furthest episode, of {length} is in {path}")
        lines.append(f"It ends in {place_name(best.place)}, with {counted(best.pieces, 'piece')} of the Triforce.")
    if route:
        legs = counted(len(route.scenario.route), "leg")
        lines.append(f"Its route, of {legs} without detours, is in {path.with_suffix('.toml')}")
        lines.append(f"With its health refilled, the guide won {route.walked} of {WALKS} episodes along it.")
    return "\n".join(lines)


def _clock(frames: int) -> str:
    from replay.pad import FRAMES_PER_SECOND

    return "{}:{:02}".format(*divmod(round(frames / FRAMES_PER_SECOND), 60))


def _require_free(path: Path) -> None:
    if path.suffix == ".toml":
        raise InputError(f"--out names the trace, as in {path.with_suffix('.parquet')}. The route goes beside it.")
    for output, role in (path, "trace"), (path.with_suffix(".toml"), "route"):
        if output.exists():
            raise InputError(
                f"{output} already exists, and the {role} would go there. Choose another --out, or --resume."
            )


def _free_name(stem: str) -> Path:
    paths = (Path("explored", f"{name}.parquet") for name in numbered_names(stem))
    return next(path for path in paths if not (path.exists() or path.with_suffix(".toml").exists()))
