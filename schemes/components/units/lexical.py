from collections import defaultdict
from typing import Any

import numpy as np
from pydantic import PositiveInt

from schemes.arrays import Flags
from schemes.components.units import Unit, UnitMap
from schemes.components.words import Words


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
        members = defaultdict(list)
        for token, sense in enumerate(words.senses(self.lexicon)):
            if sense is not None:
                members[sense].append(token)
        classes = list(range(len(words.spellings)))
        for tokens in members.values():
            if len(tokens) <= (self.max_members or len(tokens)):
                for token in tokens:
                    classes[token] = tokens[0]
        return UnitMap(np.array(classes, dtype=np.int64))

    def eligible(self, words: Words) -> Flags:
        return words.with_a_sense(self.lexicon)
