"""What an attacker can learn from replies under one key: which tokens the scheme favours, and after which others.

A *feature* is a token with the `width` tokens before it. The attacker has the model, so they know how often each
feature should have been written, and compare that with how often it was.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from schemes.arrays import Flags, Floats, Hashes, Ints
from schemes.jit import kernel
from schemes.kernels import new_tally, row_of
from schemes.prf import absorb, hash_span
from schemes.replies import Trace

Singles = NDArray[np.float32]  # There are millions of rows.
PRIOR = 0.3  # Each feature starts with so many uses, both seen and expected. A mark's odds have a long tail.


@dataclass(frozen=True, eq=False)
class Scores:
    """For each feature that was on offer, the logarithm of how much more often it was written than expected."""

    width: int
    features: Hashes  # Sorted.
    values: Floats

    def of(self, features: Hashes) -> Floats:
        """0 for a feature that was never on offer."""
        if not len(self.features):
            return np.zeros(len(features))
        places = self.features.searchsorted(features)
        return np.where(self.features.take(places, mode="clip") == features, self.values.take(places, mode="clip"), 0)


@dataclass(frozen=True, eq=False)
class Counts:
    """A row for each reply and each feature that it was offered, reply after reply."""

    width: int
    features: Hashes  # The distinct ones, sorted.
    starts: Ints  # Of each reply's rows, and then their end.
    feature: Ints  # Each row's place in `features`.
    # These two run up to its first use, since detectors count a feature once. An offer with probability p has weight
    # 1 − p in both, since a token that was nearly certain says nothing of the key.
    written: Singles
    expected: Singles

    @classmethod
    def of(cls, replies: Sequence[Trace], width: int) -> Self:
        rows = [_count(reply.tokens, reply.candidates, reply.probs, width) for reply in replies]
        hashes, written, expected = map(np.concatenate, zip(*rows, strict=True))
        features, feature = np.unique(hashes, return_inverse=True)
        return cls(width, features, np.cumsum([0, *(len(own[0]) for own in rows)]), feature, written, expected)

    def scores(self, replies: Flags) -> Scores:
        """From some of the replies."""
        rows = replies.repeat(np.diff(self.starts))
        seen, due = (
            np.bincount(self.feature[rows], own[rows], len(self.features)) for own in (self.written, self.expected)
        )
        offered = due > 0
        return Scores(self.width, self.features[offered], np.log((PRIOR + seen[offered]) / (PRIOR + due[offered])))


@kernel
def features_of(candidates: Ints, tokens: Ints, position: int, width: int) -> Hashes:
    """Of each candidate for that position of a reply."""
    context, features = hash_span(tokens, max(position - width, 0), position), np.empty(len(candidates), np.uint64)
    for i in range(len(candidates)):
        features[i] = absorb(context, candidates[i])
    return features


@kernel
def _count(tokens: Ints, candidates: Ints, probs: Floats, width: int) -> tuple[Hashes, Singles, Singles]:
    rows, size = new_tally(candidates.size), 0  # In place of a count, a feature's row holds its place, plus one.
    features = np.empty(candidates.size, dtype=np.uint64)
    written, expected = np.zeros((2, candidates.size), dtype=np.float32)
    for position in range(len(tokens)):
        for column, feature in enumerate(features_of(candidates[position], tokens, position, width)):
            if probs[position, column]:
                row = row_of(rows, feature)
                if not rows[row, 1]:
                    features[size], size = feature, size + 1
                    rows[row, 0], rows[row, 1] = feature, size
                place = np.int64(rows[row, 1]) - 1
                if not written[place]:
                    weight = max(1 - probs[position, column], 1e-6)
                    expected[place] += weight * probs[position, column]
                    written[place] = weight * (candidates[position, column] == tokens[position])
    return features[:size].copy(), written[:size].copy(), expected[:size].copy()
