"""The game that `train` plays, as Gymnasium environments for other learners."""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from data.errors import InputError
from data.rows import Ending, is_terminated, is_truncated
from replay.console.engines import ENGINES, choose_engine
from replay.cores import available_cores
from replay.env.environment import Environment
from replay.env.shard import Played, Shard
from replay.env.states import State
from replay.zelda.actions import ACTION_COUNT, WAIT_ACTION
from replay.zelda.games import load_game
from replay.zelda.tasks.scenario import DEFAULT_SCENARIO, load_scenario
from rewards import load_scheme
from rewards.scoring.scores import Reals
from training.adapters.recorder import Recorder
from training.observation import USUAL_GROUPS, Observer

Observations = NDArray[np.float32]
Flags = NDArray[np.bool_]
Info = dict[str, Any]

MOST_ENVIRONMENTS = 4096
DEFAULT_SCHEME = "hybrid"  # users have trained models on the rewards of Triforce-v0


class SavedState(NamedTuple):
    task: tuple[Any, ...]
    state: State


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
        guidance: str | None = None,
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
        guided = self.scenario.choose_guidance(guidance)
        self.num_envs, self.observer = num_envs, Observer(USUAL_GROUPS[guided], guided)
        self.single_observation_space = Box(-1, 1, (self.observer.size,), np.float32)
        self.single_action_space = Discrete(ACTION_COUNT)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        resources = ExitStack()
        self._release = weakref.finalize(self, resources.close)  # scripts that never close still get whole files
        threads = min(workers or available_cores(), -(-num_envs // ENGINES[engine].batch))
        self._environment = Environment(game, self.scenario, num_envs, guidance=guided, engine=engine, workers=threads)
        resources.enter_context(self._environment)
        self._recorder = resources.enter_context(closing(Recorder(Path(record), self._environment))) if record else None
        self._task = (game.sha1, engine, guided, self.scenario)  # what a saved state is good for
        self._is_seeded = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observations, Info]:
        if options and "reset_mask" in options:
            raise InputError("`reset_mask` is not supported. Leave it out: an ended episode restarts by itself.")
        super().reset(seed=seed)
        if self._recorder:
            self._recorder.finish_all()
            if seed is not None:
                self._recorder.close()
        if seed is not None or not self._is_seeded:
            self._environment.number_episodes(int(self.np_random.integers(10**9)) if seed is None else seed)
            self._is_seeded = True
        self._environment.abandon()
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
        if not self._is_seeded:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        if (
            actions.shape != (self.num_envs,)
            or actions.dtype.kind not in "iu"
            or np.count_nonzero(actions // ACTION_COUNT)
        ):
            raise InputError(
                f"Give {self.num_envs} action(s), each an integer from 0 to {ACTION_COUNT - 1}: got {actions}"
            )
        observations = np.empty((self.num_envs, self.observer.size), np.float32)
        endings, rewards = np.zeros(self.num_envs, np.uint8), np.zeros(self.num_envs)
        paid = np.zeros((len(self.scheme.paid), self.num_envs))

        def advance(shard: Shard) -> Played:
            wanted, (over,) = actions[shard.span].astype(np.int8), shard.status["ending"].nonzero()
            wanted[~shard.action_mask[np.arange(shard.size), wanted]] = WAIT_ACTION
            shard.step(wanted)
            if len(over):
                shard.restart(over)
            self.observer(shard, observations[shard.span])
            played = shard.take()
            scores, stepped = self.scheme.score(played.steps), played.steps.env_index + shard.span.start
            rewards[stepped], endings[shard.span] = scores.total, shard.status["ending"]
            paid[scores.payments.term, stepped[scores.payments.row]] = scores.payments.value
            return played

        played_by_shard = self._environment.each(advance)
        if self._recorder:
            for shard, (rows, env_indices, _) in zip(self._environment.shards, played_by_shard, strict=True):
                self._recorder.add(rows, env_indices + shard.span.start)
        return observations, endings, rewards, paid

    def action_masks(self) -> Flags:
        return np.concatenate([shard.action_mask for shard in self._environment.shards])

    def get_state(self) -> list[SavedState]:
        """Each environment's episode as it stands. They hold bytes of the ROM, so do not publish them."""
        if not self._is_seeded:
            raise gymnasium.error.ResetNeeded("Call reset() before get_state().")
        return [
            SavedState(self._task, shard.save(env)) for shard in self._environment.shards for env in range(shard.size)
        ]

    def set_state(self, states: Sequence[SavedState]) -> Observations:
        """From here each environment plays and pays exactly as its state's episode would have."""
        if len(states) != self.num_envs or not all(isinstance(each, SavedState) for each in states):
            raise InputError(f"Give {self.num_envs} state(s), as get_state() returned them.")
        if any(each.task != self._task for each in states):
            raise InputError(
                "That state is of another ROM, engine, guidance or scenario. Make the environment as it was."
            )
        if not self._is_seeded:
            raise gymnasium.error.ResetNeeded("Call reset() before set_state().")
        for shard in self._environment.shards:
            for env, (_, state) in enumerate(states[shard.span]):
                if self._recorder:
                    self._recorder.fork(shard.span.start + env, state.trail)
                shard.restore(env, state)
        return np.concatenate([self.observer(shard) for shard in self._environment.shards])

    def reseed(self, seed: int) -> None:
        """Give the episodes under way fresh randomness, each its own, and fresh time limits."""
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"The seed is {seed!r}. Give a whole number from 0 up.")
        for shard in self._environment.shards:
            for env in (shard.status["ending"] == Ending.NONE.value).nonzero()[0].tolist():
                shard.branch(env, int(seed), shard.span.start + env)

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

    def get_state(self) -> SavedState:
        return self._batch.get_state()[0]

    def set_state(self, state: SavedState) -> Observations:
        observations = self._batch.set_state([state])
        self._playing = not state.state.status["ending"]
        return observations[0]

    def reseed(self, seed: int) -> None:
        self._batch.reseed(seed)

    def close(self) -> None:
        self._batch.close()
