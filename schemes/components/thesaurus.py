"""Guesses which words of a vocabulary a word may have replaced. Marked text's p-values depend on every constant."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from schemes import wordnet

_ZIPF_EXPONENT, _ZIPF_OFFSET = 1.3, 20
_ODDS_OF_KEEPING = 0.5  # For a word that has synonyms, in a text that has been through a thesaurus.
_LEAST_SHARE = 0.15
_UNLISTED_RANK = 5  # In lengths of the vocabulary's list of words.


class Origins(NamedTuple):
    replaced: float  # The chance that the word stands for another.
    sources: list[tuple[int, float]]  # The likeliest such tokens, each with its chance.


_NONE = Origins(0.0, [])


class Thesaurus:
    """Bayes's rule, for an editor who picks among all synonyms alike. Tokenizers list commoner words first."""

    def __init__(self, tokens: Mapping[str, int]) -> None:
        """`tokens` has the whole lower-case words of the vocabulary, in its order."""
        self._frequencies = {word: _zipf(rank) for rank, word in enumerate(tokens)}
        self._unlisted = _zipf(_UNLISTED_RANK * len(tokens))
        self._inflows: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for word, token in tokens.items():
            for synonym in (synonyms := wordnet.synonyms(word)):
                self._inflows[synonym.lower()].append((token, self._frequencies[word] / len(synonyms)))
        self._known: dict[str, Origins] = {}

    def origins(self, word: str) -> Origins:
        if word not in self._inflows:
            return _NONE
        if word not in self._known:
            replaced = sum(flow for _, flow in self._inflows[word])
            total = replaced + _ODDS_OF_KEEPING * self._frequencies.get(word, self._unlisted)
            sources = [(token, flow / total) for token, flow in self._inflows[word] if flow >= _LEAST_SHARE * total]
            self._known[word] = Origins(replaced / total, sources)
        return self._known[word]


def _zipf(rank: int) -> float:
    return (rank + _ZIPF_OFFSET) ** -_ZIPF_EXPONENT
