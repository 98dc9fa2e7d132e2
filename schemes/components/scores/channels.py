from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pydantic

from schemes.arrays import Floats, Hashes, Keys
from schemes.components.base import Component
from schemes.components.field import DerivedField, Field, channel
from schemes.components.kinds import CHANNELS, Trait
from schemes.components.scores import Score
from schemes.contract import Request
from schemes.jit import kernel
from schemes.prf import bits_at, in_lane, uniform_at, whitened
from schemes.tails import as_p_values, best_of


class ManyFields(Component):
    """Has `count` fields, of which a reply uses one. The detector tries all, and multiplies the best p by `count`."""

    refuses: ClassVar[Mapping[Trait, str]] = {CHANNELS: "a larger count does the work of two sets of them"}

    count: int = pydantic.Field(16, ge=1, le=256)

    def gives(self) -> set[Trait]:
        return {CHANNELS}

    @abstractmethod
    def field(self, source: Field, index: int) -> Field: ...

    def for_reply(self, field: Field, request: Request) -> Field:
        return self.field(field, int(request.rng.integers(self.count)))

    def possible_fields(self, field: Field) -> list[Field]:
        return [self.field(field, index) for index in range(self.count)]

    def corrected(self, least_p: Floats) -> Floats:
        return as_p_values(self.count * least_p)


class Channels(ManyFields, Score):
    """Each reply draws one of `count` independent fields. The detector gives 1 − (1 − min p)^count."""

    name = "channels"
    number = 17

    count: int = pydantic.Field(4, ge=1, le=256)

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{"count": count} for count in (4, 16, 32)]

    def field(self, source: Field, index: int) -> Field:
        return channel(source, index)

    def corrected(self, least_p: Floats) -> Floats:
        return best_of(self.count, least_p)


class LatinChannels(ManyFields, Score):
    """Channel j of L reads (U + j/L) mod 1. The detector gives L·min p."""

    name = "latin-channels"
    number = 18

    def field(self, source: Field, index: int) -> Field:
        def turned(addresses: Hashes) -> Floats:
            uniforms = source.uniforms(addresses) + index / self.count
            return uniforms - np.floor(uniforms)

        return DerivedField(source.keys, turned)


class AntitheticChannels(ManyFields, Score):
    """Channels come in pairs, U and 1 − U. The detector gives L·min p."""

    name = "antithetic-channels"
    number = 18

    count: int = pydantic.Field(16, ge=2, le=256, multiple_of=2)

    def field(self, source: Field, index: int) -> Field:
        shared = channel(source, index // 2)
        return DerivedField(source.keys, lambda addresses: 1 - shared.uniforms(addresses)) if index % 2 else shared


class StratifiedChannels(ManyFields, Score):
    """Channel j of L reads (σ(j) + v_j)/L, for a keyed permutation σ and keyed v. The detector gives L·min p."""

    name = "stratified-channels"
    number = 18

    count: int = pydantic.Field(16, ge=1, le=64)  # Detection costs count².

    def field(self, source: Field, index: int) -> Field:
        return DerivedField(source.keys, lambda addresses: _stratified(addresses, source.keys, index, self.count))


@kernel
def _stratified(addresses: Hashes, keys: Keys, index: int, count: int) -> Floats:
    """σ(j) is the rank of lane 1 + j among lanes 1 to L, and v_j is lane 1 + L + j."""
    white, table = whitened(keys), np.empty((len(addresses), len(keys)))
    own = np.empty_like(white)
    for i in range(len(addresses)):
        row, ranked, jitter = table[i], in_lane(addresses[i], 1 + index), in_lane(addresses[i], 1 + count + index)
        for k in range(len(white)):
            own[k], row[k] = bits_at(white[k], ranked), uniform_at(white[k], jitter)
        for other in range(count):
            rival = in_lane(addresses[i], 1 + other)
            for k in range(len(white)):
                row[k] += 1.0 if bits_at(white[k], rival) < own[k] else 0.0
        for k in range(len(white)):
            row[k] /= count
    return table
