"""The game that `train` plays, as Gymnasium environments for other learners."""

import weakref
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from data.batches import concatenate_rows
from data.errors import InputError
from data.rows import NO_ACTION, Ending, Rows, TraceInfo
from data.writer import TraceWriter
from replay.cores import available_cores
from replay.players import Players
from replay.recording import split_episodes
from replay.transitions import Tracker
from replay.zelda.actions import ACTION_COUNT, WAIT_ACTION
from replay.zelda.games import load_game
from replay.zelda.scenario import DEFAULT_SCENARIO, load_scenario
from rewards import load_scheme
from training.observation import OBSERVATION_SIZE, observe
from training.runs.settings import DEFAULT_SCHEME

Observations = NDArray[np.float32]
Flags = NDArray[np.bool_]
Info = dict[str, Any]

_FEWEST_PER_THREAD = {"headless": 16, "retro": 1}  # below this, waking a thread costs more than it saves
_STEPS_PER_SORTING = 128


class TriforceVectorEnv(VectorEnv):
    """An episode that has ended begins again on the next step, whose action is ignored."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        scenario: str | Path = DEFAULT_SCENARIO,
        scheme: str | Path = DEFAULT_SCHEME,
        rom: str | Path | None = None,
        *,
        overrides: Mapping[str, Any] | None = None,
        terms: Sequence[str | Path] = (),
        record: str | Path | None = None,
        engine: str = "auto",
        workers: int | None = None,
        render_mode: None = None,
    ) -> None:
        if render_mode:
            raise InputError("This environment draws nothing. Pass record=FOLDER, then use `triforce export`.")
        if not 1 <= num_envs <= 4096:
            raise InputError(f"num_envs is {num_envs}. Give 1 to 4096.")
        game = load_game(rom)
        self.scenario, engine = load_scenario(scenario, game), game.choose_engine(engine)
        self.scheme = load_scheme(scheme, overrides=overrides or {}, term_files=[*map(Path, terms)])
        self.num_envs = num_envs
        self.single_observation_space = Box(-1, 1, (OBSERVATION_SIZE,), np.float32)
        self.single_action_space = Discrete(ACTION_COUNT)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        resources = ExitStack()
        self._release = weakref.finalize(self, resources.close)  # scripts that never close still get their traces
        threads = max(1, min(workers or available_cores(), num_envs // _FEWEST_PER_THREAD[engine]))
        bounds = np.linspace(0, num_envs, threads + 1).astype(int).tolist()
        self._shards = [
            (
                resources.enter_context(closing(Players(game, self.scenario, engine, stop - first, 0))),
                slice(first, stop),
            )
            for first, stop in pairwise(bounds)
        ]
        self._pool = resources.enter_context(ThreadPoolExecutor(threads))
        self._recorder = resources.enter_context(closing(_Recorder(Path(record)))) if record else None
        self._tracker = Tracker(num_envs)
        self._episodes = np.zeros(0, np.int64)  # the next one of each console
        self._over = np.ones(num_envs, np.bool_)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        if seed is not None or not len(self._episodes):
            seed = int(self.np_random.integers(10**9)) if seed is None else seed
            self._episodes = np.arange(self.num_envs)
            for players, _ in self._shards:
                players.seed = seed
            if self._recorder:
                self._recorder.start(self._shards[0][0].trace_info("gymnasium"))
        self._over[:] = True
        observations, *_, info = self.step(np.zeros(self.num_envs, np.int8))
        return observations, info

    def step(self, actions: Any) -> tuple[Observations, NDArray[np.float64], Flags, Flags, Info]:
        observations, endings, rewards, terms = self.play(actions)
        everyone = np.ones(self.num_envs, np.bool_)
        info = {
            "terms": terms | {f"_{name}": everyone for name in terms},
            "action_mask": self.action_masks(),
            "is_success": endings == Ending.WIN.value,
        }
        info |= {f"_{name}": everyone for name in info}  # Gymnasium's way to say which environments have a key
        truncated = endings >= Ending.STUCK.value
        return observations, rewards, self._over & ~truncated, truncated, info

    def play(self, actions: Any) -> tuple[Observations, NDArray[np.uint8], NDArray[np.float64], dict[str, Any]]:
        """One step of each console: observations, endings, rewards, and rewards by term."""
        actions = np.asarray(actions)
        if not len(self._episodes):
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu" or (actions // ACTION_COUNT).any():
            raise InputError(
                f"Give {self.num_envs} action(s), each an integer from 0 to {ACTION_COUNT - 1}: got {actions}"
            )
        observations = np.empty((self.num_envs, OBSERVATION_SIZE), np.float32)

        others = [self._pool.submit(self._advance, *shard, actions, observations) for shard in self._shards[1:]]
        first = self._advance(*self._shards[0], actions, observations)
        pieces, lanes = zip(first, *(other.result() for other in others), strict=True)
        rows, consoles = (concatenate_rows(pieces), np.concatenate(lanes)) if others else (pieces[0], lanes[0])
        if self._recorder:
            self._recorder.add(rows, bool(self._over.all()))
        scores = self.scheme.score(self._tracker.advance(rows, consoles))
        paid = np.zeros((1 + len(scores.terms), self.num_envs))
        paid[:, ~self._over] = scores.total, *scores.terms.values()
        endings = np.zeros(self.num_envs, np.uint8)
        endings[consoles] = rows.ending
        self._episodes[self._over] += self.num_envs
        self._over = endings != Ending.NONE.value
        return observations, endings, paid[0], dict(zip(scores.terms, paid[1:], strict=True))

    def _advance(
        self, players: Players, ours: slice, actions: NDArray[Any], observations: Observations
    ) -> tuple[Rows, NDArray[np.int32]]:
        over, wanted = self._over[ours], actions[ours].astype(np.int8)
        wanted[~players.allowed[np.arange(players.size), wanted]] = WAIT_ACTION
        wanted[over] = NO_ACTION
        players.step(wanted)
        for console in over.nonzero()[0].tolist():
            players.begin(console, int(self._episodes[ours][console]))
        observe(players, observations[ours])
        rows, consoles = players.take_rows()
        return rows, consoles + ours.start

    def action_masks(self) -> Flags:
        return np.concatenate([players.allowed for players, _ in self._shards])

    def close_extras(self, **_: Any) -> None:
        self._release()


class TriforceEnv(gymnasium.Env):
    """Takes the same arguments as the vector environment, apart from `num_envs`."""

    metadata = {"render_modes": []}  # noqa: RUF012

    def __init__(self, **arguments: Any) -> None:
        self._batch = TriforceVectorEnv(1, **arguments)
        self.scheme, self.scenario = self._batch.scheme, self._batch.scenario
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space
        self._playing = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        observations, _ = self._batch.reset(seed=seed)
        self._playing = True
        return observations[0], {"action_mask": self.action_masks()}

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, Info]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("No episode is in progress. Call reset().")
        observations, endings, rewards, terms = self._batch.play(np.reshape(action, -1))
        ending = Ending(endings[0])
        self._playing, truncated = ending == Ending.NONE.value, ending >= Ending.STUCK.value
        info = {
            "terms": {name: float(paid[0]) for name, paid in terms.items()},
            "action_mask": self.action_masks(),
            "is_success": ending == Ending.WIN.value,
        }
        return observations[0], float(rewards[0]), not (self._playing or truncated), truncated, info

    def action_masks(self) -> Flags:
        """The name under which sb3-contrib's MaskablePPO asks."""
        return self._batch.action_masks()[0]

    def close(self) -> None:
        self._batch.close()


