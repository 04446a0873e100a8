"""Prints a rescoring's summary as tables."""

from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from data.documents import toml_value
from rewards.scoring.settings import Plain
from triforce_cli.tables import counted, figure, new_table, rate
from triforce_cli.terminal import results

_RULES = {"stripping": "removed by stripping", "clamp_above": "clamped from above", "clamp_below": "clamped from below"}
_GROUPS = {"all": "all", "wins": "wins", "losses": "losses", "stopped": "cut off"}
_LABEL_WIDTH, _FIGURE_WIDTH = 30, 10


def play_heading(figures: Plain) -> str:
    """From `game`, and the numbers of `steps`, `episodes`, `finished` episodes and `wins`."""
    episodes, finished = figures["episodes"], figures["finished"]
    heading = f"{figures['game']}: {counted(figures['steps'], 'step')} in {counted(episodes, 'episode')}"
    if finished < episodes:
        heading += f", {episodes - finished:,} cut off"
    return f"{heading}, won {rate(figures['wins'], finished)}" if finished else heading


def print_summary(summary: Plain) -> None:
    results.print(Text(f"{play_heading(summary)}, from {counted(summary['traces'], 'trace')}", "bold"))
    for table in _tables(summary) if summary["steps"] else ():
        results.print("", table, sep="")
    results.print()


def _tables(summary: Plain) -> Iterator[Table]:
    schemes = summary["schemes"]
    yield _returns(schemes)
    if "sweep" in summary:
        yield from (_variants(summary, name) for name in schemes)
        return
    names, fitting = list(schemes), _fitting()
    for start in range(0, len(names), fitting):
        chosen = {name: schemes[name] for name in names[start : start + fitting]}
        if len(summary["scenarios"]) > 1:
            yield _scenarios(summary["scenarios"], chosen)
        yield _terms(chosen)


def _fitting() -> int:
    """How many schemes fit side by side."""
    return max(2, (results.width - _LABEL_WIDTH) // _FIGURE_WIDTH)


def _mean_and_spread(spread: Plain) -> str:
    return figure(spread["mean"]) + ("" if spread["deviation"] is None else f" ± {figure(spread['deviation'])}")


def _returns(schemes: Plain) -> Table:
    """γ is in the heading if the schemes share it, and else below each one's name."""
    gammas = {f"γ {scheme['gamma']:.12g}" for scheme in schemes.values()}
    discounted = f"discounted\n{min(gammas)}" if len(gammas) == 1 else "discounted"
    table = new_table(
        "Return per episode",
        ["scheme", ""],
        ["episodes", "plain", discounted, "shaping", "shaping\ndiscounted"],
        "Mean ± deviation. Plain and discounted returns leave potential shaping out.",
    )
    for name, scheme in schemes.items():
        labels = iter([name] if len(gammas) == 1 else [name, f"γ {scheme['gamma']:.12g}"])
        for group, returns in scheme["returns"].items():
            if returns["episodes"]:
                shaping = [returns[kind]["mean"] or None for kind in ("shaping", "discounted_shaping")]
                table.add_row(
                    next(labels, ""),
                    _GROUPS[group],
                    f"{returns['episodes']:,}",
                    *(_mean_and_spread(returns[kind]) for kind in ("plain", "discounted")),
                    *map(figure, shaping),
                )
    return table


def _scenarios(scenarios: Plain, schemes: Plain) -> Table:
    table = new_table("Mean plain return by scenario", ["scenario", ""], ["episodes", *schemes])
    for scenario in scenarios:
        label = scenario
        for group in ("wins", "losses", "stopped"):
            returns = [scheme["scenarios"][scenario][group] for scheme in schemes.values()]
            if episodes := returns[0]["episodes"]:
                means = (figure(each["plain"]["mean"]) for each in returns)
                table.add_row(label, _GROUPS[group], f"{episodes:,}", *means)
                label = ""
    return table


def _terms(schemes: Plain) -> Table:
    """With one scheme there is room for what stripping took from each term."""
    categories: dict[str, dict[str, int]] = {}
    for scheme in schemes.values():
        for name, term in scheme["terms"].items():
            fired = categories.setdefault(term["category"], {})
            fired[name] = max(fired.get(name, 0), term["fired"])
    silent = sum(not count for fired in categories.values() for count in fired.values())
    alone = len(schemes) == 1
    table = new_table(
        "Reward by category and term, after stripping",
        [""],
        ["steps", *schemes, *["stripped"] * alone],
        f"{counted(silent, 'term')} never fired." if silent else None,
    )
    for category, fired in categories.items():
        sums = [scheme["categories"].get(category) for scheme in schemes.values()]
        table.add_row(category, "", *map(figure, sums), style="bold")
        for name in filter(fired.get, fired):
            terms = [scheme["terms"].get(name, {}) for scheme in schemes.values()]
            stripped = [figure(terms[0]["sum"] - terms[0]["raw"] or None)] if alone else []
            table.add_row(f" {name}", f"{fired[name]:,}", *(figure(term.get("sum")) for term in terms), *stripped)
    table.add_section()
    before = [sum(term["raw"] for term in scheme["terms"].values()) for scheme in schemes.values()]
    table.add_row("before stripping and clamp", "", *map(figure, before))
    for rule, label in _RULES.items():
        changes = [scheme[rule] for scheme in schemes.values()]
        steps = f"{changes[0]['steps']:,}" if alone else ""
        table.add_row(f" {label}", steps, *(figure(change["change"] or None) for change in changes))
    table.add_row("total", "", *(figure(scheme["total"]) for scheme in schemes.values()), style="bold")
    if len(schemes) >= _fitting():
        del table.columns[1]  # no room for the counts
    return table


def _variants(summary: Plain, name: str) -> Table:
    base = summary["schemes"][name]
    swept = [each for each in summary["sweep"] if each["scheme"] == name]
    ablated = [each for each in summary["ablation"] if each["scheme"] == name]
    mattered = [each for each in ablated if (each["total"], each["returns"]) != (base["total"], base["returns"])]
    caption = "τ is Kendall's τ-b between return and winning or progress, among each scenario's finished episodes."
    if len(mattered) < len(ablated):
        caption += f" Turning off any of {len(ablated) - len(mattered)} other terms changes nothing."
    table = new_table(
        f"Mean plain return under {name}, with one change each",
        ["change"],
        ["all", "wins", "losses", "τ\nwinning", "τ\nprogress"],
        caption,
    )
    rows = [
        ("none", base),
        *((f"{each['key']} = {toml_value(each['value'])}", each) for each in swept),
        *((f"no {each['key']}", each) for each in mattered),
    ]
    for label, each in rows:
        means = [each["returns"][group]["plain"]["mean"] for group in ("all", "wins", "losses")]
        table.add_row(label, *map(figure, means), *(figure(tau, 3) for tau in each["agreement"].values()))
    return table
