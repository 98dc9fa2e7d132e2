"""Substitution by a masked language model, which picks a word that fits its place, and not a synonym from a list."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from evaluator.attacks.base import Attack, Attacked
from evaluator.engines.base import Engine
from evaluator.engines.masked import MaskedModel
from schemes.arrays import Floats
from schemes.secret import Secret

_WORD = re.compile(r"([^\W\d_]+(?:['’][^\W\d_]+)*)")  # It splits a text so that the words lie at the odd places.
_MASKED_AT_ONCE = 0.17  # Of the words. These models were trained on about that many gaps.
_WORDS_AT_ONCE = 128


@dataclass(frozen=True)
class MaskedSubstitution(Attack):
    """Replaces a `share` of the words: at random, or with a `reader` those that it finds the most surprising.

    Surprising words hold most of a mark, since the scheme had a real choice there.
    """

    model: MaskedModel
    share: float
    reader: Engine | None = None
    costly = True

    @property
    def identity(self) -> list[Any]:
        return [self.model.folder.revision, self.share, self.reader and self.reader.identity]

    def __call__(self, texts: Sequence[str], secret: Secret) -> Attacked:
        rng, split = secret.rng(), [_WORD.split(text) for text in texts]
        orders = self._surprisals(split) if self.reader else (rng.random(len(parts) // 2) for parts in split)
        chosen = [rng.permutation(2 * np.argsort(-own)[: round(self.share * len(own))] + 1) for own in orders]
        turns = int(np.ceil(self.share / _MASKED_AT_ONCE))
        for turn in range(turns):
            self._replace(split, [set(places[turn::turns].tolist()) for places in chosen])
        return Attacked(["".join(parts) for parts in split])

    def _replace(self, split: list[list[str]], chosen: list[set[int]]) -> None:
        """In place. A long text is read in stretches."""
        stretches = [
            (parts, start, sorted(own))
            for parts, places in zip(split, chosen, strict=True)
            for start in range(0, len(parts), 2 * _WORDS_AT_ONCE)
            if (own := places.intersection(range(start, start + 2 * _WORDS_AT_ONCE)))
        ]
        asked = [
            (parts[start : start + 2 * _WORDS_AT_ONCE], [gap - start for gap in gaps])
            for parts, start, gaps in stretches
        ]
        for (parts, _, gaps), words in zip(stretches, self.model.fill(asked), strict=True):
            for gap, word in zip(gaps, words, strict=False):  # The model may have had no room for the last.
                parts[gap] = word[0].upper() + word[1:] if parts[gap][0].isupper() else word

    def _surprisals(self, split: list[list[str]]) -> Iterator[Floats]:
        """Of each word of each text. A token counts towards the word in which it ends."""
        assert self.reader
        tokens = self.reader.encode(["".join(parts) for parts in split])
        for parts, text in zip(split, self.reader.read(tokens, "Finding the surprising words"), strict=True):
            ends = list(accumulate(map(len, self.reader.tokenizer.spell(text.tokens))))
            places = np.searchsorted(list(accumulate(map(len, parts))), ends)
            yield np.bincount(places, -text.signal("logprobs"), len(parts))[1 : len(parts) : 2]
