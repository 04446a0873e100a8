"""The one definition of each network, in operations that both numpy and torch supply.

torch trains them in `ppo/network.py`, and `agent.py` plays the same arrays with those of `kernels.py`.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, Final, NamedTuple, Protocol

from training.observation.groups import GROUPS, OBJECT_KINDS, OBJECTS, feature_names
from training.runs.settings import RunSettings

Array = Any  # numpy's or torch's
Shapes = dict[str, tuple[int, ...]]

_ATTENTION_HEADS: Final = 3
_CAUTION: Final = 3.0  # how far a certain blow lowers an action's logit, before any more or less is learnt
_SIDES: Final = 4
_TURNED: Final = ("surroundings", "signposts")


class Operations(Protocol):
    def layer(self, inputs: Array, weight: Array, addend: Array | None = None, relu: bool = False) -> Array:
        """inputs @ weight + addend, which is broadcast."""

    def look_up(self, table: Array, rows: Array) -> Array: ...

    def attend(self, scores: Array, values: Array) -> Array:
        """For each column of scores, the mean of the values under its softmax, one after the other."""

    def chance(self, logits: Array) -> Array:
        """Their sigmoid, through which nothing is learnt."""

    def rough(self, array: Array) -> Array:
        """In whatever precision is quickest."""

    def exact(self, array: Array) -> Array: ...


class Outputs(NamedTuple):
    logits: Array  # by action
    values: Array  # by head
    hit_logits: Array | None = None  # by action: whether Link will be hit, if he takes it


@cache
def array_names(depth: int) -> tuple[str, str]:
    return f"weights.{depth}", f"biases.{depth}"


def context_groups(groups: Sequence[str]) -> tuple[str, ...]:
    """Those that are the same in each direction. They come first."""
    return tuple(groups[: groups.index(_TURNED[0])])


class Perceptron:
    """ReLU layers, the last of which gives a logit per action, then a value per head."""

    gain = 2**0.5  # of its first weights

    def __init__(self, inputs: int, hidden: Sequence[int], actions: int, heads: int) -> None:
        self._depth, self._actions, self.heads = len(hidden), actions, heads
        self.last = (array_names(self._depth)[0],)
        self.shapes: Shapes = {}
        for depth, shape in enumerate(pairwise([inputs, *hidden, actions + heads])):
            self.shapes |= zip(array_names(depth), (shape, shape[1:]), strict=True)

    def __call__(self, do: Operations, weights: Mapping[str, Array], activations: Array) -> Outputs:
        for depth in range(self._depth):
            weight, bias = array_names(depth)
            activations = do.layer(do.rough(activations), weights[weight], weights[bias], relu=True)
        weight, bias = array_names(self._depth)
        outputs = do.layer(do.exact(activations), weights[weight], weights[bias])
        return Outputs(outputs[:, : self._actions], outputs[:, self._actions :])


class Attention:
    """It looks in each direction with the same weights, attends to the objects, and rates that direction's actions.

    So what it learns against an enemy to the north holds for one to the east.
    """

    gain, last = 1.0, ("logits", "hit_logits", "values")

    def __init__(self, groups: Sequence[str], width: int, hidden: Sequence[int], actions: int, heads: int) -> None:
        self._depth, self.heads, self._columns, start = len(hidden), heads, {}, 0
        for name in groups:
            stop = start + len(feature_names((name,)))
            self._columns[name], start = slice(start, stop), stop
        self._context = len(feature_names(context_groups(groups)))
        self._turned = [name for name in _TURNED if name in groups]
        size = {name: sum(GROUPS[name].features.values()) for name in groups}
        first, last, kinds = hidden[0], hidden[-1], actions // _SIDES
        self.shapes: Shapes = {
            **{"kinds": (OBJECT_KINDS, width), "query": (self._context, width)},
            **{"objects": (size["objects"], width), "sightings": (size["sightings"], width)},
            **{"encoder": (width, width), "keys": (width, _ATTENTION_HEADS)},
            **{"context": (self._context, first), **{name: (size[name], first) for name in self._turned}},
            **{"logits": (last, kinds), "hit_logits": (last, kinds), "values": (last, heads)},
            **{"logits.bias": (kinds,), "hit_logits.bias": (kinds,), "values.bias": (heads,), "caution": (1,)},
        }
        for depth, shape in enumerate(pairwise([_ATTENTION_HEADS * width, *hidden])):
            self.shapes |= zip(array_names(depth), (shape, shape[1:]), strict=True)
            self.shapes |= {f"across.{depth}": shape} if depth else {}

    def __call__(self, do: Operations, weights: Mapping[str, Array], observations: Array) -> Outputs:
        observations, rows = do.rough(observations), len(observations)

        def group(name: str, *shape: int) -> Array:
            return observations[:, self._columns[name]].reshape(rows, *shape, -1)

        context, objects = observations[:, None, : self._context], group("objects", OBJECTS)
        known = do.look_up(weights["kinds"], objects[..., 0] * OBJECT_KINDS) + do.layer(context, weights["query"])
        known = do.layer(objects, weights["objects"], known * objects[..., 1:2])  # an empty place stays zero
        seen = do.layer(group("sightings", _SIDES, OBJECTS), weights["sightings"], known[:, None], relu=True)
        seen = do.layer(seen, weights["encoder"], relu=True)
        attended = do.attend(do.layer(seen, weights["keys"]), seen)

        sides = do.layer(context, weights["context"], weights["biases.0"])
        for name in self._turned:
            sides = do.layer(group(name, _SIDES), weights[name], sides)
        sides = do.layer(attended, weights["weights.0"], sides, relu=True)
        for depth in range(1, self._depth):
            weight, bias = array_names(depth)
            around = do.layer(sides.sum(1) / _SIDES, weights[f"across.{depth}"], weights[bias])
            sides = do.layer(sides, weights[weight], around[:, None], relu=True)

        def by_action(name: str) -> Array:
            return do.exact(do.layer(sides, weights[name], weights[f"{name}.bias"])).swapaxes(1, 2).reshape(rows, -1)

        hit_logits = by_action("hit_logits")
        logits = by_action("logits") - (_CAUTION + weights["caution"]) * do.chance(hit_logits)
        values = do.layer(do.exact(sides.sum(1)) / _SIDES, weights["values"], weights["values.bias"])
        return Outputs(logits, values, hit_logits)


Design = Perceptron | Attention


def design_of(settings: RunSettings, heads: int) -> Design:
    ppo, actions = settings.ppo, len(settings.actions)
    if ppo.attention:
        return Attention(settings.observation, ppo.attention, ppo.hidden, actions, heads)
    return Perceptron(len(feature_names(settings.observation)), ppo.hidden, actions, heads)


def heads_in(settings: RunSettings, weights: Mapping[str, Array]) -> int:
    """How many values stored weights give."""
    name = "values.bias" if settings.ppo.attention else array_names(len(settings.ppo.hidden))[1]
    outputs = weights[name].size if name in weights else 0
    return outputs if settings.ppo.attention else max(outputs - len(settings.actions), 0)
