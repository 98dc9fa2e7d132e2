import math

import numpy as np
from pydantic import Field

from schemes.arrays import Floats, Hashes, Keys
from schemes.baselines.base import Baseline
from schemes.components.addressing import Evidence
from schemes.compose import Addressed
from schemes.contract import Request
from schemes.jit import kernel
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
        return normal_tail((sums - len(evidence) * self._mean) / math.sqrt(len(evidence) * self._variance))

    def shares(self, evidence: Evidence, key: int) -> Floats:
        singly = concealed(evidence.addresses).reshape(-1, 1)
        sums = np.concatenate([_weighted_bit_sums(address, as_hashes(key), self._byte_scores) for address in singly])
        return (sums - self._mean) / math.sqrt(self._variance)


@kernel
def _tournament(addresses: Hashes, key: np.uint64, probs: Floats, layers: int) -> Floats:
    """In each layer, p ← p·(1 + g − Σ p·g)."""
    bits, probs = np.empty_like(addresses), probs.copy()
    for i in range(len(bits)):
        bits[i] = bits_at(whiten(key), addresses[i])
    for _ in range(layers):
        winning_mass = 0.0
        for i in range(len(bits)):
            winning_mass += probs[i] * (bits[i] & np.uint64(1))
        for i in range(len(bits)):
            probs[i] *= max(1.0 + (bits[i] & np.uint64(1)) - winning_mass, 0.0)
            bits[i] >>= np.uint64(1)
    return probs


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
