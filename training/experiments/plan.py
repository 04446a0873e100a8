"""From a command line's schemes, changes and seeds to run folders that are ready to train."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from data.assignments import parse_value, split_setting, split_sweep
from data.documents import convert
from data.errors import InputError, nearest
from data.files import numbered_names
from replay.zelda.actions import choices
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario
from rewards import Scheme, TermFile
from training.agent import Trained
from training.experiments.transfer import identify, require_fit
from training.observation import usual_groups
from training.runs.folder import SETTINGS, Run, find_runs
from training.runs.job import Job
from training.runs.settings import PPO_KEYS, Demonstration, PPOSettings, RunSettings

MOST_RUNS: Final = 1000
RUNS: Final = Path("runs")

Changes = dict[str, str]


def combine_changes(sets: Sequence[str], sweeps: Sequence[str], runs_of_each: int) -> list[Changes]:
    """Every combination of the swept values, each with all that is set."""
    choices: dict[str, list[str]] = {}
    for key, values in [*((key, [value]) for key, value in map(split_setting, sets)), *map(split_sweep, sweeps)]:
        if key in choices:
            raise InputError(f"{key} is given twice. To try several values, use --sweep {key}=A,B")
        choices[key] = list(dict.fromkeys(values))
    combinations = list(itertools.islice(itertools.product(*choices.values()), MOST_RUNS + 1))
    if len(combinations) * runs_of_each > MOST_RUNS:
        raise InputError(f"That is over the limit of {MOST_RUNS:,} runs. Use fewer seeds or values.")
    return [dict(zip(choices, values, strict=True)) for values in combinations]


def plan_run(
    game: Game,
    scenario: Scenario,
    scheme: Scheme,
    changes: Changes,
    steps: int | None,
    minutes: float | None = None,
    *,
    guidance: str | None = None,
    source: Trained | None = None,
    starts: Demonstration | None = None,
    also: Sequence[Scenario] = (),
) -> RunSettings:
    known = [*PPO_KEYS, *scheme.to_plain(), *scheme.catalogue]
    for key in changes:
        if key.split(".")[0] not in known:
            raise InputError(f"{key[:100]!r} is not a setting of PPO or of a scheme. {nearest(key, known)}")
    ppo = {key: parse_value(text) for key, text in changes.items() if key.split(".")[0] in PPO_KEYS}
    chosen = scheme.with_overrides({key: parse_value(text) for key, text in changes.items() if key not in ppo})
    if "schedule_at" in changes:
        raise InputError("schedule_at is for rescoring. In training, a schedule follows the run, so leave it out.")
    guided = scenario.choose_guidance(guidance, source.run.settings.guidance if source else "hints")
    if source:
        ppo.setdefault("hidden", list(source.run.settings.ppo.hidden))
        ppo.setdefault("attention", source.run.settings.ppo.attention)
    for index, other in enumerate(also):
        other.choose_guidance(guided)
        if any(other.name == earlier.name for earlier in also[:index]):
            raise InputError(f"Two scenarios of --also are called {other.name}. Give one of them another `name`.")
    learner, menu = convert(ppo, PPOSettings, "--set"), any(each.menu for each in (scenario, *also))
    if starts and learner.practice:
        raise InputError("--starts and practice both choose where episodes start. Give one of them.")
    settings = RunSettings(
        game=game.name,
        rom_sha1=game.sha1,
        scheme_name=chosen.name,
        changes=changes,
        scenario_name=scenario.name,
        seed=0,
        steps=steps,
        minutes=minutes,
        guidance=guided,
        observation=usual_groups(guided, menu, bool(learner.attention)),
        actions=choices(menu or bool(learner.attention)),
        started_from=identify(source) if source else None,
        starts=starts,
        term_hashes=chosen.term_hashes,
        ppo=learner,
        scheme=chosen.to_plain(),
        scenario=scenario.as_data(),
        also=tuple(other.as_data() for other in also),
    )
    if source:
        require_fit(source, settings)
    return settings


def with_seeds(variants: Sequence[RunSettings], first: int, count: int) -> list[RunSettings]:
    """Seed by seed, so that a grid that is cut short still has every variant."""
    return [replace(variant, seed=seed) for seed in range(first, first + count) for variant in variants]


def reopen(
    folder: Path, game: Game, terms: tuple[TermFile, ...], steps: int | None, minutes: float | None
) -> list[Run]:
    """The run in a folder, or all those below it, checked for going on, and given any new length."""
    runs = find_runs([folder]) if folder.is_dir() and not (folder / SETTINGS).exists() else []
    runs = sorted(runs, key=lambda run: run.settings.seed) or [Run.open(folder)]
    if steps or minutes:
        runs = [Run(run.folder, replace(run.settings, steps=steps, minutes=minutes)) for run in runs]
    unfinished = [run for run in runs if not run.finished]
    for run in unfinished:
        Job(run, game, terms).load()
    for run in unfinished if steps or minutes else ():
        with run.claimed():
            run.write_settings()
    return runs


def create_run(settings: RunSettings, folder: Path | None = None) -> Run:
    """A new run: in `folder`, or else under the first free name in `runs/`."""
    candidates = [folder] if folder else _numbered(RUNS, settings.scheme_name)
    if run := _settle(settings, candidates, reuse=False):
        return run
    cure = f"Go on with it by `--resume {folder}`, or choose" if Path(folder or "", SETTINGS).exists() else "Choose"
    raise InputError(f"{folder} already exists, and a run overwrites nothing. {cure} another --out.")


def create_grid(grid: Sequence[RunSettings], parent: Path | None = None) -> list[Run]:
    """A folder for each run. One that an earlier command made with the same settings is taken up again."""
    runs = {}
    for settings in grid:
        task: list[str] = [settings.guidance] if settings.guidance != "hints" else []
        task += ["starts"] if settings.starts else []
        name = "_".join([settings.scheme_name, *task, *map("=".join, settings.changes.items())])[:100]
        run = _settle(settings, _numbered(parent or RUNS, f"{name}_seed{settings.seed}"), reuse=True)
        assert run, "numbered names never run out"
        runs[run.folder] = run
    return list(runs.values())


def _numbered(parent: Path, name: str) -> Iterator[Path]:
    name = re.sub(r"[^\w.=,+-]", "", name).lstrip(".") or "run"
    return (parent / each for each in numbered_names(name))


def _settle(settings: RunSettings, candidates: Iterable[Path], reuse: bool) -> Run | None:
    for folder in candidates:
        run = Run(folder, settings)
        if run.is_vacant():
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(InputError), run.claimed():
                if run.is_vacant():  # or another command came first
                    run.write_settings()
                    return run
        if reuse and (folder / SETTINGS).exists() and Run.open(folder).settings == settings:
            return run
    return None
