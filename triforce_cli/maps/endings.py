"""Where runs' episodes ended, on the grid of rooms. It needs no ROM."""

from collections import Counter, defaultdict
from typing import Final

from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from replay.zelda.ram.state import LEVEL_SHIFT, named_place
from replay.zelda.world.rooms import ROOMS
from training.runs.comparison import Comparison
from triforce_cli.maps.text import level_name

MOST_VARIANTS: Final = 16
_CAUSES: Final = {"win": "#1a7f37", "death": "#d62728", "stuck": "#d69e00"}
_OTHER: Final = "#1f77b4"
_ROOM: Final = 0.6  # inches


def endings_picture(comparison: Comparison) -> Figure:
    """A row for each variant, and a column for each level. A room's bar is its share of the variant's episodes."""
    variants = [variant for variant in comparison.variants if variant.endings][:MOST_VARIANTS]
    rooms: dict[int, set[int]] = defaultdict(set)
    for variant in variants:
        for place in map(named_place, (*comparison.route, *(ending.place for ending in variant.endings))):
            if place is not None:
                rooms[place >> LEVEL_SHIFT].add(place % ROOMS)
    levels = sorted(rooms) or [0]
    spans = [
        [
            range(min(each), max(each) + 1)
            for each in zip(*(divmod(room, 16) for room in rooms[level] or {0}), strict=True)
        ]
        for level in levels
    ]
    widths = [max(len(columns), 2) for _, columns in spans]
    scale = min(_ROOM, 16 / sum(widths))
    height = len(variants) * (0.5 + 0.7 * scale * max(len(rows) for rows, _ in spans)) + 0.5
    figure = Figure((max(scale * sum(widths), 10), height), layout="constrained")
    for variant, panel in zip(variants, figure.subfigures(len(variants), squeeze=False)[:, 0], strict=True):
        panel.suptitle(f"{variant.label}: {variant.episodes:,} episodes", x=0.01, ha="left", fontsize=10)
        shares: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
        for ending in variant.endings:
            if (place := named_place(ending.place)) is not None:
                shares[place >> LEVEL_SHIFT, place % ROOMS][ending.cause] += ending.episodes
        grid = panel.subplots(1, len(levels), squeeze=False, width_ratios=widths)[0]
        for axes, level, (rows, columns), width in zip(grid, levels, spans, widths, strict=True):
            for room in rooms[level]:
                (y, x), causes = divmod(room, 16), shares[level, room]
                axes.add_patch(Rectangle((x + 0.03, y + 0.04), 0.94, 0.92, color="0.92"))
                axes.text(x + 0.08, y + 0.1, f"{room:02X}", va="top", fontsize=7)
                left = x + 0.03
                for cause, count in causes.items():
                    length = max(0.94 * count / variant.episodes, 0.05)
                    axes.add_patch(Rectangle((left, y + 0.6), length, 0.36, color=_CAUSES.get(cause, _OTHER)))
                    left += length
                if causes:
                    axes.text(x + 0.93, y + 0.1, f"{causes.total():,}", va="top", ha="right", fontsize=7, weight="bold")
            axes.set(xlim=(columns[0], columns[0] + width), ylim=(rows[-1] + 1, rows[0]), aspect=0.7, anchor="N")
            axes.set_title(level_name(level), fontsize=8)
            axes.set_axis_off()
    if (ended := sum(bool(variant.endings) for variant in comparison.variants)) > MOST_VARIANTS:
        figure.suptitle(f"The best {MOST_VARIANTS} of {ended}")
    key = [Patch(color=ink, label=cause) for cause, ink in (_CAUSES | {"other": _OTHER}).items()]
    figure.legend(handles=key, loc="outside upper right", ncols=len(key), frameon=False, fontsize=8)
    return figure
