"""The attacks that edit each text on its own, and need no model."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from evaluator.attacks.base import Attack, Attacked
from evaluator.attacks.languages import language_named
from evaluator.plugins import Plugin
from schemes.errors import BadInput
from schemes.secret import Secret


class Edit(Attack):
    def __call__(self, texts: Sequence[str], secret: Secret) -> Attacked:
        rng = secret.rng()
        return Attacked([self.edit(text, rng) for text in texts])

    @property
    def identity(self) -> list[Any]:
        return [repr(self)]

    @abstractmethod
    def edit(self, text: str, rng: np.random.Generator) -> str | None: ...


@dataclass(frozen=True)
class Deletion(Edit):
    """Each word is dropped with probability `share`, or else `exactly` that share of them."""

    share: float
    language: str = "English"
    exactly: bool = False

    def edit(self, text: str, rng: np.random.Generator) -> str:
        language = language_named(self.language)
        words = text.split() if language.spaced else language.split(text)
        if self.exactly:
            kept = rng.permutation(len(words)) >= round(self.share * len(words))
        else:
            kept = rng.random(len(words)) >= self.share
        return (" " if language.spaced else "").join(compress(words, kept))


@dataclass(frozen=True)
class Substitution(Edit):
    """That share of the words, or all that can be, become a random synonym. Spacing and punctuation stay."""

    share: float
    language: str = "English"

    def edit(self, text: str, rng: np.random.Generator) -> str:
        language = language_named(self.language)
        parts = language.split(text)
        places = [place for place, part in enumerate(parts) if part[:1].isalnum()]
        replaceable = [place for place in places if language.synonyms(parts[place].lower())]
        for place in rng.permutation(replaceable)[: round(self.share * len(places))]:
            choices = language.synonyms(parts[place].lower())
            synonym = choices[rng.integers(len(choices))]
            parts[place] = synonym[0].upper() + synonym[1:] if parts[place][0].isupper() else synonym
        return "".join(parts)


@dataclass(frozen=True)
class PluggedIn(Edit):
    """A file's `attack(text, rng)`."""

    plugin: Plugin

    @property
    def identity(self) -> list[Any]:
        return [self.plugin.digest]

    def edit(self, text: str, rng: np.random.Generator) -> str | None:
        if not isinstance(edited := self.plugin(text, rng), str | None):
            raise BadInput(f"`attack` in {self.plugin.path} must return a text, or None where it failed.")
        return edited
