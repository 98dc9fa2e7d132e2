from typing import Any

import numpy as np
from pydantic import PositiveInt

from schemes.arrays import Flags
from schemes.components.units import Unit, UnitMap
from schemes.components.words import NO_SENSE, Words


class Lexical(Unit):
    """Words that share their first WordNet synset form one class, so a synonym keeps the mark.

    A word is a token that, stripped and lower-cased, is 3 or more ASCII letters. `lexicon` names a file in the scheme's
    folder that adds Chinese words. A class with more than `max_members` tokens falls apart into its tokens.
    """

    name = "lexical"
    number = 2

    max_members: PositiveInt | None = None
    lexicon: str | None = None

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{}, {"max_members": 8}]

    def map(self, words: Words) -> UnitMap:
        senses = words.senses(self.lexicon)
        _, firsts, places, sizes = np.unique(senses, return_index=True, return_inverse=True, return_counts=True)
        joined = (senses != NO_SENSE) & (sizes[places] <= (self.max_members or len(senses)))
        return UnitMap(np.where(joined, firsts[places], np.arange(len(senses))))

    def eligible(self, words: Words) -> Flags:
        return words.with_a_sense(self.lexicon)
