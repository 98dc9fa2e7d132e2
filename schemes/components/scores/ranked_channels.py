import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import pydantic
from numpy.typing import NDArray

from schemes.arrays import Floats, Hashes, Ints
from schemes.components.field import DerivedField, Field
from schemes.components.planting import Steps
from schemes.components.scores import Score
from schemes.components.scores.channels import ManyFields
from schemes.components.tiers import PARTS, tiers
from schemes.jit import kernel


class RankedChannels(ManyFields, Score):
    """Channel j of L reads (V + j·a/L) mod 1, for a keyed V and a keyed a coprime to L. The detector gives L·min p.

    So each address is high in exactly one channel, and a key favours no word over all its replies. Unlike in
    `latin-channels`, no two channels are neighbours at every address.
    """

    name = "ranked-channels"

    count: int = pydantic.Field(13, ge=2, le=64)

    def field(self, source: Field, index: int) -> Field:
        return _Ranked(source, self.count, np.array([index]))

    def planted_fields(self, field: Field, steps: Steps) -> list[Field]:
        """The reply's own channel shows V, and says nothing of a."""
        strides, noise = len(_strides(self.count)), steps.noise(self.name)

        def source(addresses: Hashes) -> Floats:
            return (np.floor(strides * noise.uniforms(addresses)) + field.uniforms(addresses)) / strides

        return [_Ranked(DerivedField(field.keys, source), self.count, np.arange(self.count))]


class _Ranked(Field):
    """Some of the channels, key after key. One uniform of the source gives both V and a, and so serves them all."""

    def __init__(self, source: Field, count: int, channels: Ints) -> None:
        self.keys = np.tile(source.keys, len(channels)) if len(channels) > 1 else source.keys
        self._source, self._count, self._channels = source, count, channels

    @classmethod
    def merged(cls, fields: Sequence[Field], keys_at_once: int) -> Sequence[Field]:
        first = fields[0]
        assert isinstance(first, _Ranked)
        return [cls(first._source, first._count, np.arange(first._count))]

    def uniforms(self, addresses: Hashes) -> Floats:
        return _turned(self._source.uniforms(addresses), _strides(self._count), self._channels)

    def tier_sums(self, addresses: Hashes, weights: Ints) -> Floats:
        sums = _tier_sums(self._source.uniforms(addresses), weights, *_favoured(self._count), self._count)
        return sums[self._channels].ravel().astype(np.float64)


@cache
def _strides(count: int) -> Floats:
    """Each a/L."""
    return np.array([stride / count for stride in range(1, count) if math.gcd(stride, count) == 1])


@cache
def _favoured(count: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """For each of some equal cells of a source's uniform, the few channels that may have a tier above 0, and those."""
    cells = len(strides := _strides(count)) * math.lcm(count, PARTS)
    own = tiers(_turned((np.arange(cells)[:, None] + 0.5) / cells, strides, np.arange(count)))
    channels = np.argsort(-own, axis=1)[:, : np.count_nonzero(own, axis=1).max()]
    return channels.T.astype(np.uint8, "C"), np.take_along_axis(own, channels, axis=1).T.astype(np.uint8, "C")


@kernel
def _turned(source: Floats, strides: Floats, channels: Ints) -> Floats:
    count, keys = source.shape
    table = np.empty((count, len(channels) * keys))
    for i in range(count):
        for k in range(keys):
            place = min(int(source[i, k] * len(strides)), len(strides) - 1)
            for j, channel in enumerate(channels):
                total = source[i, k] * len(strides) - place + channel * strides[place]
                table[i, j * keys + k] = max(total - np.floor(total), 2.0**-53)
    return table


@kernel
def _tier_sums(
    source: Floats, weights: Ints, channels: NDArray[np.uint8], own_tiers: NDArray[np.uint8], count: int
) -> Ints:
    """As (channels, keys). Indices are unsigned, so that numba does not check them for counting from the end."""
    keys, size = source.shape[1], channels.shape[1]
    sums, cells = np.zeros((count, keys), dtype=np.int64), np.empty(keys, dtype=np.uint32)
    for i, weight in enumerate(weights):
        for k in range(keys):
            cells[k] = min(np.int32(source[i, k] * size), size - 1)
        for j in range(len(channels)):
            for k in range(keys):
                sums[channels[j, cells[k]], k] += weight * own_tiers[j, cells[k]]
    return sums
