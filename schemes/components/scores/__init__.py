"""Stage 3. A score adds private randomness to the keyed field, trading evidence for diversity.

A scheme has a list of them. Each overrides only the hooks that it needs: those below, or `Component`'s on fields.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from schemes.arrays import Floats, Hashes, Ints
from schemes.components.addressing import Addressing
from schemes.components.base import Component
from schemes.components.field import Field
from schemes.components.planting import Steps
from schemes.contract import Request


@dataclass(slots=True, eq=False)
class Step:
    """One position of a reply, with an address and a mass for each unit that may come next."""

    request: Request
    addressing: Addressing
    field: Field
    scores: Sequence[Score]
    units: Ints
    addresses: Hashes
    masses: Floats

    def uniforms(self) -> Floats:
        """Ũ for each unit: the keyed uniforms, as the scheme's scores leave them."""
        uniforms = self.field.uniforms(self.addresses).ravel()
        for score in self.scores:
            uniforms = score.blur(uniforms, self)
        return uniforms


class Score(Component):
    rules: ClassVar[Mapping[str, str]] = {"blur": "unblur"}

    def abstains(self, request: Request, probs: Floats) -> bool:
        """Whether to sample this position privately. It must not look at the key."""
        return False

    def blur(self, uniforms: Floats, step: Step) -> Floats:
        """Turn one position's uniforms into those that the transform sees, which must be uniform too."""
        return uniforms

    def unblur(self, blurred: Floats, cells: Ints, steps: Steps) -> Floats:
        """Invert `blur`: draw U given Ũ, both as (cells, draws). If the two are exchangeable, blur once more."""
        return blurred
