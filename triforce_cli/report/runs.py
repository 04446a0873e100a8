"""Shows comparisons of runs: what each variant achieves, which differences are real, and how its agents fight."""

import json
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import TYPE_CHECKING, Any

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from triforce_cli.tables import figure, new_table, percent
from triforce_cli.terminal import results

if TYPE_CHECKING:
    from training.runs.comparison import Comparison, Difference, Estimate, Variant

HEADINGS = {"wins": "wins", "progress": "progress", "steps_to_half": "steps to 50%"}
# Each curve has a mark of its own as well as a colour, for terminals that show none.
MARKS = "●■▲◆○□△◇+x*#%@&="
COLOURS = ("green", "cyan", "yellow", "magenta", "red", "blue")
MOST_SETTINGS = 5


def print_comparisons(comparisons: "list[Comparison]") -> None:
    for comparison in comparisons:
        results.rule(Text(f"Runs of {comparison.scenario} ({comparison.game})"))
        for section in _sections(comparison):
            results.print(Group(*section, ""))


def short_count(count: float) -> str:
    return (
        f"{count / 1e6:.2f}M"
        if abs(count) >= 999_500
        else f"{count / 1e3:.0f}k"
        if abs(count) >= 1e4
        else f"{count:.0f}"
    )


def _sections(comparison: "Comparison") -> Iterator[Iterable[RenderableType]]:
    variants = comparison.variants
    yield [_achievements(variants)]
    if comparison.differences:
        yield [_differences(comparison.differences)]
        yield _settings(comparison.differences)
    yield [_fighting(variants)]
    if len(variants) == 1 and variants[0].paid:  # the returns of different schemes cannot be compared
        yield [_paid(variants[0])]
    if any(any(variant.curve.wins) for variant in variants):
        yield _curves(variants, "wins")
    yield _curves(variants, "progress")


def _achievements(variants: "list[Variant]") -> Table:
    caption = "The last tenth of training, in episodes from the true start. Progress is the share of the route done."
    if any(len(variant.runs) > 1 for variant in variants):
        caption += " Interquartile means over seeds, with 95% bootstrap intervals from three seeds up."
    if any(0 < variant.reached_half < len(variant.runs) for variant in variants):
        caption += " ≥: a seed that never got there counts as its whole length."
    table = new_table("What the agents achieve", ["scheme"], ["seeds", "steps", *HEADINGS.values()], caption)
    for variant in variants:
        wins, progress, half = (variant.measures[name] for name in HEADINGS)
        to_half = Text("≥" * (variant.reached_half < len(variant.runs))) + _with_interval(half, short_count)
        table.add_row(
            Text(variant.label),
            str(len(variant.runs)),
            short_count(variant.steps),
            _with_interval(wins, percent),
            _with_interval(progress, percent),
            to_half if variant.reached_half else "never",
        )
    return table


def _with_interval(estimate: "Estimate", show: Any) -> Text:
    interval = "" if estimate.low is None else f"\n{show(estimate.low)}–{show(estimate.high)}"
    return Text.assemble(show(estimate.value), (interval, "dim"))


def _differences(differences: "list[Difference]") -> Table:
    verdicts = {noise for difference in differences for noise in difference.within_noise.values()}
    caption = "noise: the difference's 95% interval includes zero. " * (True in verdicts)
    caption += "?: too few seeds to tell it from noise; train with --seeds 3 or more." * (None in verdicts)
    table = new_table("Differences", ["scheme", "against"], [*HEADINGS.values()], caption)
    for difference in differences:
        cells = []
        for name in difference.measures:
            change, noise = difference.measures[name].value, difference.within_noise[name]
            signed = "+" * (change > 0) + (short_count if name == "steps_to_half" else percent)(change)
            cells.append(
                Text(signed + {True: " noise", None: " ?", False: ""}[noise], "bold" if noise is False else "dim")
            )
        table.add_row(Text(difference.label), Text(difference.against), *cells)
    return table


def _settings(differences: "list[Difference]") -> Iterator[RenderableType]:
    yield Text("Settings that differ", "bold")
    for difference in differences:
        changes = [f"{key}={_setting(value)}" for key, value in difference.settings.items()]
        more = [f"and {len(changes) - MOST_SETTINGS} more"] * (len(changes) > MOST_SETTINGS)
        yield Text(f"{difference.label}, against {difference.against}:")
        yield Padding(Text(", ".join(changes[:MOST_SETTINGS] + more) or "none", "dim"), (0, 2), expand=False)


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        return "+".join(value)
    text = "none" if value is None else value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    return text if len(text) <= 40 else f"{text[:39]}…"


def _fighting(variants: "list[Variant]") -> Table:
    headings = "hits", "kills", "hearts\nlost", "hearts\nhealed", "tiles to\nenemy", "idle\nsteps"
    caption = "Per episode. A timid agent hits little, keeps far from enemies, and idles."
    table = new_table("How the agents fight", ["scheme"], [*headings], caption)
    for variant in variants:
        *figures, idle = variant.fighting.values()
        table.add_row(Text(variant.label), *(figure(each, 1) for each in figures), percent(idle))
    return table


def _paid(variant: "Variant") -> Table:
    points = [len(variant.curve.steps) * fifth // 5 - 1 for fifth in range(1, 6)]
    headings = [short_count(variant.curve.steps[point]) for point in points]
    table = new_table("What it was paid per episode, as it learnt", ["after steps"], headings)
    for category, returns in variant.paid.items():
        table.add_row(Text(category), *(figure(returns[point]) for point in points))
    return table


def _curves(variants: "list[Variant]", measure: str) -> Iterable[RenderableType]:
    import plotext

    plotext.terminal.limit(False, False)
    plot = plotext.figure
    plot.clear()
    plot.plot_size(min(results.width, 100), 14)
    plot.theme("colorless")
    shown = list(zip(variants, MARKS, cycle(COLOURS), strict=False))
    for variant, mark, colour in reversed(shown):  # the best on top
        marker = plotext.marker(mark, plotext.pixel(colour))
        plot.draw(plot.signal(variant.curve.steps, getattr(variant.curve, measure), marker=marker).lines())
    ticks = [max(variant.steps for variant in variants) * quarter / 4 for quarter in range(5)]
    plot.ruler("x").lim(0, ticks[-1])
    plot.ruler("x").ticks(ticks, [short_count(tick) for tick in ticks])
    plot.ruler("y").lim(0, 1)
    plot.ruler("y").ticks([0, 0.5, 1], ["0%", "50%", "100%"])
    title = f"{measure.capitalize()} by steps of training" + f" (the best {len(shown)})" * (len(shown) < len(variants))
    legend = Columns([Text.assemble((mark, colour), " ", variant.label) for variant, mark, colour in shown], (0, 3))
    return Text(title, "bold"), Text.from_ansi(plot.build().string().rstrip()), legend
