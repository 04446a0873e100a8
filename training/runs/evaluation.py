"""What a run's final weights did in whole episodes that training never saw."""

from typing import Annotated, Final

import msgspec
from msgspec import Meta

from training.runs.metrics import DIVIDED_BY

EVALUATION_EPISODES: Final = 200


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    steps: int  # of training, behind the weights
    seed: int  # `record --policy RUN` plays the same episodes with it
    episodes: Annotated[int, Meta(ge=1)]
    wins: Annotated[int, Meta(ge=0)]
    sums: dict[str, float]  # the rest of EPISODE_SUMS
    endings: dict[str, dict[str, int]]  # episodes, by cause and then by place

    def rate(self, name: str) -> float | None:
        """One of EPISODE_SUMS per episode, or per what DIVIDED_BY gives."""
        sums = {**self.sums, "episodes": self.episodes, "wins": self.wins}
        count = sums.get(DIVIDED_BY.get(name, "episodes"))
        return sums[name] / count if count and name in sums else None
