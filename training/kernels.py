"""A network's operations, for play. A row's result never depends on the others in its batch, as it would with BLAS."""

from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from data.compiled import compiled

Floats = NDArray[np.float32]

# Of the outputs that stay in registers. No result depends on them.
_ROWS, _COLUMNS = 4, 32 if binding.get_host_cpu_features().get("avx512f") else 16


class Kernels:
    """The `Operations` of `layers.py`. It keeps each weight that it meets, padded, so none may change."""

    def __init__(self) -> None:
        self._padded: dict[int, tuple[Floats, Floats]] = {}

    def layer(self, inputs: Floats, weight: Floats, addend: Floats | None = None, relu: bool = False) -> Floats:
        if id(weight) not in self._padded:
            self._padded[id(weight)] = weight, _padded(weight)
        padded, shape, width = self._padded[id(weight)][1], inputs.shape[:-1], weight.shape[1]
        addend = np.zeros(width, np.float32) if addend is None else addend
        sources = _broadcast_rows(addend.shape[:-1], shape)
        outputs = np.empty((len(sources), padded.shape[1]), np.float32)
        _layer(_table(inputs), padded, _table(addend), sources, 0.0 if relu else -np.inf, outputs)
        outputs = outputs if width == padded.shape[1] else outputs[:, :width]
        return outputs if len(shape) == 1 else outputs.reshape(*shape, width)

    def look_up(self, table: Floats, rows: Floats) -> Floats:
        return table.take(rows.astype(np.intp), axis=0)

    def attend(self, scores: Floats, values: Floats) -> Floats:
        *shape, count, heads = scores.shape
        outputs = np.zeros((*shape, heads * values.shape[-1]), np.float32)
        _attend(_table(scores), _table(values), count, outputs.reshape(-1, values.shape[-1]))
        return outputs

    def chance(self, logits: Floats) -> Floats:
        return np.tanh(logits / 2) / 2 + np.float32(0.5)  # type: ignore[return-value]

    def rough(self, array: Floats) -> Floats:
        return array

    exact = rough


def _padded(weight: Floats) -> Floats:
    spare = -weight.shape[1] % _COLUMNS
    return np.hstack([weight, np.zeros((len(weight), spare), np.float32)]) if spare else np.ascontiguousarray(weight)


def _table(array: Floats) -> Floats:
    array = np.ascontiguousarray(array)
    return array if array.ndim == 2 else array.reshape(-1, array.shape[-1])


@lru_cache(1024)
def _broadcast_rows(shape: tuple[int, ...], to: tuple[int, ...]) -> NDArray[np.intp]:
    return np.broadcast_to(np.arange(np.prod(shape, dtype=int)).reshape(shape), to).flatten()


@intrinsic
def _multiply(_: Any, inputs: Any, rows: Any, weight: Any, column: Any, outputs: Any) -> Any:
    """Adds a tile of inputs @ weight to the outputs. numba would keep the sums in memory, at a fifth of the speed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), _COLUMNS)
        rows, column = cgutils.unpack_tuple(builder, arguments[1]), arguments[3]
        inputs, weight, outputs = (
            context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 2, 4)
        )

        def place(array: Any, row: Any, column: Any, kind: Any = vector) -> Any:
            index = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
            return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

        sums = [cgutils.alloca_once_value(builder, builder.load(place(outputs, row, column), align=4)) for row in rows]
        with cgutils.for_range(builder, builder.extract_value(inputs.shape, 1)) as loop:
            weights = builder.load(place(weight, loop.index, column), align=4)
            for row, total in zip(rows, sums, strict=True):
                amount = builder.load(place(inputs, row, loop.index, ir.FloatType()))
                first = builder.insert_element(vector(ir.Undefined), amount, ir.IntType(32)(0))
                amounts = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _COLUMNS)(None))
                product = builder.fmul(amounts, weights, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), place(outputs, row, column), align=4)

    return types.void(inputs, rows, weight, column, outputs), generate


@compiled
def _layer(
    inputs: Floats, weight: Floats, addend: Floats, sources: NDArray[np.intp], floor: float, outputs: Floats
) -> None:
    last, width = len(inputs) - 1, addend.shape[1]
    for first in range(0, len(inputs), _ROWS):
        stop = min(first + _ROWS, last + 1)
        for row in range(first, stop):
            output, start = outputs[row], addend[sources[row]]
            for unit in range(width):
                output[unit] = start[unit]
            output[width:] = 0
        rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)  # the last may be done twice
        for column in range(0, weight.shape[1], _COLUMNS):
            _multiply(inputs, rows, weight, column, outputs)  # type: ignore[call-arg]
        for row in range(first, stop if floor > -np.inf else 0):
            output = outputs[row]
            for unit in range(width):
                output[unit] = max(output[unit], np.float32(floor))


@compiled
def _attend(scores: Floats, values: Floats, count: int, outputs: Floats) -> None:
    heads = scores.shape[1]
    for row in range(len(outputs)):
        first, head, output = row // heads * count, row % heads, outputs[row]
        highest, total = np.float32(-np.inf), np.float32(0)
        for index in range(first, first + count):
            highest = max(highest, scores[index, head])
        for index in range(first, first + count):
            share, value = np.exp(scores[index, head] - highest), values[index]
            total += share
            for unit in range(len(output)):
                output[unit] += share * value[unit]
        for unit in range(len(output)):
            output[unit] /= total
