from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemes import prf
from schemes.arrays import Flags, Floats, Hashes, Ints
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.field import Field, levels
from schemes.components.kinds import UNIFORMS
from schemes.components.thesaurus import Origins
from schemes.components.words import Words, among
from schemes.kernels import first_seen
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
            spelled, origins_of = _spelled(evidence, letters, continues), words.thesaurus.origins
            usual = fmean([own.replaced for own in map(origins_of, spelled[free].tolist())])
            if (edited := min((usual - _PLAIN) / (_EDITED - _PLAIN), 1)) > 0:
                origins = list(map(origins_of, spelled.tolist()))
                replaced = np.array([own.replaced for own in origins])
                sources, chances, suspects = _sources(evidence, origins, ~continues[evidence.positions])
                addresses, owners = np.append(addresses, sources), np.append(owners, suspects)
                worth = np.append(worth * (1 - _DOUBT * edited * replaced), _CREDIT * edited * chances)
        weights = np.rint(_FULL_WEIGHT * worth).astype(np.int64)
        kept = first_seen(addresses) & (weights > 0)
        return _Terms(addresses[kept], weights[kept], owners[kept])


class _Terms(NamedTuple):
    addresses: Hashes
    weights: Ints
    owners: Ints  # For each, which of the evidence's addresses led to it.


def _spelled(evidence: Evidence, letters: Flags, continues: Flags) -> NDArray[np.object_]:
    """The whole word in which each address lies."""
    pieces = evidence.words.spelling_table[np.where(letters, evidence.text.tokens, -1)]
    return np.add.reduceat(pieces, np.flatnonzero(~continues))[(~continues).cumsum()[evidence.positions] - 1]


def _sources(evidence: Evidence, origins: list[Origins], leading: Flags) -> tuple[Hashes, Floats, Ints]:
    """The addresses of the content words that the text's own may have replaced, those chances, and their owners."""
    chances: dict[int, float] = {}
    owners: dict[int, int] = {}
    for owner in np.flatnonzero(leading).tolist():
        for token, chance in origins[owner].sources:
            if evidence.words.content[token]:
                chances[token] = min(chances.get(token, 0) + chance, 1)
                owners.setdefault(token, owner)
    units = evidence.trail.scheme_map.of(np.fromiter(chances, np.int64))
    addresses = prf.addresses(int(EMPTY_SEED), units)
    return addresses, np.fromiter(chances.values(), np.float64), np.fromiter(owners.values(), np.int64)
