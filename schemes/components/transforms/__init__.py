"""Stage 4. A transform picks the next unit, so that each wins with its own mass when the scores are uniform."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from schemes.arrays import Floats, Hashes
from schemes.components.base import Component
from schemes.components.field import Field
from schemes.components.scores import Score
from schemes.contract import Request


@dataclass(slots=True, eq=False)
class Step:
    """One position of a reply, with an address and a mass for each unit that may come next."""

    request: Request
    field: Field
    scores: Sequence[Score]
    addresses: Hashes
    masses: Floats

    def uniforms(self) -> Floats:
        """Ũ for each unit: the keyed uniforms, as the scheme's scores leave them."""
        uniforms = self.field.uniforms(self.addresses).ravel()
        for score in self.scores:
            uniforms = score.blur(uniforms, self.masses, self.request)
        return uniforms


class Transform(Component):
    @abstractmethod
    def pick(self, step: Step) -> int:
        """Return the index of the winning unit."""
