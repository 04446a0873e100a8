"""One environment for Gymnasium: a vector of one."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from data.rows import Ending, is_terminated, is_truncated
from training.adapters.vector import STEPS_PER_SECOND, Flags, Info, Observations, SavedState, TriforceVectorEnv

_TERMINATED, _TRUNCATED = (test(np.arange(len(Ending))).tolist() for test in (is_terminated, is_truncated))  # by ending


class TriforceEnv(gymnasium.Env):
    """Takes the same arguments as the vector environment, apart from `num_envs`. RLlib gives them as `config`."""

    # `gymnasium.make` opens a window on "rgb_array" when it is asked for "human".
    metadata = {"render_modes": ["rgb_array"], "render_fps": STEPS_PER_SECOND}  # noqa: RUF012

    def __init__(self, config: Mapping[str, Any] | None = None, **arguments: Any) -> None:
        self._batch = TriforceVectorEnv(1, **{**(config or {}), **arguments})
        self.scheme, self.scenario = self._batch.scheme, self._batch.scenario
        self.render_mode = self._batch.render_mode
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space
        self._playing = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        turn = self._batch.begin(seed)
        self._playing = True
        return turn.observations[0], self._batch.info_of(turn, 0)

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, Info]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("No episode is in progress. Call reset().")
        turn = self._batch.play(np.asarray(action).ravel())
        (ending,) = turn.endings.tolist()
        self._playing, info = not ending, self._batch.info_of(turn, 0)
        return turn.observations[0], turn.rewards.item(), _TERMINATED[ending], _TRUNCATED[ending], info

    def render(self) -> NDArray[np.uint8] | None:  # type: ignore[override]
        pictures = self._batch.render()
        return pictures[0] if pictures else None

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
