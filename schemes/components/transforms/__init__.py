"""Stage 4. A transform picks the next unit, so that each wins with its own mass when the scores are uniform."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from schemes.arrays import Flags, Floats, Ints
from schemes.components.base import Component
from schemes.components.planting import Planted, Steps
from schemes.components.scores import Step
from schemes.components.words import Words
from schemes.contract import Request


class Transform(Component):
    rules: ClassVar[Mapping[str, str]] = {"admit": "admitted", "pick": "plant"}
    reuses_seeds: ClassVar[bool] = False  # Whether it stays exact on a seed that this reply has used.
    seals: ClassVar[bool] = False  # Whether it favours tokens with high seals, which gives the scheme a second test.

    def admit(self, request: Request, words: Words, units: Ints, masses: Floats) -> Flags | None:
        """Privately narrow the units, before any seed counts as used. None admits them all."""
        return None

    @abstractmethod
    def pick(self, step: Step) -> int:
        """Return the index of the winning unit."""

    def admitted(self, words: Words, units: Ints, written: Ints) -> Flags | None:
        """Invert `admit`: which of the (steps, width) units were admitted, given the one written at each step."""
        return None

    def plant(self, steps: Steps) -> Planted:
        """Invert `pick`: draw the values that it read, given each step's winner."""
        raise NotImplementedError
