from collections.abc import Mapping
from typing import ClassVar

from schemes.components.kinds import OFFSET, OWN_SEEDS, PRIVATE_SCORES, QUANTILES, Kind, Trait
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
