"""The look that tables of results share."""

from itertools import starmap

from rich import box
from rich.table import Table

from triforce_cli.terminal import results


def new_table(title: str, labels: list[str], figures: list[str], caption: str | None = None) -> Table:
    """Labels fold when the terminal is narrow, and figures do not."""
    table = Table(
        title=title,
        caption=caption,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        title_justify="left",
        title_style="bold",
        caption_justify="left",
        min_width=min(results.width, max(len(title), len(caption or ""))),
    )
    for heading in labels:
        table.add_column(heading, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def figure(value: float | None, decimals: int = 2) -> str:
    """Large figures lose their decimals, so that columns stay narrow."""
    if value is None:
        return "-"
    return f"{value:z,.{decimals if abs(value) < 1000 else 0}f}" if abs(value) < 1e8 else f"{value:.2e}"


def percent(share: float | None) -> str:
    """Only none is 0%, and only all is 100%."""
    if share is None:
        return "-"
    text = f"{round(share, 6):z.0%}"  # so that a mean of shares rounds as the pooled count does
    if text == "100%" and share < 1 - 1e-9:
        return f"{share:.1%}" if share < 0.9995 else ">99.9%"
    if text == "0%" and share > 1e-9:
        return f"{share:.1%}" if share >= 0.0005 else "<0.1%"
    return text


def rate(count: int, out_of: int) -> str:
    """A share with the counts that it rests on."""
    return f"{count:,} of {out_of:,} ({percent(count / out_of)})" if out_of else "-"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def print_listing(title: str, labels: list[str], figures: list[str], rows: list[list[str]]) -> None:
    """The look of `new_table`, for any number of rows: rich would take most of a millisecond for each."""
    headings = [*labels, *figures]
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    line = "  ".join(f"{{:{'<' if index < len(labels) else '>'}{width}}}" for index, width in enumerate(widths)).format
    results.print(title, line(*headings), style="bold", sep="\n", soft_wrap=True)
    print(("-" if results.options.ascii_only else "─") * len(line(*headings)), *starmap(line, rows), "", sep="\n")
