"""The game that `train` plays, as Gymnasium's vector environment."""

import copy
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from typing import Any, Final, NamedTuple, Self

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from data.compiled import compiled
from data.errors import InputError, nearest
from data.rows import Ending, is_terminated, is_truncated
from replay.console.engine import PICTURE_SHAPE
from replay.console.engines import ENGINES, choose_engine
from replay.cores import available_cores
from replay.env.environment import Environment
from replay.env.shard import Played, Shard
from replay.env.states import State
from replay.env.surveying import fit, open_scenario
from replay.zelda.actions import ACTION_COUNT, PLAIN_ACTION_COUNT, WAIT_ACTION
from replay.zelda.games import Game, load_game, practice_game
from replay.zelda.ram.state import ITEMS
from replay.zelda.tasks.scenario import DEFAULT_SCENARIO, scenario_from
from rewards import Scheme, load_scheme
from rewards.schemes import CustomTerms, read_terms
from rewards.scoring.scores import Indices, Reals
from rewards.terms.binding import identity
from training.adapters.observations import LINK, describe_link, draw, sight_of
from training.adapters.recorder import Recorder
from training.adapters.spaces import MaskedDiscrete, MaskedMultiDiscrete

Observations = NDArray[Any]
Flags = NDArray[np.bool_]
Info = dict[str, Any]

MOST_ENVIRONMENTS: Final = 4096
DEFAULT_SCHEME: Final = "hybrid"  # users have trained models on the rewards of Triforce-v0
STEPS_PER_SECOND: Final = 10  # in a film or a window, which is about the game's own pace


class SavedState(NamedTuple):
    task: tuple[Any, ...]
    remembered: frozenset[tuple[str, ...]]  # the terms whose calls of `seen` its history has counted
    state: State


class Turn(NamedTuple):
    """How things stand after a step or a reset, with an entry for each environment."""

    observations: Observations
    endings: NDArray[np.uint8]
    rewards: Reals
    paid: Reals  # (term, environment)
    masks: Flags
    links: NDArray[Any]  # LINK
    items: NDArray[np.int16]


