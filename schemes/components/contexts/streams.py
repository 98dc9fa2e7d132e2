from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from schemes.arrays import Flags, Hashes, Ints
from schemes.components.contexts import Context, Trail
from schemes.components.kinds import CONTENT_RACE, CONTENT_STREAM, OWN_SEEDS, TWO_RACES, TWO_STREAMS, Trait
from schemes.components.units import Unit
from schemes.components.words import Words, among, is_among
from schemes.jit import kernel
from schemes.prf import EMPTY_SEED, NO_SEED, absorb


class Streams(Context):
    """Follows content and filler apart, so that an edit to one keeps the seeds of the other."""

    notes_per_position = 2

    def token_table(self, words: Words, unit: Unit) -> Flags:
        return words.content

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        _fill(trail.units, trail.token_table, start, stop, trail.seeds, trail.notes[0], trail.notes[1])


class LastImportant(Streams):
    """The latest content word, for a content candidate. Fillers carry no watermark."""

    name = "last-important"
    number = 11
    needs: ClassVar[Mapping[Trait, str]] = {CONTENT_RACE: "fillers have no seed to race under"}

    def gives(self) -> set[Trait]:
        return {OWN_SEEDS, CONTENT_STREAM}

    def seeds(self, trail: Trail, positions: Ints, units: Ints) -> Hashes:
        return np.where(among(units, trail.token_table), trail.seeds[positions], NO_SEED)


class Interleaved(Streams):
    """The latest content word for a content candidate, and the last two fillers for a filler."""

    name = "interleaved"
    number = 12
    needs: ClassVar[Mapping[Trait, str]] = {TWO_RACES: "a seed counts as used only when its stream has raced"}

    def gives(self) -> set[Trait]:
        return {OWN_SEEDS, TWO_STREAMS}

    def seeds(self, trail: Trail, positions: Ints, units: Ints) -> Hashes:
        return np.where(among(units, trail.token_table), trail.seeds[positions], trail.notes[1][positions])


@kernel
def _fill(units: Ints, content: Flags, start: int, stop: int, word: Hashes, filler: Hashes, fillers: Hashes) -> None:
    """Carry forward the hashes of the latest content word, the latest filler and the latest two. All start unset."""
    for position in range(max(start, 1), stop):
        before = position - 1
        word[position], filler[position], fillers[position] = word[before], filler[before], fillers[before]
        if is_among(units[before], content):
            word[position] = absorb(EMPTY_SEED, units[before])
        else:
            filler[position] = absorb(EMPTY_SEED, units[before])
            fillers[position] = absorb(filler[before], units[before]) if filler[before] else NO_SEED
