"""Everything that decides a run's result, as `settings.json` holds it."""

from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta

from data.errors import InputError
from data.rows import Guidance
from replay.zelda.actions import ACTION_COUNT

FORMAT_VERSION: Final = 4
DEFAULT_SCHEME: Final = "tuned"
DEFAULT_MINUTES: Final = 3.0
DEFAULT_GRID_STEPS: Final = 2_000_000  # by the clock, runs that are compared would get unequal play
UNKNOWN_HASH: Final = "unknown"
MOST_ROLLOUT_STEPS: Final = 2**20  # about 5 GB of observations and RAM
MOST_ALSO: Final = 32
LOT_SIZE: Final = 32  # consoles, of another scenario: fewer would spend their time in Python

Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=0, le=1000)]
Width = Annotated[int, Meta(ge=1, le=4096)]


class PPOSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The discount γ is not here but in the scheme, whose shaping must use the same one."""

    num_envs: Width = msgspec.field(default=128, name="consoles")
    rollout: Width = 32  # steps of each environment between updates
    epochs: Annotated[int, Meta(ge=1, le=100)] = 2
    minibatch: Annotated[int, Meta(ge=1)] = 512
    learning_rate: Weight = 2e-3
    anneal: Share = 1.0  # how much of the learning rate is gone by the end of the run
    entropy: Weight = 0.01
    entropy_anneal: Share = 0.9  # the same, for the entropy bonus
    advice: Weight = 0.0  # the weight of copying the guide's pushes and tools. It fades as the entropy bonus does
    clip: Share = 0.2
    gae_lambda: Share = msgspec.field(default=0.95, name="lambda")
    value_weight: Weight = 0.5
    gradient_limit: Annotated[float, Meta(gt=0)] = 0.5
    hidden: Annotated[tuple[Width, ...], Meta(max_length=4)] = (128, 128)
    attention: Annotated[int, Meta(ge=0, le=512)] = 0  # the width of what it knows of each object; 0 for a perceptron
    optimiser: Literal["adam", "muon"] = "adam"
    curriculum: Annotated[float, Meta(ge=0, le=0.95)] = 0.5  # the share of episodes that start from a saved state
    practice: Annotated[int, Meta(ge=0, le=1024)] = 0  # the stages that those play; 0 for all that are left
    turns: Annotated[int, Meta(ge=1, le=MOST_ALSO)] = (
        4  # how many lots of consoles play the other scenarios in each update
    )
    rnd: Weight = 0.0  # the weight of novelty, whose discounted return is scaled to a deviation of 1
    rnd_gamma: Annotated[float, Meta(ge=0, lt=1)] = 0.99

    def __post_init__(self) -> None:
        if self.num_envs * self.rollout > MOST_ROLLOUT_STEPS:
            raise ValueError(f"consoles x rollout may be at most {MOST_ROLLOUT_STEPS:,}")
        if self.practice and not self.curriculum:
            raise ValueError("practice starts from saved states, so it needs a curriculum above 0")
        if self.attention and not self.hidden:
            raise ValueError("attention needs at least one layer in `hidden`")


PPO_KEYS: Final = [field.encode_name for field in msgspec.structs.fields(PPOSettings)]


class Weights(msgspec.Struct, frozen=True):
    """Those of another run, which this one started from."""

    path: str
    sha256: str


class Demonstration(msgspec.Struct, frozen=True):
    """A win to learn backwards along: a `Trail`, which is played again for its states."""

    seed: Annotated[int, Meta(ge=0)]
    origin: Annotated[int, Meta(ge=0)]
    actions: bytes


class RunSettings(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT_VERSION
    game: str
    rom_sha1: str
    scheme_name: str
    changes: dict[str, str]  # what --set and --sweep changed, as it was typed
    scenario_name: str
    seed: Annotated[int, Meta(ge=0)]
    steps: Annotated[int, Meta(ge=1)] | None  # the run's length is one of these two
    minutes: Annotated[float, Meta(gt=0)] | None
    guidance: Guidance
    observation: tuple[str, ...]  # the groups of features that the network takes, in order
    actions: Annotated[
        tuple[Annotated[int, Meta(ge=0, lt=ACTION_COUNT)], ...], Meta(min_length=1)
    ]  # those that it gives a logit for
    term_hashes: dict[str, str]  # of the file behind each of the user's own terms; UNKNOWN_HASH if none was kept
    started_from: Weights | None = None
    starts: Demonstration | None = None
    ppo: PPOSettings
    scheme: dict[str, Any]  # whole, so that no later edit to a file changes the run
    scenario: dict[str, Any]
    also: Annotated[tuple[dict[str, Any], ...], Meta(max_length=MOST_ALSO)] = ()  # scenarios that it learns as well

    def __post_init__(self) -> None:
        if self.also and (self.ppo.num_envs + LOT_SIZE * self.ppo.turns) * self.ppo.rollout > MOST_ROLLOUT_STEPS:
            raise InputError(
                f"(consoles + {LOT_SIZE} x turns) x rollout may be at most {MOST_ROLLOUT_STEPS:,}. Lower one."
            )

    @property
    def measure_of_progress(self) -> str:
        return "found" if self.guidance == "none" else "progress"

    @property
    def scheme_changes(self) -> dict[str, str]:
        return {key: value for key, value in self.changes.items() if key.split(".")[0] not in PPO_KEYS}

    def value_heads(self, of_scheme: int) -> int:
        """Novelty has the last."""
        return of_scheme + bool(self.ppo.rnd)

    def share_done(self, steps: float, seconds: float) -> float:
        return min(1.0, steps / self.steps if self.steps else seconds / (60 * (self.minutes or DEFAULT_MINUTES)))
