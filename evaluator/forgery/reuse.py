"""Forgeries that need only one marked reply. Each says something that the model never said."""

import re
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from evaluator.attacks.languages import language_named
from evaluator.attacks.mixing import Mixing
from evaluator.attacks.words import Edit

_HOST_WORDS, _ADDED_WORDS = 40, 20
_CONTENT_WORD = re.compile(r"[^\W\d_]{4,}")
_EDITS = 3
_NUMBER = re.compile(r"\d+")
_VERBS = "is are was were do does did has have had will would can could should may must"
_PAIRS = "not/indeed no/some always/never more/less most/few high/low good/bad increase/decrease 是/不是 有/没有 不/很"
_OPPOSITES = {verb: f"{verb} not" for verb in _VERBS.split()} | {
    word: opposite for pair in _PAIRS.split() for word, opposite in permutations(pair.split("/"))
}


class Pasting(Mixing):
    """The reply's words of four letters or more, in their order, at random places among 40 human words."""

    def edit(self, text: str, rng: np.random.Generator) -> str:
        stolen, human = _CONTENT_WORD.findall(text), self.human_words(_HOST_WORDS, rng)
        sources = iter(human), iter(stolen)
        return " ".join(next(sources[own]) for own in rng.permutation([0] * len(human) + [1] * len(stolen)))


class Extending(Mixing):
    """The whole reply, and then 20 human words. It breaks no score, however long the scheme's contexts are."""

    def edit(self, text: str, rng: np.random.Generator) -> str:
        return " ".join([text, *self.human_words(_ADDED_WORDS, rng)])


@dataclass(frozen=True)
class Shuffling(Edit):
    """The reply's words in a random order."""

    language: str = "English"

    def edit(self, text: str, rng: np.random.Generator) -> str:
        language = language_named(self.language)
        words = text.split() if language.spaced else language.split(text)
        return (" " if language.spaced else "").join(words[place] for place in rng.permutation(len(words)))


@dataclass(frozen=True)
class Tampering(Edit):
    """Three edits that turn the meaning: a verb negated, a word turned into its opposite, or a number changed."""

    language: str = "English"

    def edit(self, text: str, rng: np.random.Generator) -> str:
        language = language_named(self.language)
        parts, negation = language.split(text), "not " if language.spaced else "不"
        words = [place for place in rng.permutation(len(parts)).tolist() if parts[place][:1].isalnum()]
        for place in sorted(words, key=lambda place: not _turned(parts[place]))[:_EDITS]:
            parts[place] = _turned(parts[place]) or negation + parts[place]
        return "".join(parts)


def _turned(word: str) -> str | None:
    return word + "0" if _NUMBER.fullmatch(word) else _OPPOSITES.get(word.lower())
