"""Live progress of one run, or of a grid. Piped, it prints a line now and then."""

import math
import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Self

import numpy as np
from rich.console import Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from replay.zelda.tasks.scenario import Scenario
from training.runs.diagnosis import diagnose
from training.runs.folder import Run
from training.runs.job import Job, Standing
from training.runs.metrics import RETURN, Metrics, latest_rate, phase_shares, settled_rate
from triforce_cli.report.diagnoses import next_command
from triforce_cli.report.runs import short_count
from triforce_cli.tables import percent, rate
from triforce_cli.terminal import notice, notices

LINE_SECONDS = 15
WIDTH = 80
RECENT_UPDATES = 20
SPARKS = "▁▂▃▄▅▆▇█"
DIAGNOSTICS = {
    "entropy": "entropy",
    "kl": "KL",
    "clip_fraction": "clip fraction",
    "value_loss": "value loss",
    "explained_variance": "explained variance",
    "learning_rate": "learning rate",
}


class _Board:
    def __init__(self) -> None:
        self._printed_at: dict[str, float] = {}
        self._live = Live(console=notices, get_renderable=self._render, refresh_per_second=2, redirect_stdout=False)

    def __enter__(self) -> Self:
        if notices.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def _render(self) -> RenderableType:
        raise NotImplementedError

    def _line_is_due(self, run: Run, standing: Standing) -> bool:
        name, now = str(run.folder), time.monotonic()
        last = self._printed_at.setdefault(name, now)
        due = last != math.inf and (standing.done == 1 or now - last >= LINE_SECONDS)
        if due:
            self._printed_at[name] = math.inf if standing.done == 1 else now
        return due and not notices.is_interactive


class RunBoard(_Board):
    def __init__(self, run: Run, scenario: Scenario) -> None:
        self._run, self._route, self._metrics = run, scenario.route, run.metrics()
        self._has_route = run.settings.guidance != "none"
        self._diagnosed_at, self._warned = time.monotonic(), set[str]()
        super().__init__()

    def show(self, metrics: Metrics) -> None:
        standing = Standing.of(self._run, metrics)
        is_last, self._metrics = standing.done == 1 and metrics is not self._metrics, metrics
        if self._line_is_due(self._run, standing):
            furthest = f", furthest room {self._furthest(metrics)}" if self._has_route else ""
            notice(f"{_line(standing)}{furthest}")
        if is_last or time.monotonic() - self._diagnosed_at >= LINE_SECONDS:
            self._warn(metrics)

    def _warn(self, metrics: Metrics) -> None:
        self._diagnosed_at = time.monotonic()
        for found in diagnose(metrics, self._run.settings.measure_of_progress) or ():
            if found.kind not in self._warned:
                self._warned.add(found.kind)
                notices.print(f"{found.message} Try: {next_command(self._run, found)}", style="yellow", soft_wrap=True)

    def _furthest(self, metrics: Metrics) -> str:
        leg = min(int(metrics["furthest_leg"].max()), len(self._route) - 1)
        return f"{leg + 1} of {len(self._route)} ({self._route[leg]})"

    def _render(self) -> RenderableType:
        metrics, settings = self._metrics, self._run.settings
        title = Text(f"{settings.scheme_name} on {settings.scenario_name} ({settings.game}), seed {settings.seed}")
        if not len(metrics["steps"]):
            return Panel("Starting…", title=title, width=WIDTH)
        standing = Standing.of(self._run, metrics)
        top = Table.grid(padding=(0, 2))
        top.add_column(style="dim")
        top.add_column(justify="right", style="bold", min_width=4)
        top.add_row("done", percent(standing.done), ProgressBar(1, standing.done, width=50))
        top.add_row("steps", short_count(standing.steps), f"{_speed(standing)}, {_time_left(standing)}")
        top.add_row("time", "", ", ".join(f"{share:.0%} {phase}" for phase, share in phase_shares(metrics).items()))
        top.add_row("episodes", f"{standing.episodes:,}", "the latest of training, behind these rates")
        top.add_row("wins", percent(standing.wins), _sparkline(settled_rate(metrics, "wins"), standing.done))
        if self._has_route:
            top.add_row("progress", _progress(standing), _sparkline(settled_rate(metrics, "progress"), standing.done))
            top.add_row("furthest room", "", self._furthest(metrics))
        else:
            top.add_row("finds", _progress(standing), "")
        returns = {name.removeprefix(RETURN): latest_rate(metrics, name) for name in metrics if name.startswith(RETURN)}
        diagnostics = {label: metrics[name][-RECENT_UPDATES:].mean() for name, label in DIAGNOSTICS.items()}
        bottom = Table.grid(padding=(0, 8))
        bottom.add_row(_figures("return per episode", returns, "+.2f"), _figures("PPO", diagnostics, ".3g"))
        return Panel(Group(top, "", bottom), title=title, width=WIDTH)


