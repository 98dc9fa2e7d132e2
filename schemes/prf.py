"""The keyed function U(key, seed, unit, lane). Marked text depends on every bit of it.

1. An *address* hashes (seed, unit, lane) without any key.
2. SipHash *conceals* the address under the hashing secret of a long key (see `schemes.keys`).
3. A fast mixer combines the result with the 64-bit key that the scheme sees.

Steps 1 and 2 run once a text, and only step 3 for each of the verifier's thousands of keys. The mixer can be inverted,
so it is step 2 that protects the key. Version 1, which short keys still use, is the function without that step.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.typing import ArrayLike

from schemes.arrays import Floats, Hashes, Ints, Keys
from schemes.jit import inlined, kernel
from schemes.siphash import siphash

NO_SEED = np.uint64(0)  # Marks a position, or an address, that carries no watermark.
EMPTY_SEED = np.uint64(0x243F6A8885A308D3)  # The hash of no tokens.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_KEY_SALT = np.uint64(0x13198A2E03707344)
_LANE_SALT = np.uint64(0xA4093822299F31D0)
_ONE_AS_BITS = np.uint64(0x3FF0000000000000)

Concealer = Callable[[Hashes], Hashes]
# It is ambient so that it reaches the helpers inside a scheme's own code, which passes them only its 64-bit keys.
_concealer: ContextVar[Concealer | None] = ContextVar("concealer", default=None)


@inlined
def mix(x: np.uint64) -> np.uint64:
    """SplitMix64's finaliser: a bijection in which each input bit flips half of the output."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def absorb(state: np.uint64, value: int) -> np.uint64:
    """Extend a hash by one number. Order matters."""
    return mix(state + (np.uint64(value) + np.uint64(1)) * _GOLDEN)


@inlined
def hash_span(units: Ints, start: int, stop: int) -> np.uint64:
    state = EMPTY_SEED
    for position in range(start, stop):
        state = absorb(state, units[position])
    return state


@inlined
def whiten(key: np.uint64) -> np.uint64:
    """Keys such as 0, 1 and 2 must be as unrelated as random ones."""
    return mix(mix(key ^ _KEY_SALT) + _GOLDEN)


@inlined
def bits_at(whitened_key: np.uint64, address: np.uint64) -> np.uint64:
    return mix(whitened_key ^ address)


@inlined
def uniform_at(whitened_key: np.uint64, address: np.uint64) -> float:
    """The top 52 bits, centred in their cell: strictly inside (0, 1), and 1 − U is exact."""
    one_to_two = np.uint64((bits_at(whitened_key, address) >> np.uint64(12)) | _ONE_AS_BITS).view(np.float64)
    return one_to_two - (1.0 - 2.0**-53)


@kernel
def whitened(keys: Keys) -> Hashes:
    result = np.empty(len(keys), dtype=np.uint64)
    for k in range(len(keys)):
        result[k] = whiten(keys[k])
    return result


@kernel
def fill_window_seeds(units: Ints, width: int, start: int, stop: int, seeds: Hashes) -> None:
    for position in range(start, stop):
        seeds[position] = hash_span(units, position - width, position) if position >= width else NO_SEED


@kernel
def _addresses(seeds: Hashes, units: Ints, lane: int) -> Hashes:
    result = np.empty(len(units), dtype=np.uint64)
    for i in range(len(units)):
        seed = seeds[i if len(seeds) > 1 else 0]
        result[i] = NO_SEED if seed == NO_SEED else in_lane(absorb(seed, units[i]), lane)
    return result


@inlined
def in_lane(address: np.uint64, lane: int) -> np.uint64:
    return address if lane == 0 else absorb(address ^ _LANE_SALT, lane)


@kernel
def to_lane(addresses: Hashes, lane: int) -> Hashes:
    """Move addresses from lane 0 to another, where the same key gives independent values."""
    result = np.empty_like(addresses)
    for i in range(len(addresses)):
        result[i] = in_lane(addresses[i], lane)
    return result


@kernel
def _uniform_table(addresses: Hashes, keys: Keys) -> Floats:
    table = np.empty((len(addresses), len(keys)))
    white = whitened(keys)
    for i in range(len(addresses)):
        for k in range(len(keys)):
            table[i, k] = uniform_at(white[k], addresses[i])
    return table


@kernel
def _uniforms(addresses: Hashes, key: np.uint64) -> Floats:
    result = np.empty(len(addresses))
    white = whiten(key)
    for i in range(len(addresses)):
        result[i] = uniform_at(white, addresses[i])
    return result


@kernel
def _seed_of(units: Ints) -> np.uint64:
    return hash_span(units, 0, len(units))


def as_hashes(values: ArrayLike) -> Hashes:
    """Kernels are compiled for one array type, and numba would turn mixed signed and unsigned integers into floats."""
    return np.ascontiguousarray(values, dtype=np.uint64)


def concealer(secret: bytes) -> Concealer | None:
    """Step 2 under a hashing secret. An empty secret leaves the step out."""
    halves = np.frombuffer(secret, dtype="<u8").astype(np.uint64)
    return (lambda addresses: siphash(addresses, halves)) if secret else None


@contextmanager
def concealing(conceal: Concealer | None) -> Iterator[None]:
    """Within this, and in this thread, every keyed value is read at the address that `conceal` gives."""
    token = _concealer.set(conceal)
    try:
        yield
    finally:
        _concealer.reset(token)


def concealed(addresses: ArrayLike) -> Hashes:
    """Addresses as a kernel must get them before it mixes them with a key."""
    conceal = _concealer.get()
    return conceal(as_hashes(addresses)) if conceal else as_hashes(addresses)


def seed_of(units: Sequence[int] | Ints) -> int:
    """Hash any whole numbers, such as the last few tokens, into a seed."""
    return _seed_of(np.ascontiguousarray(units, dtype=np.int64))


def window_seeds(units: Sequence[int] | Ints, width: int) -> Hashes:
    """`seed_of` the `width` units before each position, or `NO_SEED` where there are fewer."""
    if width < 0:
        raise ValueError("A window's width cannot be negative.")
    seeds = np.empty(len(units), dtype=np.uint64)
    fill_window_seeds(np.ascontiguousarray(units, dtype=np.int64), width, 0, len(units), seeds)
    return seeds


def addresses(seeds: int | Hashes, units: Sequence[int] | Ints, lane: int = 0) -> Hashes:
    """The address of each unit, under one seed or a seed each. `NO_SEED` stays `NO_SEED`."""
    seeds = as_hashes(seeds)
    if len(seeds) not in (1, len(units)):
        raise ValueError(f"Got {len(seeds)} seeds for {len(units)} units.")
    return _addresses(seeds, np.ascontiguousarray(units, dtype=np.int64), lane)


def uniforms(addresses: Hashes, key: int) -> Floats:
    """U at each address, under one key."""
    return _uniforms(concealed(addresses), np.uint64(key))


def uniform_table(addresses: Hashes, keys: Keys) -> Floats:
    """U at each address under each key, as (addresses, keys). For sums, the fused kernels are several times faster."""
    return _uniform_table(concealed(addresses), as_hashes(keys))
