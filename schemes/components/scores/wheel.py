from collections.abc import Mapping
from typing import ClassVar

from schemes.arrays import Floats, Hashes
from schemes.components.field import DerivedField, Field
from schemes.components.kinds import ANY_ANGLE, OFFSET, Trait
from schemes.components.planting import Planted, Steps
from schemes.components.scores import Score
from schemes.contract import Request


class Wheel(Score):
    """Adds an angle, which each reply draws privately, to the quantile race's offset, mod 1."""

    name = "wheel"
    number = 21
    needs: ClassVar[Mapping[Trait, str]] = {
        OFFSET: "that is what it turns",
        ANY_ANGLE: "the detector does not know the reply's angle",
    }

    def for_reply(self, field: Field, request: Request) -> Field:
        return _Turned(field, request.rng.random())

    def plant_source(self, planted: Planted, steps: Steps) -> Planted:
        angles = steps.rng.random(steps.draws)
        return planted.then(lambda offsets, _: (offsets - angles) % 1)


class _Turned(DerivedField):
    def __init__(self, source: Field, angle: float) -> None:
        super().__init__(source.keys, source.uniforms)
        self._angle = angle

    def offsets(self, seeds: Hashes) -> Floats:
        return (super().offsets(seeds) + self._angle) % 1
