from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import pydantic

from schemes.arrays import Floats, Hashes, Keys
from schemes.components.base import Component
from schemes.components.field import DerivedField, Field, KeyedField, channel, inside
from schemes.components.kinds import CHANNELS, Trait
from schemes.components.planting import Steps
from schemes.components.scores import Score
from schemes.contract import Request
from schemes.jit import kernel
from schemes.kernels import in_lanes
from schemes.prf import bits_at, concealed, to_lane, whitened
from schemes.tails import as_p_values, best_of


class ManyFields(Component):
    """Has `count` fields, of which a reply uses one. The detector tries all, and multiplies the best p by `count`.

    They are alike, so planting takes the reply's own to be the first, and draws the others given that one.
    """

    rules: ClassVar[Mapping[str, str]] = {"for_reply": "planted_fields", "field": "planted_fields"}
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

    def possible_fields(self, field: Field) -> list[Field]:
        return list(map(KeyedField, in_lanes(field.keys, self.count).reshape(self.count, -1)))  # Each `channel`.

    def corrected(self, least_p: Floats) -> Floats:
        return best_of(self.count, least_p)

    def planted_fields(self, field: Field, steps: Steps) -> list[Field]:
        return [field, KeyedField(in_lanes(field.keys, self.count - 1))][: self.count]


class LatinChannels(ManyFields, Score):
    """Channel j of L reads (U + j/L) mod 1. The detector gives L·min p."""

    name = "latin-channels"
    number = 18

    def field(self, source: Field, index: int) -> Field:
        def turned(addresses: Hashes) -> Floats:
            uniforms = source.uniforms(addresses) + index / self.count
            return uniforms - np.floor(uniforms)

        return DerivedField(source.keys, turned)

    def planted_fields(self, field: Field, steps: Steps) -> list[Field]:
        turns = np.arange(self.count)[:, None, None] / self.count
        return [_side_by_side(field, self.count, lambda own, _: (own + turns) % 1)]


class AntitheticChannels(ManyFields, Score):
    """Channels come in pairs, U and 1 − U. The detector gives L·min p."""

    name = "antithetic-channels"
    number = 18

    count: int = pydantic.Field(16, ge=2, le=256, multiple_of=2)

    def field(self, source: Field, index: int) -> Field:
        shared = channel(source, index // 2)
        return DerivedField(source.keys, lambda addresses: 1 - shared.uniforms(addresses)) if index % 2 else shared

    def planted_fields(self, field: Field, steps: Steps) -> list[Field]:
        def pairs(own: Floats, addresses: Hashes) -> Floats:
            halves = np.concatenate([own[None], steps.noise(self.name).lanes(addresses, self.count // 2 - 1)])
            return np.concatenate([halves, 1 - halves])

        return [_side_by_side(field, self.count, pairs)]


class StratifiedChannels(ManyFields, Score):
    """Channel j of L reads (σ(j) + v_j)/L, for a keyed permutation σ and keyed v. The detector gives L·min p."""

    name = "stratified-channels"
    number = 18

    count: int = pydantic.Field(16, ge=1, le=64)  # Detection costs count².

    def field(self, source: Field, index: int) -> Field:
        def stratified(addresses: Hashes) -> Floats:
            """σ(j) is the rank of lane 1 + j among lanes 1 to L, and v_j is lane 1 + L + j."""
            ranked = concealed(in_lanes(addresses, self.count)).reshape(self.count, len(addresses))
            jitters = source.uniforms(to_lane(addresses, 1 + self.count + index))
            return _add_ranks(jitters, ranked, source.keys, index) / self.count

        return DerivedField(source.keys, stratified)

    def planted_fields(self, field: Field, steps: Steps) -> list[Field]:
        def strata(own: Floats, addresses: Hashes) -> Floats:
            """The other channels take the other strata, in a random order."""
            ranked, jitters = np.split(steps.noise(self.name).lanes(addresses, 2 * self.count - 2), 2)
            others = (np.floor(own * self.count) + 1 + ranked.argsort(axis=0)) % self.count
            return np.concatenate([own[None], (others + jitters) / self.count])

        return [_side_by_side(field, self.count, strata)]


def _side_by_side(own: Field, count: int, channels: Callable[[Floats, Hashes], Floats]) -> Field:
    """All the channels as one field. `channels` gives them as (count, addresses, keys), from the reply's own."""
    return DerivedField(
        np.tile(own.keys, count), lambda addresses: inside(np.hstack([*channels(own.uniforms(addresses), addresses)]))
    )


@kernel
def _add_ranks(table: Floats, ranked: Hashes, keys: Keys, index: int) -> Floats:
    """Add to the (addresses, keys) table how many of the (lanes, addresses) have lower keyed bits than lane `index`."""
    white = whitened(keys)
    own = np.empty_like(white)
    for i in range(len(table)):
        row = table[i]
        for k in range(len(white)):
            own[k] = bits_at(white[k], ranked[index, i])
        for lane in range(len(ranked)):
            rival = ranked[lane, i]
            for k in range(len(white)):
                row[k] += 1.0 if bits_at(white[k], rival) < own[k] else 0.0
    return table
