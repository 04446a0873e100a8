"""Says what went wrong in runs, and which command to try next."""

import shlex
from collections.abc import Iterator

from replay.zelda.tasks.scenario import built_in_scenarios
from rewards.schemes import BUILT_IN_SCHEMES
from training.runs.diagnosis import Diagnosis
from training.runs.folder import BEST, Run
from training.runs.identity import fingerprint, run_content, scenario_content

Diagnoses = list[tuple[Run, list[Diagnosis] | None]]

HEADING = "What went wrong"


def next_command(run: Run, diagnosis: Diagnosis) -> str:
    """A run holds its scheme and scenario, but not where their files were."""
    settings = run.settings
    if diagnosis.remedy == "best":
        return shlex.join(["triforce", "record", f"--policy={run.folder / BEST}"])
    scheme = settings.scheme_name if settings.scheme_name in BUILT_IN_SCHEMES else f"{settings.scheme_name}.toml"
    is_built_in = settings.scenario_name in built_in_scenarios(settings.game)
    scenario = settings.scenario_name if is_built_in else f"{settings.scenario_name}.toml"
    options = [f"--scheme={scheme}", f"--scenario={scenario}", f"--guidance={settings.guidance}"]
    if diagnosis.remedy == "hunt":
        options += [f"--set={key}={value}" for key, value in settings.scheme_changes.items()]
    else:
        options.append("--out=better.toml")
    return shlex.join(["triforce", diagnosis.remedy, *options, *["--terms=YOUR_TERMS.py"] * bool(settings.term_hashes)])


def diagnosis_lines(diagnoses: Diagnoses) -> Iterator[tuple[str, str, str | None]]:
    """A heading, a message and a command for each sign. Seeds that share one are told of once."""
    alike: dict[bytes, list[tuple[Run, Diagnosis]]] = {}
    for run, found in diagnoses:
        for each in found or ():
            sign = fingerprint([run_content(run.settings), scenario_content(run.settings), each.kind, each.term])
            alike.setdefault(sign, []).append((run, each))
    for (run, first), *others in alike.values():
        seeds = f", and {len(others)} more like it" if others else ""
        yield f"{run.folder}{seeds}", first.message, next_command(run, first)
    unchecked = sum(found is None for _, found in diagnoses)
    if not alike and unchecked < len(diagnoses):
        yield "No sign was found", f"of the four that are looked for, in {len(diagnoses) - unchecked} run(s).", None
    if unchecked:
        yield "Not checked", f"{unchecked} run(s) had ended under 300 episodes of training.", None
