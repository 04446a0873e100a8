"""`triforce train`: PPO on one scheme, or on a grid of schemes, settings and seeds."""

import shlex
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from data.errors import InputError
from data.extras import import_extra
from replay.console.engines import choose_engine
from triforce_cli.options import (
    EngineOption,
    GuidanceOption,
    JsonOption,
    RomOption,
    SchemesOption,
    TermsOption,
    WorkersOption,
)
from triforce_cli.sources import scenario_of_run
from triforce_cli.terminal import notice, print_json, results

if TYPE_CHECKING:
    from replay.zelda.tasks.scenario import Scenario
    from training.runs.folder import Run
    from training.runs.job import Job

Texts = list[str] | None


def train(
    scheme: SchemesOption = None,
    scenario: Annotated[str | None, typer.Option(metavar="NAME|FILE", show_default="first-triforce")] = None,
    also: Annotated[Texts, typer.Option(metavar="NAME|FILE,...", help="Learn these scenarios as well.")] = None,
    guidance: GuidanceOption = None,
    steps: Annotated[
        int | None, typer.Option(min=1, max=10**12, help="The length of each run.", show_default="2,000,000 in a grid")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="The same, by the clock.", show_default="3 for one run")] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**62, show_default="0")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="Train with this many seeds, from --seed up.")] = None,
    sets: Annotated[Texts, typer.Option("--set", metavar="KEY=VALUE", help="Change a scheme or PPO setting.")] = None,
    sweep: Annotated[Texts, typer.Option(metavar="KEY=A,B,C", help="Train with each of these values.")] = None,
    terms: TermsOption = None,
    rom: RomOption = None,
    engine: EngineOption = "auto",
    workers: WorkersOption = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda"], typer.Option(help="Where the network learns. `auto` takes the faster.")
    ] = "auto",
    out: Annotated[Path | None, typer.Option(metavar="RUN", show_default="a new folder in runs/")] = None,
    start_from: Annotated[
        str | None,
        typer.Option("--from", metavar="RUN", help="Start from the weights of a run, a checkpoint or `pretrained`."),
    ] = None,
    starts: Annotated[
        Path | None, typer.Option(metavar="TRACE", help="Learn backwards along its shortest win, as from `explore`.")
    ] = None,
    resume: Annotated[Path | None, typer.Option(metavar="RUN", help="Go on with a run, or a folder of runs.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on this Ray cluster.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Train an agent with PPO, or compare schemes by training several."""
    from replay.cores import available_cores
    from replay.env.surveying import open_scenario
    from replay.zelda.games import load_game
    from replay.zelda.tasks.scenario import DEFAULT_SCENARIO
    from rewards import TermFile, load_schemes
    from training.agent import Trained
    from training.demonstrations import shortest_win, states_along
    from training.experiments import plan, transfer
    from training.runs.job import Job
    from training.runs.settings import DEFAULT_GRID_STEPS, DEFAULT_MINUTES, DEFAULT_SCHEME

    if minutes is not None and not 0 < minutes < 1e6:
        raise InputError(f"--minutes is {minutes}. Give a number above 0 and below a million.")
    if steps and minutes:
        raise InputError("--steps and --minutes both say when to stop. Give one of them.")
    if resume and any(
        (scheme, scenario, also, guidance, start_from, starts, seed is not None, seeds, sets, sweep, out)
    ):
        raise InputError("--resume keeps a run's settings and folder. With it, only --steps or --minutes can change.")
    game = load_game(rom)
    engine, term_files = choose_engine(engine, game.verified), tuple(map(TermFile.read, terms or []))
    if ray:  # before any folder is made
        import_extra("ray", extra="ray", purpose="--ray")
    elif device == "cuda":
        from training.ppo.devices import candidate_devices

        candidate_devices(device)

    if resume:
        runs = plan.reopen(resume, game, term_files, steps, minutes)
        is_grid = runs[0].folder != resume
    else:
        source = Trained.find(start_from) if start_from else None
        if source and not (starts and scenario):
            chosen = scenario_of_run(source, game, scenario)
        else:
            chosen = open_scenario(scenario or DEFAULT_SCENARIO, game, for_search=bool(starts))
        others = [open_scenario(name, game) for name in _listed(also or [])]
        own = [source.run.scheme(term_files, or_else="name another --scheme")] if source and not scheme else []
        schemes = own or load_schemes(scheme or [DEFAULT_SCHEME], term_files=term_files)
        is_grid = len(schemes) > 1 or bool(seeds or sweep)
        if not (steps or minutes):
            steps, minutes = (DEFAULT_GRID_STEPS, None) if is_grid else (None, DEFAULT_MINUTES)
        win = shortest_win(starts, game) if starts else None
        variants = [
            plan.plan_run(
                game, chosen, each, changes, steps, minutes, guidance=guidance, source=source, starts=win, also=others
            )
            for changes in plan.combine_changes(sets or [], sweep or [], len(schemes) * (seeds or 1))
            for each in schemes
        ]
        if win:  # it is checked before any folder is made
            states_along(win, game, chosen, variants[0].guidance, schemes[0], engine)
        grid = plan.with_seeds(variants, seed or 0, seeds or 1)
        runs = plan.create_grid(grid, out) if is_grid else [plan.create_run(grid[0], out)]
        if source:
            for run in runs:
                transfer.hand_down(source, run, len(Job(run, game, term_files).load()[0].heads))
    folder = runs[0].folder if not is_grid else resume or out or plan.RUNS

    jobs = [Job(run, game, term_files, engine, device=device) for run in runs if not run.finished]
    if len(jobs) < len(runs):
        notice(f"Skipping {len(runs) - len(jobs)} of {len(runs)} runs, already finished.")
    if ray:
        jobs = [job._replace(workers=workers or 1) for job in jobs]
    # Hints repeat what a run's folder does not hold.
    with_rom = ["--rom", str(rom)] if rom else []
    with_terms = [f"--terms={file}" for file in terms or []]
    go_on = ["triforce", "train", "--resume", str(folder), *with_rom, *with_terms]
    try:
        if jobs and (ray or is_grid):
            _train_grid(jobs, workers or available_cores(), ray)
        elif jobs:
            _train_one(jobs[0]._replace(workers=workers or available_cores()))
    except KeyboardInterrupt:
        notice(f"Stopped. To go on, run: {shlex.join(go_on)}")
        raise
    _summarise(folder, runs, is_grid, as_json)
    notice(f"Next: {shlex.join(['triforce', 'report', str(folder), *with_terms])}")
    if not is_grid:
        metrics = runs[0].metrics()
        task = _task_options(Job(runs[0], game, term_files), scenario, also)
        grid_of = f"--scheme flat --scheme pbrs --seeds 3 --steps {metrics['steps'][-1]:.0f}"
        notice(
            f"  keep its play:   {shlex.join(['triforce', 'record', '--policy', str(folder), *with_rom])}\n"
            f"  train it longer: {shlex.join(go_on)} --minutes {max(20, round(metrics['seconds'][-1] / 30))}\n"
            f"  compare schemes: {shlex.join(['triforce', 'train', *task, *with_rom])} {grid_of}"
        )


def _task_options(job: Job, scenario: str | None, also: Texts) -> list[str]:
    """Those that give another scheme the same task and learner. A run holds its scenarios, but not their files."""
    from replay.env.surveying import open_scenario
    from replay.zelda.tasks.scenario import DEFAULT_SCENARIO, built_in_scenarios

    def name_of(held: Scenario) -> str:
        is_built_in = held.name in built_in_scenarios(job.game.name) and open_scenario(held.name, job.game) == held
        return held.name if is_built_in else f"{held.name}.toml"

    settings, named = job.run.settings, scenario or name_of(job.load()[1])
    options = ["--scenario", named] if named != DEFAULT_SCENARIO else []
    options += ["--guidance", settings.guidance] if settings.guidance != "hints" else []
    options += [f"--also={each}" for each in also or map(name_of, job.other_scenarios())]
    return options + [
        f"--set={key}={text}" for key, text in settings.changes.items() if key not in settings.scheme_changes
    ]


def _listed(texts: list[str]) -> list[str]:
    """Each is a file, or else names with commas between them."""
    from training.runs.settings import MOST_ALSO

    names = [name.strip() for text in texts for name in ([text] if Path(text).is_file() else text.split(","))]
    if len(names := list(dict.fromkeys(filter(None, names)))) > MOST_ALSO:
        raise InputError(f"--also names {len(names)} scenarios. Give at most {MOST_ALSO}.")
    return names


def _train_one(job: Job) -> None:
    from training.ppo.trainer import train
    from triforce_cli.dashboard import RunBoard

    settings = job.run.settings
    length = f"{settings.steps:,} steps" if settings.steps else f"{settings.minutes:g} minutes"
    guided = "" if settings.guidance == "hints" else f" with guidance '{settings.guidance}'"
    notice(f"Training {settings.scheme_name} on {settings.scenario_name}{guided} for {length}, in {job.run.folder}")
    with RunBoard(job.run, job.load()[1]) as board, closing(train(job)) as updates:
        for metrics in updates:
            board.show(metrics)


def _train_grid(jobs: list[Job], cores: int, ray: str | None) -> None:
    from training.experiments.grid import attempt_locally, train_grid
    from triforce_cli.dashboard import GridBoard
    from triforce_cli.tables import counted

    place: AbstractContextManager[None]
    if ray:
        from training.experiments.cluster import MOST_AT_ONCE, attempt_on_ray, connected

        place, attempt, at_once = connected(ray), attempt_on_ray, MOST_AT_ONCE  # Ray queues what does not fit
    else:
        # Whole runs share out the cores with no waiting between them; only spare cores become threads.
        jobs = [job._replace(workers=max(1, cores // len(jobs))) for job in jobs]
        place, attempt, at_once = nullcontext(), attempt_locally, cores
    notice(f"Training {counted(len(jobs), 'run')}, {'on Ray' if ray else f'{min(at_once, len(jobs))} at a time'}")
    with place, GridBoard([job.run for job in jobs]) as board:
        train_grid(jobs, attempt, at_once, board.show)


def _summarise(folder: Path, runs: list[Run], is_grid: bool, as_json: bool) -> None:
    from training.runs.metrics import latest_of_others
    from triforce_cli.report.runs import FEW_TURNS, print_comparisons
    from triforce_cli.tables import figure, percent, rate

    results_of = [_result(run) for run in runs]
    steps, seconds = (sum(each[name] for each in results_of) for name in ("steps", "seconds"))
    evaluation = {name: sum(each["evaluation"][name] for each in results_of) for name in ("episodes", "wins")}
    if as_json:
        facts = {"run": str(folder), "game": runs[0].settings.game, "steps": steps, "seconds": seconds}
        print_json({**facts, "evaluation": evaluation, "runs": results_of})
    elif is_grid:
        from training.runs.comparison import compare_runs

        print_comparisons(compare_runs(runs))
    else:
        progress, found = results_of[0]["progress"], results_of[0]["found"]
        how_far = f"{figure(found, 1)} finds" if progress is None else f"{percent(progress)} of the route done"
        results.print(
            f"Trained {steps:,} steps in {seconds:,.0f} s ({steps / seconds:,.0f} steps/s), in {folder}\n"
            f"On unseen seeds it won {rate(evaluation['wins'], evaluation['episodes'])}, with {how_far} on average",
            soft_wrap=True,
        )
        others = latest_of_others(runs[0].metrics())
        for name, (wins, episodes) in others.items():
            won = f"won {rate(wins, episodes)}" if episodes else "no whole episode ended"
            results.print(f"  {name}, in the last tenth of training: {won}", soft_wrap=True)
        if not all(episodes for _, episodes in others.values()):
            results.print(f"  {FEW_TURNS}", soft_wrap=True)
        if win := runs[0].settings.starts:
            step = runs[0].metrics()["start_step"][-1]
            results.print(
                f"Along the win of {len(win.actions):,} steps, its starts have moved back to step {step:,.0f}"
            )


def _result(run: Run) -> dict[str, Any]:
    """A finished run's length, and the rates of its evaluation."""
    metrics = run.metrics()
    if not (evaluation := run.evaluation(metrics)):
        raise InputError(
            f"{run.folder} changed while it was evaluated. Go on with: triforce train --resume {run.folder}"
        )
    length = {"done": run.share_done(metrics), "steps": evaluation.steps, "seconds": float(metrics["seconds"][-1])}
    rates = {"progress": None, "found": None} | {
        name: evaluation.rate(name) for name in ("wins", run.settings.measure_of_progress)
    }
    counts = {"episodes": evaluation.episodes, "wins": evaluation.wins, "seed": evaluation.seed}
    return {"run": str(run.folder), **length, **rates, "evaluation": counts}
