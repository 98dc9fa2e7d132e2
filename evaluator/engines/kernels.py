"""Compiled loops for a model on the CPU, each of which replaces several of torch's passes over the numbers.

They take float32 or bfloat16 and compute in float32. NumPy has no bfloat16, so its bits travel as uint16.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import overload

from schemes import vector_math

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


def rms_norm(states: torch.Tensor, weight: torch.Tensor, epsilon: float) -> torch.Tensor:
    """weight · x / √(mean x² + epsilon), along the last axis."""
    output = torch.empty(states.shape, dtype=states.dtype)
    _rms_norm(_rows(states), _rows(weight)[0], np.float32(epsilon), _rows(output))
    return output


def gated(gate: torch.Tensor, up: torch.Tensor, linear: float, cubic: float) -> torch.Tensor:
    """up · x · sigmoid(linear · x + cubic · x³), where x is `gate`."""
    output = torch.empty(up.shape, dtype=up.dtype)
    _gated(_rows(gate).ravel(), _rows(up).ravel(), np.float32(linear), np.float32(cubic), _rows(output).ravel())
    return output


def quantised(states: torch.Tensor, largest: int = 127) -> tuple[torch.Tensor, np.ndarray]:
    """Round each row to at most `largest` times a step of its own. Return the matrix of multiples, and the steps."""
    rows = _rows(states)
    multiples, steps = np.empty(rows.shape, dtype=np.int8), np.empty(len(rows), dtype=np.float32)
    _quantise(rows, np.float32(largest), multiples, steps)
    return torch.from_numpy(multiples), steps


def rescaled(sums: torch.Tensor, row_steps: np.ndarray, column_steps: np.ndarray, dtype: torch.dtype) -> torch.Tensor:
    """Turn the product of two `quantised` matrices back into real numbers."""
    output = torch.empty(sums.shape, dtype=dtype)
    _rescale(sums.numpy(), row_steps, column_steps, _rows(output))
    return output


def attend_once(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, bias: torch.Tensor | None, scale: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Attention for one new token in each row, and each head's log Σ exp. Torch spends longer setting up each head."""
    rows, heads, _, size = query.shape
    added = np.zeros((1, 1, 1, 1), dtype=np.float32) if bias is None else bias.float().numpy()
    added = np.broadcast_to(added[:, :, 0], (rows, heads, key.shape[2]))
    output, weight = torch.empty((rows, 1, heads, size), dtype=query.dtype), torch.empty((rows, 1, heads))
    arrays = _rows(query), *_in_place(key), *_in_place(value), added, _rows(output), _rows(weight)
    _attention_for(size)(*arrays, heads // key.shape[1], np.float32(scale))
    return output, weight


def _in_place(cache: torch.Tensor) -> tuple[np.ndarray, tuple[int, ...]]:
    """The memory behind a view of a cache, and the view's strides."""
    cache = cache if cache.stride(-1) == 1 else cache.contiguous()
    span = 1 + sum((size - 1) * stride for size, stride in zip(cache.shape, cache.stride(), strict=True))
    return _rows(cache.as_strided((span,), (1,)))[0], cache.stride()


def _rows(tensor: torch.Tensor) -> np.ndarray:
    numbers = (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
    return np.ascontiguousarray(numbers).reshape(-1, numbers.shape[-1])


def _read(number: Any) -> Any:
    """A stored number as a float32. Only compiled code can call this."""


def _write(array: Any, index: int, number: Any) -> None:
    """Store a float32, rounded to the array's type. Only compiled code can call this."""


@overload(_read)
def _compile_read(number):  # type: ignore[no-untyped-def]
    if number == numba.float32:
        return lambda number: number
    return lambda number: np.uint32(np.uint32(number) << 16).view(np.float32)


@overload(_write)
def _compile_write(array, index, number):  # type: ignore[no-untyped-def]
    def plain(array, index, number):  # type: ignore[no-untyped-def]
        array[index] = number

    def rounded(array, index, number):  # type: ignore[no-untyped-def]
        array[index] = np.uint32(np.float32(number).view(np.uint32) + 0x8000) >> 16

    return plain if array.dtype == numba.float32 else rounded


@_kernel
def _rms_norm(states: Any, weight: Any, epsilon: Any, output: Any) -> None:
    size = len(weight)
    for row in range(len(states)):
        own, result, total = states[row], output[row], np.float32(0)
        for place in range(size):
            total += _read(own[place]) * _read(own[place])
        factor = np.float32(1) / np.sqrt(total / np.float32(size) + epsilon)
        for place in range(size):
            _write(result, place, _read(own[place]) * factor * _read(weight[place]))


@_kernel
def _gated(gate: Any, up: Any, linear: Any, cubic: Any, output: Any) -> None:
    for place in range(len(gate)):
        x = _read(gate[place])
        _write(output, place, _read(up[place]) * x / (np.float32(1) + _exp(-x * (linear + cubic * x * x))))


@numba.njit(error_model="numpy")  # Without fast-math, which would undo the rounding inside `vector_math.exp`.
def _exp(x: Any) -> Any:
    """Within e^±60, as tinier numbers would slow what follows."""
    return np.float32(vector_math.exp(np.float64(min(max(x, np.float32(-60)), np.float32(60)))))


@_kernel
def _quantise(states: Any, most: Any, multiples: Any, steps: Any) -> None:
    for row in range(len(states)):
        own, result, largest = states[row], multiples[row], np.int32(0)
        for place in range(len(own)):  # Sizes are ordered as their bits are, which vectorises and keeps a NaN.
            largest = max(largest, np.int32(np.float32(_read(own[place])).view(np.int32) & 0x7FFFFFFF))
        steps[row] = np.int32(largest).view(np.float32) / most + np.float32(1e-30)
        factor = np.float32(1) / steps[row]
        for place in range(len(own)):
            result[place] = np.int32(np.rint(_read(own[place]) * factor))


@_kernel
def _rescale(sums: Any, row_steps: Any, column_steps: Any, output: Any) -> None:
    for row in range(len(sums)):
        own, result, step = sums[row], output[row], row_steps[row]
        for place in range(len(own)):
            _write(result, place, np.float32(own[place]) * step * column_steps[place])


@cache
def _attention_for(size: int) -> Any:
    """A kernel for heads of this size, since loops of a known length stay in registers."""

    @_kernel
    def attend(query, keys, key_strides, values, value_strides, bias, output, weight, group, scale):  # type: ignore[no-untyped-def]
        rows, heads, length = bias.shape
        scores, asked, total = np.empty(length, np.float32), np.empty(size, np.float32), np.empty(size, np.float32)
        for row in range(rows):
            for head in range(heads):
                for place in range(size):
                    asked[place], total[place] = _read(query[row * heads + head, place]) * scale, 0
                first, largest = row * key_strides[0] + head // group * key_strides[1], np.float32(-np.inf)
                for token in range(length):
                    start, score = np.uint64(first + token * key_strides[2]), np.float32(0)
                    for place in range(size):
                        score += asked[place] * _read(keys[start + np.uint64(place)])
                    scores[token] = score + bias[row, head, token]
                    largest = max(largest, scores[token])
                mass = np.float32(0)
                for token in range(length):
                    scores[token] = _exp(scores[token] - largest)
                    mass += scores[token]
                first = row * value_strides[0] + head // group * value_strides[1]
                for token in range(length):
                    start, share = np.uint64(first + token * value_strides[2]), scores[token] / mass
                    for place in range(size):
                        total[place] += share * _read(values[start + np.uint64(place)])
                result, weight[row, head] = output[row * heads + head], largest + np.log(mass)
                for place in range(size):
                    _write(result, place, total[place])

    return attend
