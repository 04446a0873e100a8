"""A report's tables. The terminal prints them, and the page reuses their cells."""

from collections.abc import Iterator
from typing import Any

from rich.table import Table
from rich.text import Text

from rewards.analysis.findings import STUDIES
from rewards.analysis.findings.interference import WORST_CASE, Payout, footnote
from training.report import Report
from triforce_cli.report import diagnoses
from triforce_cli.report.runs import print_comparisons
from triforce_cli.rescore_tables import play_heading
from triforce_cli.tables import figure, new_table, percent
from triforce_cli.terminal import results

_VERDICT_STYLES = {"holds": "yellow", "repaired": "green", "does not hold": "cyan", "too little data": "dim"}
STUDIES_NOTE = (
    "Three studies of the original scheme, flat, made the claims below. Each is measured on these traces. Most "
    "are faults, which are bad where they hold and good where they are repaired. One that merely does not hold "
    "is no repair, and may be worse: read its figure."
)
_SCHEMES_ACROSS = 4
_INTERFERENCE_CAPTION = "Reward without shaping; in brackets, before stripping and the clamp."


def print_report(report: Report) -> None:
    print_comparisons(report.comparisons)
    if report.diagnoses:
        results.rule(Text(diagnoses.HEADING))
        for heading, message, command in diagnoses.diagnosis_lines(report.diagnoses):
            results.print(Text.assemble((heading, "bold"), ": ", message))
            results.print(f"  Next: {command}\n" if command else "", style="dim", soft_wrap=True)
    for game in report.games:
        results.rule(Text(play_heading(game.figures)))
        results.print(STUDIES_NOTE, style="dim")
        for study in STUDIES:
            results.print(f"\nFindings: {study}", style="bold underline")
            for finding in game.figures["findings"]:
                if finding["study"] == study:
                    results.print(Text(finding["claim"], "bold"), _finding(finding))
        results.print("", _catalogue(game.figures["catalogue"]), "")
    schemes = list(next(iter(report.interference.values())))
    for first in range(0, len(schemes), _SCHEMES_ACROSS):
        results.print(_interference(report.interference, schemes[first : first + _SCHEMES_ACROSS]), "")


def distinct_results(finding: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Schemes with the same result share a row."""
    alike: dict[tuple[str, str], list[str]] = {}
    for scheme, result in finding["schemes"].items():
        alike.setdefault((result["figure"], result["verdict"]), []).append(scheme)
    for schemes in alike.values():
        label = "all" if len(schemes) == len(finding["schemes"]) > 1 else ", ".join(schemes)
        yield label, finding["schemes"][schemes[0]]


def verdict_text(finding: dict[str, Any], result: dict[str, Any]) -> str:
    return "holds: bad" if finding["is_fault"] and result["verdict"] == "holds" else result["verdict"]


def outcome_text(outcome: Payout) -> str:
    return f"({outcome.raw:+z.2f}) " * (outcome.raw != outcome.reward) + f"{outcome.reward:+z.2f}"


def interference_caption(situations: dict[str, dict[str, Payout]], schemes: list[str] | None = None) -> str:
    """For a table of these schemes, or else of all."""
    worst_cases = situations[WORST_CASE]
    return f"{_INTERFERENCE_CAPTION}\n{footnote({name: worst_cases[name] for name in schemes or worst_cases})}"


def _finding(finding: dict[str, Any]) -> Table:
    table = Table.grid(padding=(0, 0, 0, 1), pad_edge=True)
    for width, side in (12, "left"), (max(min(results.width, 120) - 39, 20), "left"), (10, "right"), (13, "left"):
        table.add_column(width=width, justify=side, overflow="fold")  # type: ignore[arg-type]
    for label, result in distinct_results(finding):
        steps = f"{result['steps'] / 1e6:.1f}M" if result["steps"] >= 1e6 else f"{result['steps']:,}"
        verdict = Text(verdict_text(finding, result), _VERDICT_STYLES[result["verdict"]])
        table.add_row(Text(label), Text(result["figure"]), Text(f"n={steps}", "dim"), verdict)
    return table


def _catalogue(catalogue: dict[str, dict[str, Any]]) -> Table:
    columns = ["terms", "never fire", "amounts", "times paid", "share"]
    table = new_table(
        "The catalogue", ["scheme", "category"], columns, "Share is of all reward by size, without shaping."
    )
    for scheme, categories in catalogue.items():
        for index, (category, row) in enumerate(categories.items()):
            amounts = "-".join(f"{amount:g}" for amount in dict.fromkeys(row["amounts"]))
            counts = str(row["terms"]), str(row["unused"]), amounts, figure(row["count"], 0), percent(row["share"])
            table.add_row(Text("" if index else scheme), Text(category), *counts)
    return table


def _interference(situations: dict[str, dict[str, Payout]], schemes: list[str]) -> Table:
    table = new_table("Interference", ["situation"], schemes, interference_caption(situations, schemes))
    for situation, outcomes in situations.items():
        table.add_row(situation, *(outcome_text(outcomes[scheme]) for scheme in schemes))
    return table
