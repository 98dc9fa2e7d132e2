"""Texts on which a detector that assumes independent tokens goes wrong."""

from collections.abc import Sequence

import numpy as np

from schemes.arrays import Ints

_PERIODS = (1, 2, 3, 4, 5, 7, 9, 13, 20, 33)
_TEMPLATES = 10


def odd_texts(passages: Sequence[Ints], length: int, rng: np.random.Generator) -> dict[str, list[Ints]]:
    """Make texts that are hard for a detector, such as loops, from pieces of the passages. Return ids by kind."""
    stream = np.concatenate(list(passages))

    def piece(size: int) -> Ints:
        return stream.take(rng.integers(len(stream)) + np.arange(size), mode="wrap")

    def templated() -> Ints:
        rows = np.tile(piece(int(rng.integers(4, 16))), (length // 4, 1))
        rows[:, rng.integers(rows.shape[1])] = rng.choice(piece(int(rng.integers(2, 40))), len(rows))
        return rows.ravel()[:length]

    return {
        "looping": [np.resize(piece(period), length) for period in _PERIODS],
        "templated": [templated() for _ in range(_TEMPLATES)],
        "few tokens in any order": [rng.choice(piece(size), length) for size in (2, 3, 4, 6, 10, 20)],
    }