class _Recorder:
    """Writes each episode whole once it ends. A trace has one seed, so each seeded reset begins a new one."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "gymnasium.parquet"
        self._writer: TraceWriter | None = None
        self._unsorted: list[Rows] = []
        self._unfinished: dict[int, list[Rows]] = defaultdict(list)

    def start(self, info: TraceInfo) -> None:
        self.close()
        self._writer = TraceWriter(self._path, info, numbered=True)

    def add(self, rows: Rows, all_begin: bool) -> None:
        if all_begin or len(self._unsorted) == _STEPS_PER_SORTING:
            self._write(unfinished_too=all_begin)
        self._unsorted.append(concatenate_rows([rows]))

    def close(self) -> None:
        if self._writer:
            self._write(unfinished_too=True)
            self._writer.close()

    def _write(self, unfinished_too: bool) -> None:
        for piece in split_episodes(concatenate_rows(self._unsorted)) if self._unsorted else ():
            self._unfinished[int(piece.episode[0])].append(piece)
        self._unsorted.clear()
        for episode, pieces in list(self._unfinished.items()):
            if self._writer and (unfinished_too or pieces[-1].ending[-1]):
                rows = concatenate_rows(self._unfinished.pop(episode))
                if rows.step[-1]:
                    rows.ending[-1] = rows.ending[-1] or Ending.STOPPED
                    self._writer.write(rows)
