"""A report's pictures, as matplotlib figures."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import EngFormatter, PercentFormatter

from data.rows import GRID_COLUMNS, GRID_ROWS
from replay.zelda.ram.state import place_name
from rewards.analysis.pictures import RoomRewards, Timeline
from training.runs.comparison import Variant
from triforce_cli.report.runs import curve_measures

matplotlib.rcParams.update({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})

_WIDTH = 10  # inches
_HALF_WIDTH = 50  # characters of a legend
_MOST_TERMS = 24
_MOST_ROOMS, _ROOMS_ACROSS = 24, 6
_GAP = 4  # grid points between rooms, for their names


def terms_plot(sums: dict[str, dict[str, float]]) -> Figure:
    sizes: dict[str, float] = {}
    for terms in sums.values():
        sizes |= {name: max(abs(total), sizes.get(name, 0)) for name, total in terms.items() if total}
    names = sorted(sizes, key=lambda name: -sizes[name])[:_MOST_TERMS]
    figure = Figure((_WIDTH, 1.5 + 0.3 * len(names)), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(sums)
    bars = [
        axes.barh(np.arange(len(names)) + (index + 0.5) * height - 0.4, [terms.get(name, 0) for name in names], height)
        for index, terms in enumerate(sums.values())
    ]
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.set(xscale="symlog", xlabel="sum over all steps, after stripping")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.axvline(0, color="black", linewidth=0.5)
    if names:
        figure.legend([each[0] for each in bars], list(sums), loc="outside upper center", ncols=5, frameon=False)
    return figure


def timeline_plot(timeline: Timeline) -> Figure:
    figure = Figure((_WIDTH, 4.5), layout="constrained")
    returns, events = figure.subplots(2, sharex=True, height_ratios=[4, 1])
    lines = [returns.plot(np.r_[0, np.cumsum(rewards)])[0] for rewards in timeline.rewards.values()]
    returns.legend(lines, list(timeline.rewards), frameon=False)
    returns.set(ylabel="return so far")
    events.eventplot(
        list(timeline.events.values()), colors=["grey", "tab:blue", "tab:red", "tab:green"], linelengths=0.8
    )
    events.set_yticks(range(len(timeline.events)), list(timeline.events))
    events.set(xlabel="step")
    return figure


def rooms_plot(rooms: RoomRewards) -> Figure:
    means = rooms.means(_MOST_ROOMS)
    height, width = GRID_ROWS + _GAP, GRID_COLUMNS + 1
    mosaic = np.full((-(-len(means) // _ROOMS_ACROSS) * height, _ROOMS_ACROSS * width), np.nan)
    figure = Figure((_WIDTH, 0.8 + _WIDTH * len(mosaic) / mosaic.shape[1]), layout="constrained")
    axes = figure.subplots()
    for index, (place, mean) in enumerate(means.items()):
        top, left = index // _ROOMS_ACROSS * height + _GAP, index % _ROOMS_ACROSS * width
        mosaic[top : top + GRID_ROWS, left : left + GRID_COLUMNS] = mean
        edges = [left - 0.5, left + GRID_COLUMNS - 0.5], top - 0.5, top + GRID_ROWS - 0.5
        axes.fill_between(*edges, color="0.85", zorder=-1, linewidth=0)
        axes.text(left, top - 1.2, place_name(place), fontsize=8)
    scale = max(float(np.nanpercentile(np.abs(mosaic), 95)), 0.01)
    image = axes.imshow(mosaic, "RdBu", CenteredNorm(halfrange=scale), interpolation="nearest")
    axes.set_axis_off()
    figure.colorbar(
        image, location="bottom", shrink=0.4, pad=0.01, extend="both", label="mean reward of a step from there"
    )
    return figure


def curves_plot(variants: Sequence[Variant]) -> Figure:
    columns = 2 if max(len(each.label) for each in variants) <= _HALF_WIDTH else 1
    figure = Figure((_WIDTH, 4 + 0.24 * len(variants) / columns), layout="constrained")
    measures = curve_measures(variants)
    for axes, measure in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
        axes.set_prop_cycle(cycler(linestyle=["-", "--", ":"]) * matplotlib.rcParams["axes.prop_cycle"])
        # None becomes NaN, which is not drawn.
        lines = [axes.plot(each.curve.steps, np.array(getattr(each.curve, measure), float))[0] for each in variants]
        axes.set(title=f"{measure}, over 100 episodes or more", xlabel="steps of training", xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if measure == "found":
            axes.set_ylim(bottom=0)
        else:
            axes.set_ylim(-0.02, 1.02)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(lines, [each.label for each in variants], loc="outside lower center", ncols=columns, frameon=False)
    return figure
