from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import PositiveInt

from schemes import wordnet
from schemes.components.units import Unit, UnitMap


class Lexical(Unit):
    """Words that share their first WordNet synset form one class, so a synonym keeps the mark.

    A word is a token that, stripped and lower-cased, is 3 or more ASCII letters. A class with more than `max_members`
    tokens falls apart into its tokens.
    """

    name = "lexical"
    number = 2

    max_members: PositiveInt | None = None

    def map(self, vocabulary: Sequence[str]) -> UnitMap:
        members = defaultdict(list)
        for token, text in enumerate(vocabulary):
            word = text.strip().lower()
            if (
                len(word) >= 3
                and word.isascii()
                and word.isalpha()
                and (synset := wordnet.first_synset(word)) is not None
            ):
                members[synset].append(token)
        classes = list(range(len(vocabulary)))
        for tokens in members.values():
            if len(tokens) <= (self.max_members or len(tokens)):
                for token in tokens:
                    classes[token] = tokens[0]
        return UnitMap(np.array(classes, dtype=np.int64))