class GridBoard(_Board):
    def __init__(self, runs: list[Run]) -> None:
        self._standings = {run.folder: Standing.of(run, run.metrics()) for run in runs}
        self._done_before, self._started_at = self._done(), time.monotonic()
        super().__init__()

    def show(self, job: Job, standing: Standing) -> None:
        self._standings[job.run.folder] = standing
        if self._line_is_due(job.run, standing):
            notice(f"{job.run.folder}: {_line(standing)}")

    def _done(self) -> float:
        return sum(standing.done for standing in self._standings.values()) / len(self._standings)

    def _render(self) -> RenderableType:
        table = Table(box=None, header_style="dim", pad_edge=False)
        table.add_column("run", overflow="fold")
        for heading in ("done", "steps", "speed", "wins", "progress"):
            table.add_column(heading, justify="right", no_wrap=True)
        begun = [(folder, standing) for folder, standing in self._standings.items() if standing.done]
        for folder, standing in sorted(begun, key=lambda row: row[1].done < 1)[-max(1, notices.height - 8) :]:
            shares = _wins(standing), _progress(standing)
            cells = percent(standing.done), short_count(standing.steps), _speed(standing), *shares
            table.add_row(Text(folder.name), *cells, style="dim" if standing.done == 1 else None)
        done, finished = self._done(), sum(standing.done == 1 for standing in self._standings.values())
        title = f"{finished} of {len(self._standings)} runs finished"
        if done > self._done_before:
            title += f", {_clock((time.monotonic() - self._started_at) * (1 - done) / (done - self._done_before))} left"
        return Panel(Group(ProgressBar(1, done), "", table), title=title, width=WIDTH)


def _line(standing: Standing) -> str:
    return (
        f"{short_count(standing.steps)} steps, {_speed(standing)}, {_time_left(standing)}; in training, "
        f"wins {_wins(standing)}, {'progress' if standing.found is None else 'finds'} {_progress(standing)}"
    )


def _wins(standing: Standing) -> str:
    return "-" if standing.wins is None else rate(round(standing.wins * standing.episodes), standing.episodes)


def _progress(standing: Standing) -> str:
    return percent(standing.progress) if standing.found is None else f"{standing.found:.1f}"


def _speed(standing: Standing) -> str:
    return f"{standing.steps / standing.seconds:,.0f} steps/s"


def _time_left(standing: Standing) -> str:
    left = standing.seconds * (1 - standing.done) / standing.done
    return f"{_clock(left)} left" if standing.done < 1 else "now to be evaluated"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e9)))).removeprefix("0:")


def _sparkline(shares: np.ndarray, done: float) -> Text:
    """Shares between 0 and 1, along as much of the progress bar as is done."""
    picked = shares[np.linspace(len(shares) - 1, 0, max(1, round(50 * done))).astype(int)[::-1]]
    return Text("".join(" " if np.isnan(each) else SPARKS[round(each * (len(SPARKS) - 1))] for each in picked), "green")


def _figures(heading: str, figures: Mapping[str, float | None], form: str) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column(heading)
    table.add_column(justify="right")
    for name, figure in figures.items():
        table.add_row(Text(name), "-" if figure is None else format(figure, form))
    return table
