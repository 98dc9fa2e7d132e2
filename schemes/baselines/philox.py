"""vLLM's keyed function `philox4x32-10-v1`, bit for bit. Its 32-bit words are held in 64, where products fit."""

import numpy as np

from schemes import vector_math
from schemes.arrays import Floats, Hashes, Ints, Keys
from schemes.jit import inlined, kernel

PADDING = 0xFFFFFFFF  # Stands for the tokens before a reply's first.
_WORD, _HALF = np.uint64(0xFFFFFFFF), np.uint64(32)
_CONTEXT_DOMAIN, _TOKEN_DOMAIN = np.uint64(0x574D4358), np.uint64(0x574D544B)
_BLOCK = 512  # Keys at a time, so that their states stay in the first-level cache.
_RUN = 32  # A product of this many factors of at least 2^−24 cannot underflow.

Word = np.uint64


@inlined
def _philox(c0: Word, c1: Word, c2: Word, c3: Word, k0: Word, k1: Word) -> tuple[Word, Word, Word, Word]:
    """Salmon et al.'s Philox4x32-10. Only the low half of each word counts, so it is masked where it is multiplied."""
    for _ in range(10):
        first, second = (c0 & _WORD) * np.uint64(0xD2511F53), (c2 & _WORD) * np.uint64(0xCD9E8D57)
        c0, c1, c2, c3 = (second >> _HALF) ^ c1 ^ k0, second, (first >> _HALF) ^ c3 ^ k1, first
        k0, k1 = k0 + np.uint64(0x9E3779B9), k1 + np.uint64(0xBB67AE85)
    return c0, c1, c2, c3


@inlined
def _context_word(context: Ints, place: int) -> Word:
    return np.uint64(context[place] if place < len(context) else PADDING - place % 4)


@kernel
def _absorb(context: Ints, keys: Keys, s0: Hashes, s1: Hashes, s2: Hashes, s3: Hashes) -> None:
    """Set each key's state (s0, s1, s2, s3) from a context, four tokens at a time."""
    for k in range(len(keys)):
        s0[k], s1[k], s2[k], s3[k] = _CONTEXT_DOMAIN, len(context), 0, 0
    for offset in range(0, len(context), 4):
        b0, b1 = _context_word(context, offset), _context_word(context, offset + 1)
        b2, b3 = _context_word(context, offset + 2), _context_word(context, offset + 3)
        for k in range(len(keys)):
            s0[k], s1[k], s2[k], s3[k] = _philox(
                s0[k] ^ b0, s1[k] ^ b1, s2[k] ^ b2, s3[k] ^ b3, keys[k] ^ np.uint64(offset), keys[k] >> _HALF
            )


@inlined
def _uniform(token: int, key: Word, s0: Word, s1: Word, s2: Word, s3: Word) -> float:
    y0, y1, y2, y3 = _philox(np.uint64(token >> 2), s0, s1, s2, key ^ s3, (key >> _HALF) ^ _TOKEN_DOMAIN)
    even, odd = (y2, y3) if token & 2 else (y0, y1)
    top_bits = np.int32(((odd if token & 1 else even) & _WORD) >> np.uint64(8))
    return np.float64(np.float32((top_bits + 1.0) / (2.0**24 + 1)))


@kernel
def uniforms(context: Ints, tokens: Ints, key: Word) -> Floats:
    """U for each token after one context."""
    state, result = np.empty((4, 1), dtype=np.uint64), np.empty(len(tokens))
    _absorb(context, np.full(1, key), state[0], state[1], state[2], state[3])
    s0, s1, s2, s3 = state[0, 0], state[1, 0], state[2, 0], state[3, 0]
    for i in range(len(tokens)):
        result[i] = _uniform(tokens[i], key, s0, s1, s2, s3)
    return result


@kernel
def exponential_sums(padded: Ints, width: int, positions: Ints, keys: Keys) -> Floats:
    """Σ −log(1 − U) over these positions, for each key. The text comes after `width` of `PADDING`."""
    sums = np.zeros(len(keys))
    for first in range(0, len(keys), _BLOCK):
        block, totals = keys[first : first + _BLOCK], sums[first : first + _BLOCK]
        s0, s1, s2, s3 = np.empty_like(block), np.empty_like(block), np.empty_like(block), np.empty_like(block)
        products = np.empty(len(block))
        for run in range(0, len(positions), _RUN):
            products[:] = 1
            for position in positions[run : run + _RUN]:
                _absorb(padded[position : position + width], block, s0, s1, s2, s3)
                token = padded[position + width]
                for k in range(len(block)):
                    products[k] *= 1 - _uniform(token, block[k], s0[k], s1[k], s2[k], s3[k])
            for k in range(len(block)):
                totals[k] -= vector_math.log(products[k])
    return sums


@kernel
def exponentials(padded: Ints, width: int, positions: Ints, key: Word) -> Floats:
    """The terms of `exponential_sums`, for one key."""
    state, keys, terms = np.empty((4, 1), dtype=np.uint64), np.full(1, key), np.empty(len(positions))
    s0, s1, s2, s3 = state[0], state[1], state[2], state[3]
    for i, position in enumerate(positions):
        _absorb(padded[position : position + width], keys, s0, s1, s2, s3)
        terms[i] = -vector_math.log(1 - _uniform(padded[position + width], key, s0[0], s1[0], s2[0], s3[0]))
    return terms
