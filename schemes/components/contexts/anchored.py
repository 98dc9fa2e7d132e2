from schemes.arrays import Flags, Hashes, Ints
from schemes.components.contexts import Context, Trail, Width
from schemes.components.field import DerivedField, Field
from schemes.components.kinds import SWEPT, Kind
from schemes.components.units import Unit
from schemes.components.words import Words, is_among
from schemes.jit import kernel
from schemes.prf import EMPTY_SEED, NO_SEED, absorb


class Anchored(Context):
    """The latest WordNet word and its distance, up to `reach`; no watermark further away.

    The anchor is the seed and the distance is the lane. An edit moves the distance, so the detector scores each
    (anchor, unit) by the greatest U over all the lanes, whose `reach`-th power is uniform.
    """

    name = "anchored"
    number = 8
    notes_per_position = 1

    reach: Width = 4

    def leaves(self) -> Kind:
        return SWEPT

    def token_table(self, words: Words, unit: Unit) -> Flags:
        return unit.eligible(words)

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        _fill(trail.units, trail.token_table, self.reach, start, stop, trail.seeds, trail.notes[0])

    def lane(self, trail: Trail, position: int) -> int:
        return trail.notes.item(0, position)

    def possible_fields(self, field: Field) -> list[Field]:
        return [DerivedField(field.keys, lambda addresses: field.lanes(addresses, self.reach).max(0) ** self.reach)]


@kernel
def _fill(units: Ints, eligible: Flags, reach: int, start: int, stop: int, seeds: Hashes, distances: Hashes) -> None:
    for position in range(start, stop):
        seeds[position] = NO_SEED
        for distance in range(1, min(reach, position) + 1):
            if is_among(units[position - distance], eligible):
                seeds[position], distances[position] = absorb(EMPTY_SEED, units[position - distance]), distance
                break
