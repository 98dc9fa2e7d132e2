"""Edits that mix a reply with human text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evaluator.attacks.words import Edit
from evaluator.cache import digest
from evaluator.corpora import read_texts
from schemes.views import Searching

MOST_HUMAN_TEXTS = 256
_HOST_WORDS = 300


@dataclass(frozen=True)
class Mixing(Edit):
    """`human` are texts that anyone may read, since a sample reply shows what an attack made of it."""

    human: Sequence[str]

    @property
    def identity(self) -> list[Any]:
        return [type(self).__name__, digest(list(self.human))]

    def human_words(self, count: int, rng: np.random.Generator) -> list[str]:
        """So many in a row, from a random place."""
        start = int(rng.integers(len(self._words)))
        return [self._words[place % len(self._words)] for place in range(start, start + count)]

    @cached_property
    def _words(self) -> list[str]:
        return " ".join(self.human).split()


class Dilution(Mixing):
    """Hides the whole reply at a random place among 300 human words. A detector then has to search for it."""

    view = staticmethod(Searching)

    def edit(self, text: str, rng: np.random.Generator) -> str:
        words, place = self.human_words(_HOST_WORDS, rng), int(rng.integers(_HOST_WORDS + 1))
        return " ".join([*words[:place], text, *words[place:]])


def built_in_human_texts() -> list[str]:
    """For an evaluator that is given none: the openings of State of the Union addresses."""
    return [passage.text[:2_000] for passage in read_texts("sotu")][:MOST_HUMAN_TEXTS]
