"""`triforce audit`: a scheme's exploits, found before any training."""

import shlex
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.padding import Padding
from rich.text import Text

from data.errors import InputError, nearest
from triforce_cli.options import JsonOption, SetOption, TermsOption, TracesArgument, WorkersOption
from triforce_cli.sources import chosen_schemes
from triforce_cli.tables import counted, figure, new_table, percent
from triforce_cli.terminal import notice, notices, print_json, results

if TYPE_CHECKING:
    from rewards.analysis.audit import Audit

FOUND_SOMETHING = 1


def audit(
    scheme: Annotated[str, typer.Option(metavar="NAME|FILE", help="The scheme to audit.")],
    traces: TracesArgument = None,
    sets: SetOption = None,
    terms: TermsOption = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="KIND", help="Leave out a kind of problem.")] = None,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find a scheme's exploits in recorded play. Exits with 1 if there are any."""
    from data.reader import find_traces
    from rewards.analysis import audit as auditing

    ignore = ignore or []
    for kind in ignore:
        if kind not in auditing.KINDS:
            raise InputError(f"There is no kind of problem '{kind}'. {nearest(kind, auditing.KINDS)}")
    (chosen,) = chosen_schemes([scheme], sets, terms)
    found = find_traces(traces or [])
    with notices.status("Auditing"):
        audits = [_without(ignore, each) for each in auditing.audit(found, chosen, workers=workers)]

    problems = [{"game": each.game, **asdict(problem)} for each in audits for problem in each.problems]
    if as_json:
        print_json(
            {
                "scheme": chosen.name,
                "gamma": chosen.gamma,
                "problems": problems,
                "unchecked": [kind for kind in auditing.KINDS if any(kind in each.unchecked for each in audits)],
                "gaps": [{"game": each.game, **asdict(gap)} for each in audits for gap in each.gaps],
                "games": {each.game: _facts(each) for each in audits},
            }
        )
    else:
        for each in audits:
            _print_audit(each)
        examples = (example for each in audits for problem in each.problems for example in problem.examples)
        if example := next(examples, None):
            where = [example.trace, "--episode", str(example.episode), "--step", str(example.first_step)]
            changes = [*(f"--set={text}" for text in sets or []), *(f"--terms={file}" for file in terms or [])]
            notice(f"To see a step: triforce inspect {shlex.join([*where, '--scheme', scheme, *changes])}")
    if problems:
        raise typer.Exit(FOUND_SOMETHING)


def _without(kinds: list[str], audit: Audit) -> Audit:
    problems = [problem for problem in audit.problems if problem.kind not in kinds]
    return replace(audit, problems=problems, gaps=[gap for gap in audit.gaps if gap.kind not in kinds])


def _facts(audit: Audit) -> dict[str, Any]:
    return {
        "steps": audit.steps,
        "episodes": audit.episodes,
        "finished": audit.finished,
        "unchecked": audit.unchecked,
        "agreement": audit.agreement._asdict(),
        "risks": {scenario: risk._asdict() for scenario, risk in audit.risks.items()},
    }


def _print_gaps(audit: Audit) -> None:
    scenarios: dict[tuple[str, str], list[str]] = {}
    for gap in audit.gaps:
        scenarios.setdefault((gap.kind, gap.needs), []).append(gap.scenario or "")
    unchecked = audit.unchecked
    lines = [
        f"{kind}{'' if kind in unchecked else ' in ' + ', '.join(names)}: needs {needs}."
        for (kind, needs), names in scenarios.items()
    ]
    if lines:
        results.print(Text("Too little play to check", "bold yellow"), _indented(lines))


def _indented(lines: list[str]) -> Padding:
    return Padding(Text("\n".join(lines)), (0, 0, 1, 2), expand=False)


def _print_audit(audit: Audit) -> None:
    play = f"{counted(audit.steps, 'step')} in {counted(audit.episodes, 'episode')} of {audit.game}"
    found = counted(len(audit.problems), "problem")
    if audit.unchecked:
        found += f", {counted(len(audit.unchecked), 'kind')} unchecked"
    results.print(f"{audit.scheme}, on {play}: {found}\n", style="bold")
    for problem in audit.problems:
        lines = [problem.message, f"Terms: {', '.join(problem.terms) or 'none stands out'}"]
        for example in problem.examples:
            steps = f"s {example.first_step}-{example.last_step}" if example.last_step > example.first_step else ""
            lines.append(f"See {example.trace}, episode {example.episode}, step{steps or f' {example.first_step}'}")
        results.print(Text(problem.kind, "bold red"), _indented(lines))
    _print_gaps(audit)

    caption = "Trying beats idling if the chance of winning, and not dying, is above the last column."
    title = f"Mean discounted return at γ = {audit.gamma:.12g}, without shaping"
    table = new_table(title, ["scenario"], ["won", "died", "idled", "try above"], caption)
    for scenario, (*returns, chance) in audit.risks.items():
        table.add_row(Text(scenario), *map(figure, returns), percent(chance))
    winning, progress = map(figure, audit.agreement)
    results.print(table, f"\nRank agreement (Kendall's τ-b) with winning {winning}, with progress {progress}\n")
