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
from triforce_cli.options import EngineOption, GuidanceOption, JsonOption, RomOption, WorkersOption
from triforce_cli.tables import counted
from triforce_cli.terminal import notice, print_json, results, working

if TYPE_CHECKING:
    from replay.search.exploring import Exploration

DEFAULT_MINUTES = 10


def explore(
    scenario: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="What to win.", show_default="first-triforce")
    ] = None,
    guidance: GuidanceOption = None,
    minutes: Annotated[float | None, typer.Option(help="The longest that it may search.", show_default="10")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="The same, in steps.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**63 - 1, show_default="a new one")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The trace; its route goes beside.", show_default="explored/SCENARIO.parquet"
        ),
    ] = None,
    rom: RomOption = None,
    engine: EngineOption = "auto",
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search for a win. Writes it as a trace, and its route as a scenario to train on."""
    from data.batches import ended
    from data.writer import TraceWriter
    from replay.cores import available_cores
    from replay.env.environment import Environment
    from replay.search import exploring
    from replay.search.routes import WALKS, route_taken
    from replay.zelda.games import load_game
    from replay.zelda.tasks.scenario import DEFAULT_SCENARIO, load_scenario

    if minutes is not None and not 0 < minutes < math.inf:
        raise InputError(f"--minutes is {minutes}. Give a number above 0.")
    seconds = 60 * (minutes or DEFAULT_MINUTES) if minutes or not steps else None
    seed = secrets.randbelow(10**9) if seed is None else seed
    game = load_game(rom)
    task = load_scenario(scenario or DEFAULT_SCENARIO, game)
    path = out or _free_name(Path(scenario or DEFAULT_SCENARIO).stem)
    route_file = path.with_suffix(".toml")
    if path == route_file:
        raise InputError(f"--out names the trace, as in {path.with_suffix('.parquet')}. The route goes beside it.")
    for output in path, route_file:
        if output.exists():
            raise InputError(f"{output} already exists, and a search overwrites nothing. Choose another --out.")
    require_writable(path.parent)
    engine, cores = choose_engine(engine, game.verified), workers or available_cores()
    latest: Exploration | None = None
    with (
        Environment(
            game, task, ENGINES[engine].batch * cores, seed=seed, guidance=guidance, engine=engine, workers=cores
        ) as environment,
        working("Searching") as show,
    ):

        def watch(so_far: "Exploration") -> None:
            nonlocal latest
            latest, done = so_far, max(so_far.seconds / (seconds or math.inf), so_far.steps / (steps or math.inf))
            show(f"{counted(so_far.rooms, 'room')} in {counted(so_far.steps, 'step')}", done)

        try:
            latest = found = exploring.explore(environment, seconds, steps, watch)
        except KeyboardInterrupt:
            notice(f"Stopped, with seed {seed}." + f" The episode that got furthest is in {path}." * bool(latest))
            raise
        finally:
            if latest:
                rows = ended(environment.rows_along(latest.trail, latest.trail.origin))
                with TraceWriter(path, environment.trace_info("explore")) as writer:
                    writer.write(rows)

        route = None
        try:
            if found.won and environment.guidance == "none":
                route = route_taken(game, task, rows, engine, cores, lambda legs: show(f"Shortening {legs} legs", 1))
        except InputError as error:
            notice(f"No scenario was written. {error}")
    taken = route.scenario if route else None
    if found.won and environment.guidance != "none":  # a guided search keeps to its own route
        taken = task
    if taken:
        with new_file(route_file) as file:
            file.write_text(taken.as_toml(), encoding="utf-8")

    if as_json:
        files = {"path": str(path), "scenario": str(route_file) if taken else None}
        facts = {name: getattr(found, name) for name in ("won", "rooms", "steps", "frames", "seconds")}
        setting = {"game": game.name, "guidance": environment.guidance, "seed": seed}
        print_json({**files, **facts, **setting, "walked": route.walked if route else None})
        return
    length = counted(len(found.trail.actions), "step")
    lines = [
        f"Searched {task.name} ({game.name}, guidance {environment.guidance}, seed {seed}): "
        f"{counted(found.steps, 'step')} in {counted(found.rooms, 'room')}, in {found.seconds:.0f} s.",
        f"A win of {length} is in {path}" if found.won else f"It found no win. The furthest episode is in {path}",
    ]
    if route:
        lines.append(f"Its route, of {counted(len(route.scenario.route), 'leg')} without detours, is in {route_file}")
        lines.append(f"With its health refilled, the guide won {route.walked} of {WALKS} episodes along it.")
    results.print("\n".join(lines), soft_wrap=True)
    with_rom = [f"--rom={rom}"] * bool(rom)
    if route and route.walked:
        notice(f"Next: triforce train {shlex.join([f'--scenario={route_file}', '--guidance=rewards', *with_rom])}")
    elif found.won:
        options = [*[f"--scenario={scenario}"] * bool(scenario), f"--guidance={environment.guidance}", *with_rom]
        notice(f"Next: triforce train {shlex.join([f'--starts={path}', *options])}")
    else:
        notice("With no win there is no route. Give more --minutes, or try another --seed.")


def _free_name(stem: str) -> Path:
    paths = (Path("explored", f"{name}.parquet") for name in numbered_names(stem))
    return next(path for path in paths if not (path.exists() or path.with_suffix(".toml").exists()))
