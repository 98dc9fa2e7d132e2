"""Features of a candidate token, and their sums over replies.

Each feature g depends only on what came before the choice, and spans at most 1. Under a distortion-free sampler,
g(choice) − E[g] is then a martingale difference of at most 1 either way, whatever g is. So hash collisions in the
tables below cost a little power and no validity.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from schemes import vector_math
from schemes.arrays import Floats, Ints
from schemes.jit import inlined, kernel
from schemes.prf import hash_span
from schemes.replies import Trace

NAMES = (
    "surprisal",
    "the likeliest token",
    "end-of-text",
    "surprisal, in the direction that this reply has leaned so far",
    "tokens already in this reply",
    "tokens that followed the same token before",
    "tokens that followed the same 2 tokens before",
    "tokens that followed the same 4 tokens before",
    "tokens that this reply has favoured so far",
    "tokens that this reply has favoured after the same token",
    *(
        f"{group} that other replies favoured{strongly}"
        for group in (
            "tokens",
            "token pairs",
            "ranks",
            "probabilities",
            "choices at a position",
            "choices two after a token",
        )
        for strongly in ("", " strongly")
    ),
)
STRETCHES = np.array([0, 1, 4, 16, 32, 64, 128, 192, 256, 320, 512, 800])  # Where each stretch of positions starts.
SURPRISAL_SCALE = 10.0
_FEATURES, _SEEN, _FAVOURED, _LEARNED = len(NAMES), 4, 8, 10
_WIDTHS = (0, 1, 2, 4)
_MEMORY = 1 << 16  # Cells in each table of one reply's past.
_GROUPINGS, _GROUPS = 6, 1 << 17
_STRONG_Z = 3.5

Tilt = NDArray[np.float32]  # (groupings, groups, 2): the two learned features of each group


@dataclass(frozen=True, eq=False)
class Sums:
    """The last axis holds Σ (g − E[g]) and Σ Var[g]."""

    by_stretch: Floats  # (features, stretches, 2)
    by_group: NDArray[np.float32]  # (groupings, groups, 2), for "the choice is in this group"
    tokens: int

    def __add__(self, other: Sums) -> Sums:
        return Sums(self.by_stretch + other.by_stretch, self.by_group + other.by_group, self.tokens + other.tokens)

    def tilt(self) -> Tilt:
        """Learn which groups were chosen too often or too rarely. Only other replies may be tested on the result."""
        excess, variance = self.by_group[..., 0], self.by_group[..., 1]
        strong = excess**2 > _STRONG_Z**2 * (variance + 1)
        return (np.stack([np.sign(excess), np.sign(excess) * strong], axis=-1) / 2).astype(np.float32)


def measure(traces: Sequence[Trace], end_tokens: Ints, tilt: Tilt | None = None) -> Sums:
    by_stretch = np.zeros((_FEATURES, len(STRETCHES), 2))
    by_group = np.zeros((_GROUPINGS, _GROUPS, 2), dtype=np.float32)
    tilt = np.zeros_like(by_group) if tilt is None else tilt
    for trace in traces:
        _add_reply(trace.candidates, trace.probs, trace.choices, trace.tokens, end_tokens, tilt, by_stretch, by_group)
    return Sums(by_stretch, by_group, sum(int(np.count_nonzero(trace.choices >= 0)) for trace in traces))


@kernel
def _add_reply(
    candidates: Ints,
    probs: Floats,
    choices: Ints,
    tokens: Ints,
    end_tokens: Ints,
    tilt: Tilt,
    by_stretch: Floats,
    by_group: Tilt,
) -> None:
    seen = np.zeros((len(_WIDTHS), _MEMORY), dtype=np.bool_)
    favoured = np.zeros((2, _MEMORY), dtype=np.float32)
    g = np.empty((candidates.shape[1], _FEATURES))
    contexts, means, squares = np.empty(len(_WIDTHS), dtype=np.int64), np.empty(_FEATURES), np.empty(_FEATURES)
    lean = 0.0
    for position in range(len(tokens)):
        choice = choices[position]
        if choice < 0:
            continue
        for w in range(len(_WIDTHS)):
            contexts[w] = hash_span(tokens, max(position - _WIDTHS[w], 0), position) >> np.uint64(32)
        means[:] = 0
        squares[:] = 0
        for rank in range(candidates.shape[1]):
            token, p = candidates[position, rank], probs[position, rank]
            surprisal = min(-vector_math.log(max(p, 1e-30)) / SURPRISAL_SCALE, 1.0)
            g[rank, 0] = surprisal
            g[rank, 1] = rank == 0
            g[rank, 2] = 0.0
            for end_token in end_tokens:
                if token == end_token:
                    g[rank, 2] = 1.0
            g[rank, 3] = surprisal * np.sign(lean)
            excess = (rank == choice) - p
            for w in range(len(_WIDTHS)):
                cell = _cell(contexts[w], token, _MEMORY)
                g[rank, _SEEN + w] = seen[w, cell]
                if w < len(favoured):
                    g[rank, _FAVOURED + w] = min(max(favoured[w, cell], -1.0), 1.0) / 2
            groups = (
                _cell(0, token, _GROUPS),
                _cell(contexts[1], token, _GROUPS),
                rank,
                int(surprisal * 40),
                _cell(2 * position, min(rank, 1), _GROUPS),
                _cell(2 * tokens[max(position - 2, 0)] * (position > 1), min(rank, 1), _GROUPS),
            )
            for grouping in range(_GROUPINGS):
                group = groups[grouping]
                g[rank, _LEARNED + 2 * grouping] = tilt[grouping, group, 0]
                g[rank, _LEARNED + 2 * grouping + 1] = tilt[grouping, group, 1]
                by_group[grouping, group, 0] += excess
                by_group[grouping, group, 1] += p * (1 - p)
            for f in range(_FEATURES):
                means[f] += p * g[rank, f]
                squares[f] += p * g[rank, f] ** 2
        stretch = np.searchsorted(STRETCHES, position, side="right") - 1
        for f in range(_FEATURES):
            by_stretch[f, stretch, 0] += g[choice, f] - means[f]
            by_stretch[f, stretch, 1] += max(squares[f] - means[f] ** 2, 0.0)
        # The tables take in this choice only now that every feature has been read.
        lean += g[choice, 0] - means[0]
        for w in range(len(_WIDTHS)):
            seen[w, _cell(contexts[w], tokens[position], _MEMORY)] = True
        for w in range(len(favoured)):
            for rank in range(candidates.shape[1]):
                favoured[w, _cell(contexts[w], candidates[position, rank], _MEMORY)] += (rank == choice) - probs[
                    position, rank
                ]


@inlined
def _cell(context: int, token: int, cells: int) -> int:
    return (context + token) & (cells - 1)