class TriforceVectorEnv(VectorEnv):
    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": ["rgb_array"],
        "render_fps": STEPS_PER_SECOND,
    }

    def __init__(
        self,
        num_envs: int = 1,
        scenario: str | Path | Mapping[str, Any] = DEFAULT_SCENARIO,
        scheme: str | Path | Mapping[str, Any] | Scheme = DEFAULT_SCHEME,
        rom: str | Path | None = None,
        *,
        guidance: str | None = None,
        observation: str = "features",
        can_wait: bool = False,
        overrides: Mapping[str, Any] | None = None,
        terms: CustomTerms = (),
        record: str | Path | None = None,
        game: str | Game | None = None,
        engine: str = "auto",
        workers: int | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        if not 1 <= num_envs <= MOST_ENVIRONMENTS:
            raise InputError(f"num_envs is {num_envs}. Give 1 to {MOST_ENVIRONMENTS}.")
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode is {render_mode!r}. Give 'rgb_array' or, for one environment, 'human'.")
        modes = [mode.value for mode in AutoresetMode]
        if not isinstance(autoreset_mode, AutoresetMode) and autoreset_mode not in modes:
            raise InputError(f"There is no autoreset_mode {autoreset_mode!r}. {nearest(str(autoreset_mode), modes)}")
        self.render_mode, self._autoreset = render_mode, AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self._autoreset}
        game = _choose_game(game, rom)
        self._engine = engine = choose_engine(engine, game.verified)
        if isinstance(scenario, Mapping):
            self.scenario = scenario_from(dict(scenario), game, "scenario")
            self.scenario = fit(self.scenario, game) if self.scenario.milestones else self.scenario
        else:
            self.scenario = open_scenario(scenario, game)
        if isinstance(scheme, Mapping):
            scheme = Scheme("scheme", scheme, read_terms(terms))
        self.scheme = load_scheme(scheme, overrides=overrides or {}, term_files=terms)
        guided = self.scenario.choose_guidance(guidance)
        self.num_envs, self._sight = num_envs, sight_of(observation, guided, self.scenario.menu)
        if observation == "pixels":
            self._require_pictures()
        self._action_count = ACTION_COUNT if self.scenario.menu else PLAIN_ACTION_COUNT + can_wait
        self._actions = frozenset(range(self._action_count))
        self.single_observation_space, self.single_action_space = self._sight.space, MaskedDiscrete(self._action_count)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = MaskedMultiDiscrete(np.full(num_envs, self._action_count))
        self._twin: dict[str, Any] = {"guidance": guided, "observation": observation, "can_wait": can_wait}
        self._twin |= {"game": game, "engine": engine, "workers": workers, "autoreset_mode": self._autoreset}

        resources = ExitStack()
        self._release = weakref.finalize(self, resources.close)  # scripts that never close still get whole files
        threads = min(workers or available_cores(), -(-num_envs // ENGINES[engine].batch))
        self._environment = Environment(game, self.scenario, num_envs, guidance=guided, engine=engine, workers=threads)
        resources.enter_context(self._environment)
        self._recorder = resources.enter_context(closing(Recorder(Path(record), self._environment))) if record else None
        self._task = (game.sha1, engine, guided, self.scenario)  # what a saved state is good for
        remembering = (each for each in self.scheme.paid if each.bound.remembers)
        self._remembered = frozenset(identity(each.term, each.parameters) for each in remembering)
        self._is_seeded = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observations, Info]:
        turn = self.begin(seed, (options or {}).get("reset_mask"))
        return turn.observations, self._info(turn)

    def step(self, actions: Any) -> tuple[Observations, Reals, Flags, Flags, Info]:
        turn = self.play(actions)
        observations, info, ended = turn.observations, self._info(turn), turn.endings != Ending.NONE.value
        if self._autoreset == AutoresetMode.SAME_STEP and ended.any():
            last = np.full(self.num_envs, None)
            for env in ended.nonzero()[0]:
                last[env] = observations[env]
            finals = {
                "final_obs": last,
                "_final_obs": ended,
                "final_info": self._info(turn, ended),
                "_final_info": ended,
            }
            fresh = self.begin(mask=ended)
            # The others keep what this step paid them.
            observations, info = fresh.observations, self._info(fresh._replace(paid=turn.paid * ~ended)) | finals
        return observations, turn.rewards, is_terminated(turn.endings), is_truncated(turn.endings), info

    def begin(self, seed: int | None = None, mask: Any = None) -> Turn:
        """New episodes: in every environment, or in those of the mask."""
        mask = np.ones(self.num_envs, np.bool_) if mask is None else np.asarray(mask)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise InputError(f"`reset_mask` must be an array of {self.num_envs} booleans.")
        if not mask.all() and (seed is not None or not self._is_seeded):
            raise InputError("The environments share a seed. Reset them all first, and give no seed with `reset_mask`.")
        super().reset(seed=seed)
        if self._recorder:
            self._recorder.finish(mask.nonzero()[0].tolist())
            if seed is not None:
                self._recorder.close()
        if seed is not None or not self._is_seeded:
            self._environment.number_episodes(int(self.np_random.integers(10**9)) if seed is None else seed)
            self._is_seeded = True
        return self._observe(lambda shard: shard.restart(mask[shard.span].nonzero()[0]))

    def play(self, actions: Any) -> Turn:
        """One step of each console. An episode that has ended begins again instead."""
        actions = np.asarray(actions)
        if not self._is_seeded:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        is_one_each = actions.shape == (self.num_envs,) and actions.dtype.kind in "iu"
        if not (is_one_each and self._actions.issuperset(actions.tolist())):
            wanted = "one action," if self.num_envs == 1 else f"{self.num_envs} actions, each"
            raise InputError(f"Give {wanted} an integer from 0 to {self._action_count - 1}. This was {actions}.")
        if self._autoreset == AutoresetMode.DISABLED and any(shard.endings.any() for shard in self._environment.shards):
            raise gymnasium.error.ResetNeeded("An episode has ended. Call reset(options={'reset_mask': ended}).")

        def advance(shard: Shard) -> None:
            (over,) = shard.endings.nonzero()
            shard.step(actions[shard.span].astype(np.int8), masked=True)
            if len(over):
                shard.restart(over)

        return self._observe(advance)

    def action_masks(self) -> Flags:
        masks = np.empty((self.num_envs, self._action_count), np.bool_)
        for shard in self._environment.shards:
            masks[shard.span] = shard.action_mask[:, : self._action_count]
        masks[:, WAIT_ACTION : WAIT_ACTION + 1] = True
        return masks

    def render(self) -> tuple[NDArray[np.uint8], ...] | None:  # type: ignore[override]
        if not self.render_mode:
            return None
        self._require_pictures()
        pictures = np.empty((self.num_envs, *PICTURE_SHAPE), np.uint8)
        self._environment.each(lambda shard: draw(shard, pictures[shard.span]))
        return tuple(pictures)

    def get_state(self) -> list[SavedState]:
        """Each environment's episode as it stands. They hold bytes of the ROM, so do not publish them."""
        if not self._is_seeded:
            raise gymnasium.error.ResetNeeded("Call reset() before get_state().")
        states = (shard.save(env) for shard in self._environment.shards for env in range(shard.size))
        return [SavedState(self._task, self._remembered, state) for state in states]

    def set_state(self, states: Sequence[SavedState]) -> Observations:
        """From here each environment plays and pays exactly as its state's episode would have."""
        if len(states) != self.num_envs or not all(isinstance(each, SavedState) for each in states):
            raise InputError(f"Give {self.num_envs} state(s), as get_state() returned them.")
        if any(each.task != self._task for each in states):
            raise InputError(
                "That state is of another ROM, engine, guidance or scenario. Make the environment as it was."
            )
        if missed := {name for each in states for name, *_ in self._remembered - each.remembered}:
            raise InputError(
                f"That state was saved without {', '.join(sorted(missed))}, which must see the whole episode. "
                "Save it under the same terms."
            )
        if not self._is_seeded:
            raise gymnasium.error.ResetNeeded("Call reset() before set_state().")
        for shard in self._environment.shards:
            for env, (*_, state) in enumerate(states[shard.span]):
                if self._recorder:
                    self._recorder.fork(shard.span.start + env, state.trail)
                shard.restore(env, state)
        return self._observe(lambda shard: None).observations

    def reseed(self, seed: int) -> None:
        """Give the episodes under way fresh randomness, each its own, and fresh time limits."""
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"The seed is {seed!r}. Give a whole number from 0 up.")
        for shard in self._environment.shards:
            for env in (shard.endings == Ending.NONE.value).nonzero()[0].tolist():
                shard.branch(env, int(seed), shard.span.start + env)

    def close_extras(self, **_: Any) -> None:
        self._release()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """It plays the same episodes from here on, and records none."""
        twin = type(self)(
            self.num_envs, self.scenario.as_data(), self.scheme, render_mode=self.render_mode, **self._twin
        )
        if self._is_seeded:
            twin.begin(self._environment.seed)
            twin.set_state(self.get_state())
            for ours, theirs in zip(self._environment.shards, twin._environment.shards, strict=True):
                firsts = [next(numbers) for numbers in ours.numbers]
                for shard in ours, theirs:
                    shard.numbers = [count(first, self.num_envs) for first in firsts]
        for name in ("spec", "action_space", "single_action_space", "_np_random", "_np_random_seed"):
            setattr(twin, name, copy.deepcopy(getattr(self, name), memo))
        return twin

    def _observe(self, work: Callable[[Shard], object]) -> Turn:
        """Do the work on every shard, and score and record whatever it played."""
        if self._recorder and self.closed:
            raise gymnasium.error.ClosedEnvironmentError("It has been closed, and records no more. Make another.")
        size, space = self.num_envs, self._sight.space
        observations, endings = np.empty((size, *space.shape), space.dtype), np.zeros(size, np.uint8)
        rewards, paid = np.zeros(size), np.zeros((len(self.scheme.paid), size))
        links, items = np.empty(size, LINK), np.empty((size, len(ITEMS)), np.int16)

        def work_and_observe(shard: Shard) -> Played | None:
            work(shard)
            self._sight.fill(shard, observations[shard.span])
            describe_link(shard.engine.memory, links[shard.span], items[shard.span])
            played = shard.take() if self._recorder else None
            steps = played.steps if played else shard.take_steps()
            scores, endings[shard.span] = self.scheme.score(steps), shard.endings
            rows, terms, _, values = scores.payments
            _credit(shard.span.start, steps.env_index, scores.total, rows, terms, values, rewards, paid)
            return played

        for shard, played in zip(self._environment.shards, self._environment.each(work_and_observe), strict=True):
            if self._recorder and played:
                self._recorder.add(played.rows, played.env_indices + shard.span.start)
        return Turn(observations, endings, rewards, paid, self.action_masks(), links, items)

    def _info(self, turn: Turn, known: Flags | None = None) -> Info:
        has_key = np.ones(self.num_envs, np.bool_) if known is None else known

        def flagged(values: Info) -> Info:
            """Gymnasium's way to say which environments have a key."""
            return values | {f"_{name}": has_key for name in values}

        info = {
            "terms": flagged(dict(zip(self.scheme.term_names, turn.paid, strict=True))),
            "action_mask": turn.masks,
            "is_success": turn.endings == Ending.WIN.value,
            "items": flagged(dict(zip(ITEMS, turn.items.T, strict=True))),
        }
        return flagged(info | {name: turn.links[name] for name in LINK.names or ()})

    def info_of(self, turn: Turn, env: int) -> Info:
        """One environment's, in Python's own types."""
        return {
            "terms": dict(zip(self.scheme.term_names, turn.paid[:, env].tolist(), strict=True)),
            "action_mask": turn.masks[env],
            "is_success": turn.endings.item(env) == Ending.WIN.value,
            "items": dict(zip(ITEMS, turn.items[env].tolist(), strict=True)),
            **dict(zip(LINK.names or (), turn.links.item(env), strict=True)),
        }

    def _require_pictures(self) -> None:
        if self._engine != "headless":
            raise InputError("Only the headless engine draws pictures here. Pass engine='headless'.")


@compiled
def _credit(
    first: int,
    envs: NDArray[np.int32],
    totals: Reals,
    rows: Indices,
    terms: Indices,
    values: Reals,
    rewards: Reals,
    paid: Reals,
) -> None:
    """Enter a shard's scores under the environments that played its steps."""
    for row in range(len(envs)):
        rewards[first + envs[row]] = totals[row]
    for payment in range(len(rows)):
        paid[terms[payment], first + envs[rows[payment]]] = values[payment]


def _choose_game(game: str | Game | None, rom: str | Path | None) -> Game:
    if isinstance(game, Game):
        return game
    loaded = practice_game() if game == "practice" else load_game(rom)
    if game not in (None, loaded.name):
        raise InputError(f"This asks for the game {game!r}, and the ROM is {loaded.name}. Pass rom=FILE.")
    return loaded
