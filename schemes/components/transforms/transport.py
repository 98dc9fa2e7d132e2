from collections.abc import Mapping
from functools import cache
from typing import ClassVar

import numpy as np
import pydantic

from schemes.arrays import Floats, Hashes, Ints
from schemes.components.field import DerivedField, Field, KeyedField, channel
from schemes.components.kinds import PRIVATE_SCORES, Trait
from schemes.components.planting import Planted, Steps
from schemes.components.scores import Step
from schemes.components.scores.channels import ManyFields
from schemes.components.transforms import Transform
from schemes.contract import Request
from schemes.kernels import in_lanes


class TransportRace(ManyFields, Transform):
    """Draw `count` tokens privately, and deal them to as many channels so that Σ −log(1 − U) is greatest.

    A reply emits the token that is dealt to its own channel. The detector gives count·min p.
    """

    name = "transport-race"
    number = 27
    rules: ClassVar[Mapping[str, str]] = {"pick": "planted_fields", "quantiles": "quantiles_with"}
    refuses: ClassVar[Mapping[Trait, str]] = {
        **ManyFields.refuses,
        PRIVATE_SCORES: "it compares the keyed scores of all its channels, and has no Ũ to blur",
    }

    count: int = pydantic.Field(32, ge=2, le=256)

    def field(self, source: Field, index: int) -> Field:
        return channel(source, index)

    def for_reply(self, field: Field, request: Request) -> Field:
        """All the channels at once, as the keys of one field, with the reply's own first."""
        keys = np.concatenate([possible.keys for possible in self.possible_fields(field)])
        return KeyedField(np.roll(keys, request.rng.integers(self.count)))

    def quantiles(self, rng: np.random.Generator) -> Floats:
        return rng.random(self.count)

    def pick(self, step: Step) -> int:
        ends = step.masses.cumsum()
        drawn = ends.searchsorted(self.quantiles(step.request.rng) * ends[-1])
        return drawn.item(_dealt(step.field.uniforms(step.addresses[drawn]))[0])

    def quantiles_with(self, quantile: float, rng: np.random.Generator) -> Floats:
        """Invert `quantiles`: draw them given that one, taken at random, is `quantile`. That one comes first."""
        return np.append(quantile, rng.random(self.count - 1))

    def plant(self, steps: Steps) -> Planted:
        """No channel is planted alone: see `planted_fields`."""
        return Planted(steps.index, lambda cells: steps.field.uniforms(steps.index.addresses[cells]))

    def planted_fields(self, field: Field, steps: Steps) -> list[Field]:
        """Deal each step with ordinary values. The first channel then swaps its values with one that got the winner."""
        ordinary, draws = KeyedField(in_lanes(field.keys, self.count)), np.arange(steps.draws)
        seeds = steps.rng.integers(1 << 63, size=len(steps.positions))

        @cache
        def partners(row: int) -> Ints:
            rng, ends, winner = np.random.default_rng(seeds[row]), steps.masses[row].cumsum(), steps.winners[row]
            quantile = (ends[winner] - steps.masses[row, winner] * rng.random()) / ends[-1]
            drawn = ends.searchsorted(self.quantiles_with(quantile, rng) * ends[-1])
            tables = ordinary.uniforms(steps.addresses[row, drawn]).reshape(self.count, self.count, -1)
            # The winner's token is the first, and any of its copies would do.
            won = np.array([drawn[_dealt(tables[..., draw])] == drawn[0] for draw in draws])
            return (won * rng.random(won.shape)).argmax(axis=1)

        def swapped(addresses: Hashes) -> Floats:
            table = ordinary.uniforms(addresses).reshape(len(addresses), self.count, steps.draws)
            found, cells = steps.index.find(addresses)
            for place, row in zip(found.tolist(), steps.rows(cells).tolist(), strict=True):
                own, others = table[place], partners(row)
                own[0], own[others, draws] = own[others, draws], own[0].copy()
            return table.reshape(len(addresses), len(ordinary.keys))

        return [DerivedField(ordinary.keys, swapped)]


class QuotaTransport(TransportRace):
    """The transport race, with its draws at the quantiles (i + W)/count, for one private uniform W."""

    name = "quota-transport"
    number = 28

    def quantiles(self, rng: np.random.Generator) -> Floats:
        return (np.arange(self.count) + rng.random()) / self.count

    def quantiles_with(self, quantile: float, rng: np.random.Generator) -> Floats:
        return (quantile + np.arange(self.count) / self.count) % 1


def _dealt(uniforms: Floats) -> Ints:
    """For each channel, which token it is dealt. `uniforms` is (tokens, channels)."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and every worker imports this file.

    return linear_sum_assignment(np.log(1 - uniforms.T))[1]
