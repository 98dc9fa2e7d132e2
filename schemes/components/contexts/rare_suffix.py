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
def _read_suffixes(earlier: Ints, position: int, sizes: Ints, hashes: Hashes, spans: Ints) -> int:
    """Write the hash and the span of the suffix of each width before a position, and return the greatest width."""
    widest = min(len(hashes) - 1, position)
    for width in range(widest + 1):
        hashes[width] = hash_span(earlier, position - width, position)
        spans[width] = spans[width - 1] + sizes[min(earlier[position - width], len(sizes) - 1)] if width else 0
    return widest


@inlined
def _seed(
    unit: int, position: int, wanted: int, hashes: Hashes, spans: Ints, widest: int, used_from: Hashes
) -> np.uint64:
    """The first suffix with the `wanted` span under which the unit is new.

    In place of a count, an address's row in `used_from` holds the position after its first use.
    """
    for width in range(widest):
        if spans[width] >= wanted:
            since = np.int64(used_from[row_of(used_from, absorb(hashes[width], unit)), 1])
            if since == 0 or position < since:
                return hashes[width]
    return hashes[widest]


@kernel
def _note_uses(
    emitted: Ints, first: int, earlier: Ints, sizes: Ints, span: int, max_width: int, used_from: Hashes
) -> None:
    hashes, spans = np.empty(max_width + 1, dtype=np.uint64), np.empty(max_width + 1, dtype=np.int64)
    for i in range(len(emitted)):
        widest = _read_suffixes(earlier, first + i, sizes, hashes, spans)
        wanted = span - sizes[min(emitted[i], len(sizes) - 1)]
        address = absorb(_seed(emitted[i], first + i, wanted, hashes, spans, widest, used_from), emitted[i])
        row = row_of(used_from, address)
        if not used_from[row, 1]:
            used_from[row, 0], used_from[row, 1] = address, first + i + 1


@kernel
def _seeds(
    units: Ints, positions: Ints, earlier: Ints, sizes: Ints, span: int, max_width: int, used_from: Hashes
) -> Hashes:
    hashes, spans = np.empty(max_width + 1, dtype=np.uint64), np.empty(max_width + 1, dtype=np.int64)
    seeds, position, widest = np.empty(len(units), dtype=np.uint64), -1, 0
    for i in range(len(units)):
        if i < len(positions) and positions[i] != position:
            position = positions[i]
            widest = _read_suffixes(earlier, position, sizes, hashes, spans)
        wanted = span - sizes[min(units[i], len(sizes) - 1)]
        seeds[i] = _seed(units[i], position, wanted, hashes, spans, widest, used_from)
    return seeds
