"""Shows comparisons of runs: what each variant achieves, which differences are real, and how its agents fight."""

import math
import shlex
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import TYPE_CHECKING, Any

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from training.runs.identity import value_text
from triforce_cli.tables import figure, new_table, percent, rate
from triforce_cli.terminal import results

if TYPE_CHECKING:
    from training.runs.comparison import Comparison, Difference, Variant

HEADINGS = {"wins": "wins", "progress": "progress", "found": "found", "steps_to_half": "steps\nto 50%"}
NO_CURVES = "There are no learning curves: they start once each seed has ended 100 training episodes."
FEW_TURNS = (
    "A scenario that is mastered gets few turns. Count its wins with: triforce record --policy RUN --scenario NAME"
)
# Each curve has a mark of its own as well as a colour, for terminals that show none.
MARKS = "●■▲◆○□△◇+x*#%@&="
COLOURS = ("green", "cyan", "yellow", "magenta", "red", "blue")
MOST_SETTINGS, SETTING_WIDTH = 5, 40
MOST_LOSSES = 4  # of each variant


def print_comparisons(comparisons: list[Comparison]) -> None:
    for comparison in comparisons:
        results.rule(Text(comparison_heading(comparison)))
        if notes := "\n".join(comparison_notes(comparison)):
            results.print(notes, style="yellow", soft_wrap=True, end="\n\n")  # so that a command can be copied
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


def comparison_heading(comparison: Comparison) -> str:
    return f"Runs of {comparison.label} ({comparison.game})" + ("" if comparison.evaluated else ", not evaluated")


def comparison_notes(comparison: Comparison) -> Iterator[str]:
    """What must be known before the figures are read."""
    if not comparison.evaluated:
        yield "With no evaluation, these runs are judged by their last training episodes."
    if waiting := comparison.awaiting_evaluation:
        command = shlex.join(["triforce", "train", "--resume", waiting[0]])
        yield f"To finish and evaluate {'one' if len(waiting) > 1 else 'it'}: {command}"
    for variant in comparison.variants:
        if variant.repeats:
            yield f"{variant.label} has the settings and seeds of {variant.repeats}: it is no new evidence."
    if terms := sorted({name for variant in comparison.variants for name in variant.unhashed_terms}):
        yield (
            f"Some runs kept no hash of {', '.join(terms)}.\n"
            "They cannot be shown to have had the same reward, so each stands alone."
        )


def comparison_tables(comparison: Comparison) -> Iterator[Table]:
    """The terminal prints them, and the page reuses their cells."""
    variants = comparison.variants
    yield _achievements(comparison)
    if comparison.evaluated and any(len({*variant.wins_by_run}) > 1 for variant in variants):
        yield _wins_by_seed(variants)
    if any(variant.also for variant in variants):
        yield _other_scenarios(variants)
    if comparison.differences:
        yield _differences(comparison)
    if any(variant.endings for variant in variants):
        yield _endings(variants)
    if any(variant.wins is not None for variant in variants):
        yield _fighting(variants)
    # The returns of different schemes cannot be compared.
    if len(variants) == 1 and variants[0].paid and curve_measures(variants):
        yield _paid(variants[0])


def changed_settings(difference: Difference) -> str:
    changes = [f"{key}={_setting(value)}" for key, value in difference.settings.items()]
    more = [f"and {len(changes) - MOST_SETTINGS} more"] * (len(changes) > MOST_SETTINGS)
    return ", ".join(changes[:MOST_SETTINGS] + more) or "none"


def curve_measures(variants: Iterable[Variant]) -> list[str]:
    """Those with anything to draw."""
    curves = [variant.curve for variant in variants]
    return [
        measure
        for measure in ("wins", "progress", "found")
        if any(value is not None for curve in curves for value in getattr(curve, measure))
    ]


def _sections(comparison: Comparison) -> Iterator[Iterable[RenderableType]]:
    variants = comparison.variants
    for table in comparison_tables(comparison):
        yield [table]
    if comparison.differences:
        yield _settings(comparison.differences)
    measures = curve_measures(variants)
    if not measures:
        yield [Text(NO_CURVES, "dim")]
    for measure in measures:
        if measure != "wins" or any(any(variant.curve.wins) for variant in variants):
            yield _curves(variants, measure)


def _shown_measures(variants: list[Variant]) -> list[str]:
    kinds = {"found" if variant.guidance == "none" else "progress" for variant in variants}
    return ["wins", *sorted(kinds, reverse=True), "steps_to_half"]


def _amount(measure: str, value: float | None) -> str:
    if measure == "steps_to_half":
        return "-" if value is None else short_count(value)
    return figure(value, 1) if measure == "found" else percent(value)


def _change(measure: str, value: float) -> str:
    if measure == "steps_to_half":
        return "+" * (value > 0) + short_count(value)
    if measure == "found":
        return f"{value:+z.1f}"
    return f"{value:+z.0%}" if 0.01 <= abs(value) <= 0.99 else f"{value:+z.1%}"


