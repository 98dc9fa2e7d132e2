from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pydantic

from schemes.arrays import Floats
from schemes.components.field import Field, KeyedField, channel
from schemes.components.kinds import PRIVATE_SCORES, Trait
from schemes.components.scores import Step
from schemes.components.scores.channels import ManyFields
from schemes.components.transforms import Transform
from schemes.contract import Request


class TransportRace(ManyFields, Transform):
    """Draw `count` tokens privately, and deal them to as many channels so that Σ −log(1 − U) is greatest.

    A reply emits the token that is dealt to its own channel. The detector gives count·min p.
    """

    name = "transport-race"
    number = 27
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
        from scipy.optimize import linear_sum_assignment  # Slow to import, and every worker imports this file.

        ends = step.masses.cumsum()
        drawn = ends.searchsorted(self.quantiles(step.request.rng) * ends[-1])
        _, dealt = linear_sum_assignment(np.log(1 - step.field.uniforms(step.addresses[drawn]).T))
        return drawn.item(dealt[0])


class QuotaTransport(TransportRace):
    """The transport race, with its draws at the quantiles (i + W)/count, for one private uniform W."""

    name = "quota-transport"
    number = 28

    def quantiles(self, rng: np.random.Generator) -> Floats:
        return (np.arange(self.count) + rng.random()) / self.count
