"""Stage 3. A score adds private randomness to the keyed field, trading evidence for diversity.

A scheme has a list of them. Each overrides only the hooks that it needs.
"""

from schemes.arrays import Floats
from schemes.components.base import Component
from schemes.components.field import Field
from schemes.contract import Request


class Score(Component):
    def abstains(self, request: Request, probs: Floats) -> bool:
        """Whether to sample this position privately. It must not look at the key."""
        return False

    def for_reply(self, field: Field, request: Request) -> Field:
        """The field that a whole reply uses."""
        return field

    def blur(self, uniforms: Floats, masses: Floats, request: Request) -> Floats:
        """Turn one position's uniforms into those that the transform sees, which must be uniform too."""
        return uniforms

    def possible_fields(self, field: Field) -> list[Field]:
        """Every field that `for_reply` could have chosen. The detector tries them all."""
        return [field]

    def corrected(self, least_p: Floats) -> Floats:
        """Pay for having taken the best of `possible_fields`."""
        return least_p
