"""SipHash-2-4 (Aumasson and Bernstein, 2012) of 8-byte messages: a cryptographic keyed hash with a 128-bit key."""

import numpy as np

from schemes.arrays import Hashes
from schemes.jit import inlined, kernel

Word = np.uint64
_INITIAL = tuple(np.frombuffer(b"somepseudorandomlygeneratedbytes", dtype=">u8").astype(np.uint64))
_LAST_BLOCK = Word(8 << 56)  # It holds only the message's length.


@inlined
def _rotated(word: Word, bits: int) -> Word:
    return (word << Word(bits)) | (word >> Word(64 - bits))


@inlined
def _two_rounds(v0: Word, v1: Word, v2: Word, v3: Word) -> tuple[Word, Word, Word, Word]:
    for _ in range(2):
        v0, v2 = v0 + v1, v2 + v3
        v1, v3 = _rotated(v1, 13) ^ v0, _rotated(v3, 16) ^ v2
        v0, v2 = _rotated(v0, 32) + v3, v2 + v1
        v1, v3 = _rotated(v1, 17) ^ v2, _rotated(v3, 21) ^ v0
        v2 = _rotated(v2, 32)
    return v0, v1, v2, v3


@kernel
def siphash(messages: Hashes, key: Hashes) -> Hashes:
    """The hash of each message. The messages, and the two halves of the key, are little-endian words."""
    hashes, k0, k1 = np.empty(len(messages), dtype=np.uint64), key[0], key[1]
    for i in range(len(messages)):
        v0, v1, v2, v3 = _two_rounds(
            k0 ^ _INITIAL[0], k1 ^ _INITIAL[1], k0 ^ _INITIAL[2], k1 ^ _INITIAL[3] ^ messages[i]
        )
        v0, v1, v2, v3 = _two_rounds(v0 ^ messages[i], v1, v2, v3 ^ _LAST_BLOCK)
        v0, v1, v2, v3 = _two_rounds(v0 ^ _LAST_BLOCK, v1, v2 ^ Word(0xFF), v3)
        v0, v1, v2, v3 = _two_rounds(v0, v1, v2, v3)
        hashes[i] = v0 ^ v1 ^ v2 ^ v3
    return hashes
