from typing import Any

import numpy as np

from schemes.arrays import Flags, Floats, Hashes, Ints
from schemes.components.addressing import Evidence
from schemes.components.detectors.word_levels import WordLevels
from schemes.components.field import Field
from schemes.components.tiers import CHANCES, tiers
from schemes.components.words import Words, is_among
from schemes.jit import kernel
from schemes.prf import EMPTY_SEED
from schemes.tails import tier_tail

# A score is worth as much as its token was a real choice, and is likely to have come through an attack. These factors
# are the rounded maximum-likelihood fit to 1,000 replies under the paper's four attacks.
_WITH_CONTEXT, _PIECE_OF_A_WORD = 0.7, 0.4
_AFTER_A_MARK, _AFTER_CONTENT, _OPENS_A_SENTENCE = 1.3, 0.85, 1.3
_LONG, _LONG_BYTES = 1.15, 8
_TWICE, _OFTEN = 0.85, 0.65


class WordTiers(WordLevels):
    """Σ weight·tier, with its exact tail. U's tier is 0 below 7/8, 1 below 23/24, and else 2.

    A token weighs more if it has no context, is long, or opens a clause. It weighs less if it continues a word,
    follows a content word, or recurs in the text. `synonyms` is as in `word-levels`.
    """

    name = "word-tiers"

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{}]

    def setup(self, words: Words) -> None:
        _ = words.opening, words.letters, words.content, words.capitals, words.sizes

    def scores(self, uniforms: Floats) -> Floats:
        return tiers(uniforms).astype(np.float64)

    def sums(self, field: Field, addresses: Hashes, weights: Ints) -> Floats:
        return field.tier_sums(addresses, weights)

    def tail(self, weights: Ints, sums: Floats) -> Floats:
        return tier_tail(weights, CHANCES, sums)

    def worth(self, evidence: Evidence, continues: Flags) -> Floats:
        words, free = evidence.words, evidence.seeds == EMPTY_SEED
        sets = words.letters, words.content, words.capitals
        return _worth(evidence.text.tokens, evidence.positions, free, continues, words.sizes, *sets)


@kernel
def _worth(
    tokens: Ints,
    positions: Ints,
    free: Flags,
    continues: Flags,
    sizes: Ints,
    letters: Flags,
    content: Flags,
    capitals: Flags,
) -> Floats:
    uses, worth = np.zeros(len(sizes), dtype=np.uint8), np.ones(len(positions))
    for token in np.minimum(tokens, len(sizes) - 1):
        uses[token] = min(uses[token] + 1, 3)
    for i, position in enumerate(positions):
        token, before = min(tokens[position], len(sizes) - 1), tokens[position - 1]
        after_a_mark = position == 0 or not is_among(before, letters)
        if not free[i]:
            worth[i] *= _WITH_CONTEXT * (_AFTER_A_MARK if after_a_mark and letters[token] else 1)
        elif sizes[token] >= _LONG_BYTES:
            worth[i] *= _LONG
        if continues[position]:
            worth[i] *= _PIECE_OF_A_WORD
        elif after_a_mark:
            worth[i] *= _OPENS_A_SENTENCE if capitals[token] else 1
        elif is_among(before, content) or continues[position - 1]:
            worth[i] *= _AFTER_CONTENT
        worth[i] *= 1 if uses[token] == 1 else _TWICE if uses[token] == 2 else _OFTEN
    return worth