def _interval(measure: str, low: float, high: float) -> str:
    if measure in ("wins", "progress"):  # rounded outwards, which keeps the column narrow
        low, high = math.floor(100 * low) / 100, math.ceil(100 * high) / 100
    return f"{_amount(measure, low)}–{_amount(measure, high)}"


def _achievements(comparison: Comparison) -> Table:
    variants, measures = comparison.variants, _shown_measures(comparison.variants)
    if comparison.evaluated:
        title, caption = "What the agents achieve", ["Whole episodes with unseen seeds, played by the final weights."]
    else:
        title = "What the agents achieved in their last training episodes"
        caption = ["The last tenth of training or the last 100 episodes, from the true start."]
    if "progress" in measures:
        caption.append("Progress is the share of the route done.")
    if "found" in measures:
        caption.append("Found is places, lasting items and opened ways per episode.")
    if any(len(variant.runs) > 1 for variant in variants):
        caption.append(
            "The count is over all seeds; the rest are means (interquartile, from five seeds up), "
            "with 95% intervals from three."
        )
    if any(0 < variant.reached_half < len(variant.runs) for variant in variants):
        caption.append("≥: a seed that never got there counts as its whole length.")
    if any(variant.measures["steps_to_half"].value is None for variant in variants):
        caption.append("-: a seed has ended fewer than 100 training episodes.")
    headings = ["seeds", "steps", "episodes\nwon", *(HEADINGS[name] for name in measures)]
    table = new_table(title, ["scheme"], headings, " ".join(caption))
    for variant in variants:
        cells = [str(len(variant.runs)), short_count(variant.steps), _episodes_won(variant)]
        table.add_row(Text(variant.label), *cells, *(_achievement(variant, name) for name in measures))
    return table


def _wins_by_seed(variants: list[Variant]) -> Table:
    table = new_table("Episodes won by each seed, best first", ["scheme", "won"], [])
    for variant in variants:
        table.add_row(Text(variant.label), ", ".join(map(str, sorted(variant.wins_by_run, reverse=True))))
    return table


def _other_scenarios(variants: list[Variant]) -> Table:
    caption = "Whole episodes in the last tenth of training, over all seeds."
    if any(not other.episodes for variant in variants for other in variant.also):
        caption += f" {FEW_TURNS}"
    table = new_table("The other scenarios that they learnt", ["scheme", "scenario"], ["won"], caption)
    for variant in variants:
        for index, other in enumerate(variant.also):
            won = rate(other.wins, other.episodes) if other.episodes else "none ended"
            table.add_row(Text("" if index else variant.label), Text(other.scenario), won)
    return table


def _episodes_won(variant: Variant) -> str:
    if variant.wins is None:
        return f"only {variant.episodes:,} ended"
    gap = " " if variant.measures["wins"].low is None else "\n"  # an interval takes a second line anyway
    return f"{variant.wins:,}{gap}of {variant.episodes:,}"


def _achievement(variant: Variant, measure: str) -> Text:
    estimate = variant.measures[measure]
    text = _amount(measure, estimate.value)
    if measure == "steps_to_half" and estimate.value is not None and variant.reached_half < len(variant.runs):
        return Text(f"≥{text}" if variant.reached_half else "never")
    if estimate.low is None or estimate.high is None:
        return Text(text)
    return Text.assemble(text, (f"\n{_interval(measure, estimate.low, estimate.high)}", "dim"))


def _differences(comparison: Comparison) -> Table:
    differences, measures = comparison.differences, _shown_measures(comparison.variants)
    verdicts = {_verdict(difference, name) for difference in differences for name in measures}
    meanings = {
        "noise": "the difference's 95% interval includes zero, which shows no tie; more --seeds narrow it.",
        "?": "too few seeds to tell it from noise; train with --seeds 3 or more.",
        "unequal": "the two trained for different numbers of steps, which may be the whole cause; use one --steps.",
    }
    caption = [f"{verdict}: {meaning}" for verdict, meaning in meanings.items() if verdict in verdicts]
    any_short = any(variant.reached_half < len(variant.runs) for variant in comparison.variants)
    if any_short and any("steps_to_half" in difference.measures for difference in differences):
        caption.append("A seed that never got to 50% counts as its whole length.")
    if comparison.chances > 1:
        caption.append(f"Intervals are widened for the {comparison.chances} pairs that could have stood out by luck.")
    headings = [HEADINGS[name] for name in measures]
    table = new_table("Differences", ["scheme", "against"], headings, " ".join(caption))
    for difference in differences:
        cells = [_difference(difference, name) for name in measures]
        table.add_row(Text(difference.label), Text(difference.against), *cells)
    return table


