"""A search's best episode as a trace. That is all that a search stores, and all that it needs to go on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from data.batches import ended
from data.errors import InputError
from data.files import new_file
from data.reader import REPLAY_COLUMNS, find_traces
from data.rows import Rows
from data.writer import TraceWriter
from replay.env.environment import Environment
from replay.env.states import Trail
from replay.search.exploring import Episode
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario, scenario_from

_POLICY: Final = "explore"
_SECONDS_BETWEEN_SAVES: Final = 120


class Keeper:
    """Saves now and then, so that a search that is killed loses little. Only its own file is ever replaced."""

    def __init__(self, environment: Environment, path: Path, saved: Trail | None) -> None:
        self._environment, self._path = environment, path
        self._best = self._saved = saved
        self._saved_at, self._has_won = time.monotonic(), False

    def offer(self, best: Episode) -> None:
        self._best = best.trail
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES or best.won > self._has_won:
            self._has_won = best.won
            self.save()

    def rows(self) -> Rows:
        assert self._best
        return ended(self._environment.rows_along(self._best, self._best.origin))

    def save(self) -> None:
        if self._best and self._best != self._saved:
            with (
                self._explained(),
                new_file(self._path, overwrite=self._saved is not None) as file,
                TemporaryDirectory(prefix=".", dir=file.parent) as folder,
            ):
                with TraceWriter(Path(folder, self._path.name), self._environment.trace_info(_POLICY)) as writer:
                    writer.write(self.rows())
                writer.path.replace(file)
            self._saved = self._best
        self._saved_at = time.monotonic()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = getattr(error.__cause__, "strerror", None) or error
            kept = " The episode that was saved before is still there, for --resume." * self._path.exists()
            raise InputError(f"Cannot write {self._path}: {cause}. Make room on that disk.{kept}") from None


def read_search(path: Path, game: Game) -> tuple[Scenario, str, Trail]:
    """Its scenario, its guidance and its best episode."""
    if not path.is_file() or path.suffix == ".toml":
        raise InputError(f"There is no trace at {path}. Give --resume the .parquet file that `explore` wrote.")
    (trace,) = find_traces([path])
    if trace.info.policy != _POLICY or len(trace.episodes.number) != 1:
        raise InputError(f"{path} was not written by `explore`, so there is no search to go on with.")
    if trace.info.rom_sha1 != game.sha1:
        raise InputError(f"{path} was played on another ROM ({trace.info.game}). Check --rom.")
    (rows,) = trace.whole_episodes(skip=set(REPLAY_COLUMNS) - {"origin"})
    if min(trace.info.seed, rows.origin[0]) < 0:
        raise InputError(f"{path} has a negative seed or episode, so it was edited. Use the original.")
    trail = Trail(trace.info.seed, int(rows.origin[0]), rows.action[1:].tobytes())
    return scenario_from(trace.info.scenario, game, f"the scenario in {path}"), trace.info.guidance, trail
