import math
from collections.abc import Callable

import numpy as np
from pydantic import Field

from schemes.arrays import Floats, Hashes, Ints, Keys
from schemes.baselines.base import Baseline
from schemes.components.addressing import Evidence
from schemes.components.planting import Steps
from schemes.compose import Addressed
from schemes.contract import Request
from schemes.jit import inlined, kernel
from schemes.prf import as_hashes, bits_at, concealed, whiten, whitened
from schemes.sampling import draw
from schemes.tails import normal_tail


class SynthID(Baseline):
    """Dathathri et al.'s tournament. Layer l reads bit l of an address's 64 keyed bits as its fair coin g."""

    # With few layers, a short text's sum is too coarse for the normal tail.
    class Parameters(Addressed):
        layers: int = Field(30, ge=8, le=64)

    def setup(self) -> None:
        super().setup()
        weights = np.linspace(10, 1, self.parameters.layers)
        self._mean, self._variance = weights.sum() / 2, weights @ weights / 4
        bits_of_byte = np.arange(256)[:, None] >> np.arange(8) & 1
        self._byte_scores = np.pad(weights, (0, -len(weights) % 8)).reshape(-1, 8) @ bits_of_byte.T

    def pick(self, request: Request, addresses: Hashes, probs: Floats) -> int:
        masses = _tournament(concealed(addresses), np.uint64(request.key), probs, self.parameters.layers)
        return draw(request.rng, masses)

    def test(self, evidence: Evidence, keys: Keys) -> Floats:
        sums = _weighted_bit_sums(concealed(evidence.addresses), keys, self._byte_scores)
        return self._p_values(sums, len(evidence))

    def planted_test(self, steps: Steps) -> Callable[[Evidence], Floats]:
        keys, coins = steps.field.keys, steps.rng.random((len(steps.positions), steps.draws, self.parameters.layers))
        bits = _bits(steps.addresses.ravel(), keys).reshape(*steps.addresses.shape, steps.draws)
        flips, bytes_used = _flips(bits, steps.masses, steps.winners, coins), np.arange(len(self._byte_scores))

        def test(evidence: Evidence) -> Floats:
            bits, (found, cells) = _bits(evidence.addresses, keys), steps.index.find(evidence.addresses)
            bits[found] ^= flips[steps.rows(cells)]
            by_byte = bits.astype("<u8").view(np.uint8).reshape(*bits.shape, 8)[..., : len(bytes_used)]
            return self._p_values(self._byte_scores[bytes_used, by_byte].sum(axis=(0, 2)), len(evidence))

        return test

    def shares(self, evidence: Evidence, key: int) -> Floats:
        singly = concealed(evidence.addresses).reshape(-1, 1)
        sums = np.concatenate([_weighted_bit_sums(address, as_hashes(key), self._byte_scores) for address in singly])
        return (sums - self._mean) / math.sqrt(self._variance)

    def _p_values(self, sums: Floats, count: int) -> Floats:
        return normal_tail((sums - count * self._mean) / math.sqrt(count * self._variance))


@kernel
def _tournament(addresses: Hashes, key: np.uint64, probs: Floats, layers: int) -> Floats:
    bits, probs = np.empty_like(addresses), probs.copy()
    for i in range(len(bits)):
        bits[i] = bits_at(whiten(key), addresses[i])
    for _ in range(layers):
        _play_layer(probs, bits, _winning_mass(probs, bits))
    return probs


@inlined
def _winning_mass(probs: Floats, bits: Hashes) -> float:
    """Σ p·g, where g is the lowest bit."""
    mass = 0.0
    for i in range(len(bits)):
        mass += probs[i] * (bits[i] & np.uint64(1))
    return mass


@inlined
def _play_layer(probs: Floats, bits: Hashes, winning_mass: float) -> None:
    """p ← p·(1 + g − Σ p·g). The next layer's bits move down."""
    for i in range(len(bits)):
        probs[i] *= max(1.0 + (bits[i] & np.uint64(1)) - winning_mass, 0.0)
        bits[i] >>= np.uint64(1)


@kernel
def _flips(bits: Hashes, masses: Floats, winners: Ints, coins: Floats) -> Hashes:
    """For each step and draw, the layers whose coins must all be turned over, to become coins given the winner.

    If g multiplies the winner's p by f, then 1 − g does by 2 − f. So g stays with probability f/2.
    """
    flips = np.zeros(coins.shape[:2], dtype=np.uint64)
    for step, own in np.ndindex(flips.shape):
        probs, left = masses[step] / masses[step].sum(), bits[step, :, own].copy()
        for layer in range(coins.shape[2]):
            mass = _winning_mass(probs, left)
            if 2 * coins[step, own, layer] >= 1.0 + (left[winners[step]] & np.uint64(1)) - mass:
                flips[step, own] |= np.uint64(1) << np.uint64(layer)
                left ^= np.uint64(1)
                mass = _winning_mass(probs, left)
            _play_layer(probs, left, mass)
    return flips


@kernel
def _bits(addresses: Hashes, keys: Keys) -> Hashes:
    """As (addresses, keys)."""
    white, bits = whitened(keys), np.empty((len(addresses), len(keys)), dtype=np.uint64)
    for i, k in np.ndindex(bits.shape):
        bits[i, k] = bits_at(white[k], addresses[i])
    return bits


@kernel
def _weighted_bit_sums(addresses: Hashes, keys: Keys, byte_scores: Floats) -> Floats:
    """Σ weight·g over addresses and layers, eight layers to a look-up."""
    white, sums = whitened(keys), np.zeros(len(keys))
    bits = np.empty_like(white)
    for address in addresses:
        for k in range(len(white)):
            bits[k] = bits_at(white[k], address)
        for byte in range(len(byte_scores)):
            scores, shift = byte_scores[byte], np.uint64(8 * byte)
            for k in range(len(white)):
                sums[k] += scores[(bits[k] >> shift) & np.uint64(255)]
    return sums
