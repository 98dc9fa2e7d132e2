"""Guesses which words of a vocabulary a word may have replaced. Marked text's p-values depend on every constant."""

from collections.abc import Iterable, Mapping
from itertools import repeat

import numpy as np

from schemes import wordnet
from schemes.arrays import Ints

_ZIPF_EXPONENT, _ZIPF_OFFSET = 1.3, 20
_ODDS_OF_KEEPING = 0.5  # For a word that has synonyms, in a text that has been through a thesaurus.
_LEAST_SHARE = 0.15
_UNLISTED_RANK = 5  # In lengths of the vocabulary's list of words.


class Thesaurus:
    """Bayes's rule, for an editor who picks among all synonyms alike. Tokenizers list commoner words first.

    Each word that may stand for another has a number, and all others have 0. `replaced[n]` is the chance that word n
    does so. The likeliest tokens that it replaced are `sources[starts[n] : starts[n + 1]]`, and `chances` has theirs.
    """

    def __init__(self, tokens: Mapping[str, int]) -> None:
        """`tokens` has the whole lower-case words of the vocabulary, in its order."""
        frequencies, unlisted = {word: _zipf(rank) for rank, word in enumerate(tokens)}, _UNLISTED_RANK * len(tokens)
        numbers: dict[str, int] = {}
        swaps = [
            (numbers.setdefault(synonym.lower(), len(numbers) + 1), token, frequencies[word] / len(synonyms))
            for (word, token), synonyms in zip(tokens.items(), map(wordnet.synonyms, tokens), strict=True)
            for synonym in synonyms
        ]
        table = np.array(swaps, dtype=[("number", np.int64), ("source", np.int64), ("flow", np.float64)])
        table = table[np.argsort(table["number"], kind="stable")]
        inflows = np.bincount(table["number"], table["flow"], minlength=1)
        own_frequencies = np.array([1, *map(frequencies.get, numbers, repeat(_zipf(unlisted)))])
        totals = inflows + _ODDS_OF_KEEPING * own_frequencies
        likely = table[table["flow"] >= _LEAST_SHARE * totals[table["number"]]]
        self._numbers, self.replaced = numbers, inflows / totals
        self.starts = likely["number"].searchsorted(np.arange(len(totals) + 1))
        self.sources, self.chances = likely["source"].copy(), likely["flow"] / totals[likely["number"]]

    def numbers(self, words: Iterable[str]) -> Ints:
        return np.fromiter(map(self._numbers.get, words, repeat(0)), np.int64)


def _zipf(rank: int) -> float:
    return (rank + _ZIPF_OFFSET) ** -_ZIPF_EXPONENT
