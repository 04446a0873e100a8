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
from triforce_cli.tables import counted, figure, new_table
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
        audits = [
            replace(each, problems=[problem for problem in each.problems if problem.kind not in ignore])
            for each in auditing.audit(found, chosen, workers=workers)
        ]

    problems = [{"game": each.game, **asdict(problem)} for each in audits for problem in each.problems]
    if as_json:
        print_json({"scheme": chosen.name, "problems": problems, "games": {each.game: _facts(each) for each in audits}})
    else:
        for each in audits:
            _print_audit(each)
        for example in [example for each in audits for problem in each.problems for example in problem.examples][:1]:
            where = [example.trace, "--episode", str(example.episode), "--step", str(example.first_step)]
            changes = [*(f"--set={text}" for text in sets or []), *(f"--terms={file}" for file in terms or [])]
            notice(f"To see a step: triforce inspect {shlex.join([*where, '--scheme', scheme, *changes])}")
    if problems:
        raise typer.Exit(FOUND_SOMETHING)


def _facts(audit: "Audit") -> dict[str, Any]:
    risks = {scenario: risk._asdict() for scenario, risk in audit.risks.items()}
    return {"steps": audit.steps, "episodes": audit.episodes, "agreement": audit.agreement._asdict(), "risks": risks}


def _print_audit(audit: "Audit") -> None:
    play = f"{counted(audit.steps, 'step')} in {counted(audit.episodes, 'episode')} of {audit.game}"
    results.print(f"{audit.scheme}, on {play}: {counted(len(audit.problems), 'problem')}\n", style="bold")
    for problem in audit.problems:
        lines = [problem.message, f"Terms: {', '.join(problem.terms) or 'none stands out'}"]
        for example in problem.examples:
            steps = f"s {example.first_step}-{example.last_step}" if example.last_step > example.first_step else ""
            lines.append(f"See {example.trace}, episode {example.episode}, step{steps or f' {example.first_step}'}")
        results.print(Text(problem.kind, "bold red"), Padding(Text("\n".join(lines)), (0, 0, 1, 2), expand=False))

    caption = "Trying beats idling if the chance of winning, and not dying, is above the last column."
    table = new_table(
        "Mean discounted return, without shaping", ["scenario"], ["won", "died", "idled", "try above"], caption
    )
    for scenario, (*returns, chance) in audit.risks.items():
        table.add_row(Text(scenario), *map(figure, returns), "-" if chance is None else f"{chance:.0%}")
    winning, progress = map(figure, audit.agreement)
    results.print(table, f"\nRank agreement (Kendall's τ-b) with winning {winning}, with progress {progress}\n")