def _verdict(difference: Difference, measure: str) -> str:
    """Why a difference is not to be believed, if there is one and it is not."""
    if measure not in difference.measures or difference.measures[measure].value is None:
        return ""
    if not difference.equal_steps:
        return "unequal"
    return {True: "noise", None: "?", False: ""}[difference.within_noise[measure]]


def _difference(difference: Difference, measure: str) -> Text:
    change, verdict = difference.measures.get(measure), _verdict(difference, measure)
    if change is None or change.value is None:
        return Text("-", "dim")
    text = Text.assemble((f"{_change(measure, change.value)} {verdict}".rstrip(), "dim" if verdict else "bold"))
    if change.low is not None and change.high is not None:
        text.append(f"\n{_change(measure, change.low)}…{_change(measure, change.high)}", "dim")
    return text


def _settings(differences: list[Difference]) -> Iterator[RenderableType]:
    yield Text("Settings that differ", "bold")
    for difference in differences:
        yield Text(f"{difference.label}, against {difference.against}:")
        yield Padding(Text(changed_settings(difference), "dim"), (0, 2), expand=False)


def _setting(value: Any) -> str:
    return "+".join(value) if isinstance(value, dict) else value_text(value, SETTING_WIDTH)


def _endings(variants: list[Variant]) -> Table:
    table = new_table("How the evaluation's episodes ended", ["scheme", "ending", "where"], ["episodes"])
    for variant in variants:
        wins, losses = ([each for each in variant.endings if (each.cause == "win") is won] for won in (True, False))
        rows = [(each.cause, each.place, each.episodes) for each in losses[:MOST_LOSSES]]
        if wins:  # as one row, or they could crowd out every loss
            place = wins[0].place if len(wins) == 1 else f"{len(wins)} places"
            rows.append(("win", place, sum(each.episodes for each in wins)))
        rows.sort(key=lambda row: -row[2])
        if rest := sum(each.episodes for each in losses[MOST_LOSSES:]):
            rows.append(("other losses", "", rest))
        for index, (cause, place, episodes) in enumerate(rows):
            label = "" if index else variant.label
            table.add_row(Text(label), Text(cause), Text(place), rate(episodes, variant.episodes))
    return table


def _fighting(variants: list[Variant]) -> Table:
    headings = "episodes", "hits", "kills", "hearts\nlost", "hearts\nhealed", "tiles to\nenemy", "idle\nsteps"
    caption = "Per episode. A timid agent hits little, keeps far from enemies, and idles."
    table = new_table("How the agents fight", ["scheme"], [*headings], caption)
    for variant in variants:
        *figures, idle = variant.fighting.values()
        cells = [f"{variant.episodes:,}", *(figure(each, 1) for each in figures), percent(idle)]
        table.add_row(Text(variant.label), *cells)
    return table


def _paid(variant: Variant) -> Table:
    points = [len(variant.curve.steps) * fifth // 5 - 1 for fifth in range(1, 6)]
    headings = [short_count(variant.curve.steps[point]) for point in points]
    caption = "Each figure is over at least 100 episodes."
    table = new_table("What it was paid per episode, as it learnt", ["after steps"], headings, caption)
    for category, returns in variant.paid.items():
        table.add_row(Text(category), *(figure(returns[point]) for point in points))
    return table


def _curves(variants: list[Variant], measure: str) -> Iterable[RenderableType]:
    import plotext

    plotext.terminal.limit(False, False)
    plot = plotext.figure
    plot.clear()
    plot.plot_size(min(results.width, 100), 14)
    plot.theme("colorless")
    drawn = [variant for variant in variants if measure in curve_measures([variant])]
    shown = list(zip(drawn, MARKS, cycle(COLOURS), strict=False))
    top = 1.0
    for variant, mark, colour in reversed(shown):  # the best on top
        points = zip(variant.curve.steps, getattr(variant.curve, measure), strict=True)
        steps, values = zip(*(point for point in points if point[1] is not None), strict=True)
        marker = plotext.marker(mark, plotext.pixel(colour))
        plot.draw(plot.signal(list(steps), list(values), marker=marker).lines())
        top = max(top, *values)
    ticks = [max(variant.steps for variant in variants) * quarter / 4 for quarter in range(5)]
    plot.ruler("x").lim(0, ticks[-1])
    plot.ruler("x").ticks(ticks, [short_count(tick) for tick in ticks])
    plot.ruler("y").lim(0, top)
    plot.ruler("y").ticks([0, top / 2, top], [_amount(measure, tick) for tick in (0, top / 2, top)])
    title = f"{measure.capitalize()} by steps of training, over 100 episodes or more"
    title += f" (the best {len(shown)})" * (len(shown) < len(drawn))
    legend = Columns([Text.assemble((mark, colour), " ", variant.label) for variant, mark, colour in shown], (0, 3))
    return Text(title, "bold"), Text.from_ansi(plot.build().string().rstrip()), legend
