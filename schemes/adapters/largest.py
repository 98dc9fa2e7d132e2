"""The largest logits of each row on a CPU, where `torch.topk` takes ten times as long."""

import numpy as np
from numpy.typing import NDArray

from schemes.arrays import Ints
from schemes.jit import inlined, kernel

Logits = NDArray[np.float32]
_GROUPS_A_CANDIDATE = 16
_MOST_HALVINGS = 48
_LEAST_FINITE = np.finfo(np.float32).min


@kernel
def largest(logits: Logits, width: int, count: int) -> tuple[Logits, Ints]:
    """The `count` largest of each row's first `width`, falling, and their ids. A row with fewer ends in −∞.

    The row is dealt into groups. Only those whose greatest value reaches a threshold are read a second time.
    """
    values = np.full((len(logits), count), -np.inf, dtype=np.float32)
    ids = np.zeros((len(logits), count), dtype=np.int64)
    groups = count * _GROUPS_A_CANDIDATE
    maxima, near = np.empty(groups, dtype=np.float32), np.empty(width, dtype=np.int64)
    for place in range(len(logits)):
        row = logits[place]
        maxima[:] = -np.inf
        for start in range(0, width, groups):
            dealt = row[start : min(start + groups, width)]
            for group in range(len(dealt)):
                maxima[group] = dealt[group] if dealt[group] > maxima[group] else maxima[group]
        threshold, found = _threshold(maxima, count), 0
        for group in range(groups):
            if maxima[group] >= threshold:
                for token in range(group, width, groups):
                    near[found] = token
                    found += row[token] >= threshold
        _rank(row, near[:found], values[place], ids[place])
    return values, ids


@inlined
def _threshold(maxima: Logits, count: int) -> np.float32:
    """A value that `count` groups reach, and few more, or else the least finite one. Bisection vectorises."""
    low, high, threshold = np.float32(np.inf), np.float32(-np.inf), _LEAST_FINITE
    for value in maxima:
        low, high = min(low, value if value > -np.inf else low), max(high, value)
    for _ in range(_MOST_HALVINGS):
        middle, reached = np.float32(low / 2 + high / 2), np.int32(0)
        for group in range(len(maxima)):
            reached = np.int32(reached + (maxima[group] >= middle))
        if reached < count:
            high = middle
        else:
            low = threshold = middle
            if reached <= count + count // 8:
                break
    return threshold


@inlined
def _rank(row: Logits, tokens: Ints, values: Logits, ids: Ints) -> None:
    """An insertion sort that keeps only the first few. Among equals, the lower id comes first."""
    for number, token in enumerate(tokens):
        value, rank = row[token], min(number, len(ids))
        while rank and (value > values[rank - 1] or (value == values[rank - 1] and token < ids[rank - 1])):
            if rank < len(ids):
                values[rank], ids[rank] = values[rank - 1], ids[rank - 1]
            rank -= 1
        if rank < len(ids):
            values[rank], ids[rank] = value, token
