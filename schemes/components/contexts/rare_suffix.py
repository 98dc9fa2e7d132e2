import numpy as np
from pydantic import Field

from schemes.arrays import Hashes, Ints
from schemes.components.contexts import Context, Trail, Width
from schemes.components.kinds import OWN_SEEDS, Trait
from schemes.components.units import Unit
from schemes.components.words import Words
from schemes.jit import inlined, kernel
from schemes.kernels import row_of
from schemes.prf import absorb, hash_span

_LEAST_WORD_BYTES = 5  # With its space. Shorter words are often the fillers of a language other than English.


class RareSuffix(Context):
    """The shortest context with which the candidate is rare, and new to this reply. It reuses its seeds.

    A content word is rare alone, so its score survives whatever happens to its neighbours. Any other token takes the
    units before it until they span `span` bytes or reach such a word, up to `max_width`. Few texts then share an
    address, in any language, which keeps false positives even over keys.
    """

    name = "rare-suffix"

    span: int = Field(6, ge=2, le=256)
    max_width: Width = 3

    def gives(self) -> set[Trait]:
        return {OWN_SEEDS}

    @property
    def skips_repeats(self) -> bool:
        return False

    @property
    def counts_per_position(self) -> int:
        return 1

    def token_table(self, words: Words, unit: Unit) -> Ints:
        """How much each token adds to a suffix's span."""
        rare = words.content & words.opening & (words.sizes >= _LEAST_WORD_BYTES)
        return np.where(rare, self.span, words.sizes.clip(1, self.span - 1))

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        first = max(start - 1, 0)
        emitted = trail.scheme_map.of(trail.tokens[first : stop - 1])
        _note_uses(emitted, first, trail.units, trail.token_table, self.span, self.max_width, trail.tally)

    def seeds(self, trail: Trail, positions: Ints, units: Ints) -> Hashes:
        units = np.ascontiguousarray(units)
        return _seeds(units, positions, trail.units, trail.token_table, self.span, self.max_width, trail.tally)


@inlined
def _seed(
    unit: int, position: int, earlier: Ints, sizes: Ints, span: int, max_width: int, used_from: Hashes
) -> np.uint64:
    """In place of a count, an address's row in `used_from` holds the position after its first use."""
    widest, last = min(max_width, position), len(sizes) - 1
    covered = sizes[min(unit, last)]
    for width in range(widest):
        if covered >= span:
            seed = hash_span(earlier, position - width, position)
            since = np.int64(used_from[row_of(used_from, absorb(seed, unit)), 1])
            if since == 0 or position < since:
                return seed
        covered += sizes[min(earlier[position - width - 1], last)]
    return hash_span(earlier, position - widest, position)


@kernel
def _note_uses(
    emitted: Ints, first: int, earlier: Ints, sizes: Ints, span: int, max_width: int, used_from: Hashes
) -> None:
    for i in range(len(emitted)):
        address = absorb(_seed(emitted[i], first + i, earlier, sizes, span, max_width, used_from), emitted[i])
        row = row_of(used_from, address)
        if not used_from[row, 1]:
            used_from[row, 0], used_from[row, 1] = address, first + i + 1


@kernel
def _seeds(
    units: Ints, positions: Ints, earlier: Ints, sizes: Ints, span: int, max_width: int, used_from: Hashes
) -> Hashes:
    seeds = np.empty(len(units), dtype=np.uint64)
    for i in range(len(units)):
        seeds[i] = _seed(
            units[i], positions[i if len(positions) > 1 else 0], earlier, sizes, span, max_width, used_from
        )
    return seeds
