from collections.abc import Mapping
from typing import ClassVar

from schemes.components.field import offset_addresses
from schemes.components.kinds import OFFSET, OWN_SEEDS, PRIVATE_SCORES, QUANTILES, Kind, Trait
from schemes.components.planting import Index, Planted, Steps
from schemes.components.scores import Step
from schemes.components.transforms import Transform


class QuantileRace(Transform):
    """Lay the masses end to end, in the order of their keyed scores, and emit the one that covers a keyed offset."""

    name = "quantile-race"
    number = 26
    refuses: ClassVar[Mapping[Trait, str]] = {
        OWN_SEEDS: "the offset belongs to one seed that all candidates share",
        PRIVATE_SCORES: "it uses scores only to order the units, and has no Ũ to blur",
    }

    def gives(self) -> set[Trait]:
        return {OFFSET}

    def leaves(self) -> Kind:
        return QUANTILES

    def pick(self, step: Step) -> int:
        order = step.uniforms().argsort()
        ends = step.masses[order].cumsum()
        offset = step.field.offsets(step.addressing.seed(step.request)).item()
        return order.item(ends.searchsorted(offset * ends[-1]))

    def plant(self, steps: Steps) -> Planted:
        """A unit wins with its mass in any order. So only the offset is planted: anywhere within the winner's mass."""
        index, masses = Index(offset_addresses(steps.seeds)), steps.masses
        scores = steps.field.uniforms(steps.addresses.ravel()).reshape(*masses.shape, steps.draws)
        before = (masses[:, None] @ (scores < steps.at_winners(scores)[:, None]))[:, 0]
        offsets = before + steps.at_winners(masses)[:, None] * steps.field.uniforms(index.addresses)
        return Planted(index, (offsets / masses.sum(axis=1, keepdims=True)).__getitem__)
