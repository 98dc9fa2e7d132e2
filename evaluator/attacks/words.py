"""The two attacks that edit single words, and need no model."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from evaluator.attacks.base import Attack, Attacked
from schemes import wordnet
from schemes.secret import Secret

_WORD = re.compile(r"(\w+(?:['’-]\w+)*)")
_synonyms = cache(wordnet.synonyms)


@dataclass(frozen=True)
class WordEdit(Attack):
    share: float

    @property
    def identity(self) -> list[Any]:
        return [type(self).__name__, self.share]

    def __call__(self, texts: Sequence[str], secret: Secret) -> Attacked:
        rng = secret.rng()
        return Attacked([self.edit(text, rng) for text in texts])

    @abstractmethod
    def edit(self, text: str, rng: np.random.Generator) -> str: ...


class Deletion(WordEdit):
    """Each word is dropped with probability `share`."""

    def edit(self, text: str, rng: np.random.Generator) -> str:
        return " ".join(word for word in text.split() if rng.random() >= self.share)


class Substitution(WordEdit):
    """That share of the words, or all that can be, become a random synonym. Spacing and punctuation stay."""

    def edit(self, text: str, rng: np.random.Generator) -> str:
        parts = _WORD.split(text)
        places = range(1, len(parts), 2)
        replaceable = [place for place in places if _synonyms(parts[place].lower())]
        for place in rng.permutation(replaceable)[: round(self.share * len(places))]:
            choices = _synonyms(parts[place].lower())
            synonym = choices[rng.integers(len(choices))]
            parts[place] = synonym[0].upper() + synonym[1:] if parts[place][0].isupper() else synonym
        return "".join(parts)
