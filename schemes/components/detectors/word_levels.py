from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from schemes import prf
from schemes.arrays import Flags, Floats, Hashes, Ints
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.field import Field, levels
from schemes.components.kinds import UNIFORMS
from schemes.components.words import Words, among
from schemes.jit import kernel
from schemes.kernels import first_seen, new_tally, row_of
from schemes.prf import EMPTY_SEED
from schemes.tails import level_tail

_FULL_WEIGHT = 8  # What a worth of 1 weighs. Weights are whole numbers, so that the tail is exact.
_OPENING_TOKENS = 8  # A reply's first tokens are often private, or echo the prompt.
_PLAIN, _EDITED = 0.3, 0.45  # The mean chance of `replaced`: most plain texts lie below one, edited ones above both.
_DOUBT, _CREDIT = 0.8, 0.875  # What a surely replaced word loses of its weight, and what its source gains.


class WordLevels(Detector):
    """Σ weight·⌊−log₂(1 − U)⌋, with its exact tail. A whole word that has no context counts double.

    With `synonyms`, a text that reads as if a thesaurus had been at it is also scored at the words that its own most
    likely replaced. The weights never look at the key.
    """

    name = "word-levels"
    reads = (UNIFORMS,)

    synonyms: bool = True

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{}, {"synonyms": False}]

    def setup(self, words: Words) -> None:
        _ = words.opening, words.letters

    def prepare(self, evidence: Evidence) -> Test:
        addresses, weights, owners = self._terms(evidence)

        def shares(field: Field) -> Floats:
            scores = weights * self.scores(field.uniforms(addresses)).ravel() * np.log(2) / _FULL_WEIGHT
            return np.bincount(owners, scores, len(evidence)).astype(np.float64)

        return Test(lambda field: self.sums(field, addresses, weights), partial(self.tail, weights), shares=shares)

    def scores(self, uniforms: Floats) -> Floats:
        return levels(uniforms)

    def sums(self, field: Field, addresses: Hashes, weights: Ints) -> Floats:
        """Σ weight·score, for each key."""
        return field.level_sums(addresses, weights)

    def tail(self, weights: Ints, sums: Floats) -> Floats:
        return level_tail(weights, sums)

    def worth(self, evidence: Evidence, continues: Flags) -> Floats:
        """Of the score at each address, about 1 at most, if its word is the original."""
        positions = evidence.positions
        alone = (evidence.seeds == EMPTY_SEED) & ~np.append(continues, False)[positions + 1]
        return np.where(alone, 1, 0.5) * np.minimum((positions + 1) / _OPENING_TOKENS, 1)

    def _terms(self, evidence: Evidence) -> _Terms:
        """No address may come twice, or the levels would not be independent."""
        tokens, words = evidence.text.tokens, evidence.words
        letters = among(tokens, words.letters)
        continues = letters & ~among(tokens, words.opening) & np.append(False, letters[:-1])
        addresses, worth, owners = evidence.addresses, self.worth(evidence, continues), np.arange(len(evidence))
        if self.synonyms and (free := evidence.seeds == EMPTY_SEED).any():
            numbers = _word_numbers(evidence, continues)
            replaced = words.thesaurus.replaced[numbers]
            if (edited := min((fmean(replaced[free].tolist()) - _PLAIN) / (_EDITED - _PLAIN), 1)) > 0:
                sources, chances, suspects = _sources(evidence, numbers * ~continues[evidence.positions])
                addresses, owners = np.append(addresses, sources), np.append(owners, suspects)
                worth = np.append(worth * (1 - _DOUBT * edited * replaced), _CREDIT * edited * chances)
        weights = np.rint(_FULL_WEIGHT * worth).astype(np.int64)
        kept = first_seen(addresses) & (weights > 0)
        return _Terms(addresses[kept], weights[kept], owners[kept])


class _Terms(NamedTuple):
    addresses: Hashes
    weights: Ints
    owners: Ints  # For each, which of the evidence's addresses led to it.


def _word_numbers(evidence: Evidence, continues: Flags) -> Ints:
    """The thesaurus's number for the whole word in which each address lies."""
    words, tokens = evidence.words, evidence.text.tokens
    numbers = words.thesaurus_numbers.take(tokens, mode="clip")
    if len(pieces := (continues | np.append(continues[1:], False)).nonzero()[0]):  # Only these words need spelling.
        opens = ~continues[pieces]
        spelt = np.add.reduceat(words.spelling_table[tokens[pieces]], opens.nonzero()[0])
        numbers[pieces] = words.thesaurus.numbers(spelt.tolist())[opens.cumsum() - 1]
    return numbers[evidence.positions]


def _sources(evidence: Evidence, numbers: Ints) -> tuple[Hashes, Floats, Ints]:
    """The addresses of the content words that the text's own may have replaced, those chances, and their owners."""
    own, content = evidence.words.thesaurus, evidence.words.content
    tokens, chances, owners = _gathered(numbers, own.starts, own.sources, own.chances, content)
    return prf.addresses(int(EMPTY_SEED), evidence.trail.scheme_map.of(tokens)), chances, owners


@kernel
def _gathered(numbers: Ints, starts: Ints, sources: Ints, chances: Floats, content: Flags) -> tuple[Ints, Floats, Ints]:
    """Each source once, with the sum of its chances and the first word that it may have become."""
    most = count = 0
    for number in numbers:
        most += starts[number + 1] - starts[number]
    tokens, sums, owners = np.empty(most, dtype=np.int64), np.zeros(most), np.empty(most, dtype=np.int64)
    places = new_tally(most)  # With each token's place, plus one, in place of a count.
    for owner, number in enumerate(numbers):
        for entry in range(starts[number], starts[number + 1]):
            token = sources[entry]
            if content[token]:
                row = row_of(places, np.uint64(token))
                if not places[row, 1]:
                    tokens[count], owners[count] = token, owner
                    count += 1
                    places[row, 0], places[row, 1] = token, count
                sums[np.int64(places[row, 1]) - 1] += chances[entry]
    return tokens[:count], np.minimum(sums[:count], 1), owners[:count]
