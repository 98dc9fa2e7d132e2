from collections.abc import Mapping
from typing import ClassVar

from schemes.arrays import Flags, Floats, Ints
from schemes.components.kinds import CONTENT_RACE, CONTENT_STREAM, TWO_RACES, TWO_STREAMS, Trait
from schemes.components.transforms.gumbel_race import GumbelRace
from schemes.components.words import Words, among
from schemes.contract import Request
from schemes.sampling import draw


class Gate(GumbelRace):
    """Chooses content or filler privately, by mass. The context then decides whether that stream has a seed."""

    def admit(self, request: Request, words: Words, units: Ints, masses: Floats) -> Flags:
        content = among(units, words.content)
        return content == content[draw(request.rng, masses)]

    def admitted(self, words: Words, units: Ints, written: Ints) -> Flags:
        return among(units, words.content) == among(written, words.content)[:, None]


class ContentGate(Gate):
    """Choose content or filler privately, by mass. Race among content words, and sample fillers privately."""

    name = "content-gate"
    number = 30
    needs: ClassVar[Mapping[Trait, str]] = {CONTENT_STREAM: "its fillers are unmarked, and must not be scored"}

    def gives(self) -> set[Trait]:
        return {CONTENT_RACE}


class InterleavedGate(Gate):
    """Choose content or filler privately, by mass, and race in that stream under its own seed."""

    name = "interleaved-gate"
    number = 31
    needs: ClassVar[Mapping[Trait, str]] = {TWO_STREAMS: "it races in either stream"}

    def gives(self) -> set[Trait]:
        return {TWO_RACES}
