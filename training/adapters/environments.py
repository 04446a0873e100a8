"""The game that `train` plays, as Gymnasium environments for other learners."""

import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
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
from data.rows import NO_ACTION, Ending, Rows, is_terminated, is_truncated
from replay.console.engines import ENGINES, choose_engine
from replay.cores import available_cores, share_out
from replay.env.shard import Players
from replay.transitions import Tracker
from replay.zelda.actions import ACTION_COUNT, WAIT_ACTION
from replay.zelda.games import load_game
from replay.zelda.tasks.scenario import DEFAULT_SCENARIO, load_scenario
from rewards import load_scheme
from rewards.scoring.scores import Reals
from training.adapters.recorder import Recorder
from training.observation import OBSERVATION_SIZE, observe
from training.runs.settings import DEFAULT_SCHEME

Observations = NDArray[np.float32]
Flags = NDArray[np.bool_]
Info = dict[str, Any]

MOST_ENVIRONMENTS = 4096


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
        if not 1 <= num_envs <= MOST_ENVIRONMENTS:
            raise InputError(f"num_envs is {num_envs}. Give 1 to {MOST_ENVIRONMENTS}.")
        game = load_game(rom)
        self.scenario, engine = load_scenario(scenario, game), choose_engine(engine, game.verified)
        self.scheme = load_scheme(scheme, overrides=overrides or {}, term_files=[*map(Path, terms)])
        self.num_envs = num_envs
        self.single_observation_space = Box(-1, 1, (OBSERVATION_SIZE,), np.float32)
        self.single_action_space = Discrete(ACTION_COUNT)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        resources = ExitStack()
        self._release = weakref.finalize(self, resources.close)  # scripts that never close still get their traces
        threads = min(workers or available_cores(), -(-num_envs // ENGINES[engine].batch))
        self._shards: list[tuple[Players, slice]] = []
        for share in share_out(range(num_envs), threads):
            players = resources.enter_context(closing(Players(game, self.scenario, engine, len(share), seed=0)))
            self._shards.append((players, slice(share.start, share.stop)))
        self._pool = resources.enter_context(ThreadPoolExecutor(threads))
        self._recorder = resources.enter_context(closing(Recorder(Path(record)))) if record else None
        self._tracker = Tracker(num_envs)
        self._episodes = np.zeros(0, np.int64)  # the next one of each console
        self._over = np.ones(num_envs, np.bool_)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observations, Info]:
        if options and "reset_mask" in options:
            raise InputError("`reset_mask` is not supported. Leave it out: an ended episode restarts by itself.")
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

    def step(self, actions: Any) -> tuple[Observations, Reals, Flags, Flags, Info]:
        observations, endings, rewards, paid = self.play(actions)
        terms = dict(zip(self.scheme.term_names, paid, strict=True))
        everyone = np.ones(self.num_envs, np.bool_)
        info = {
            "terms": terms | {f"_{name}": everyone for name in terms},
            "action_mask": self.action_masks(),
            "is_success": endings == Ending.WIN.value,
        }
        info |= {f"_{name}": everyone for name in info}  # Gymnasium's way to say which environments have a key
        return observations, rewards, is_terminated(endings), is_truncated(endings), info

    def play(self, actions: Any) -> tuple[Observations, NDArray[np.uint8], Reals, Reals]:
        """One step of each console: observations, endings, rewards, and a row of rewards for each term."""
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
        rewards, paid = np.zeros(self.num_envs), np.zeros((len(self.scheme.paid), self.num_envs))
        stepped = (~self._over).nonzero()[0]
        rewards[stepped], paid[scores.payments.term, stepped[scores.payments.row]] = scores.total, scores.payments.value
        endings = np.zeros(self.num_envs, np.uint8)
        endings[consoles] = rows.ending
        self._episodes[self._over] += self.num_envs
        self._over = endings != Ending.NONE.value
        return observations, endings, rewards, paid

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
        observations, endings, rewards, paid = self._batch.play(np.asarray(action).ravel())
        (ending,) = endings.tolist()
        self._playing = not ending
        info = {
            "terms": dict(zip(self.scheme.term_names, paid[:, 0].tolist(), strict=True)),
            "action_mask": self.action_masks(),
            "is_success": ending == Ending.WIN.value,
        }
        return observations[0], float(rewards[0]), bool(is_terminated(ending)), bool(is_truncated(ending)), info

    def action_masks(self) -> Flags:
        """The name under which sb3-contrib's MaskablePPO asks."""
        return self._batch.action_masks()[0]

    def close(self) -> None:
        self._batch.close()
