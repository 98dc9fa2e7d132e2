"""Public facts about a vocabulary. All go by a token's spelling, so they serve any tokenizer.

A set of tokens is an array of flags with one more False at its end, which stands for every id beyond the vocabulary.
"""

import gzip
import json
import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemes import wordnet
from schemes.arrays import Flags, Ints
from schemes.components.thesaurus import Thesaurus
from schemes.errors import BadInput
from schemes.jit import inlined

NO_SENSE = -1


class Words:
    """Its tables are made on first use, and shared by all schemes with that vocabulary, as a search loads hundreds."""

    __slots__ = ("__dict__", "_assets", "_vocabulary")

    def __init__(self, vocabulary: Sequence[str], assets: Path | None = None) -> None:
        self._vocabulary, self._assets = vocabulary, assets
        if isinstance(vocabulary, list):
            self.__dict__ = _tables_of(tuple(vocabulary))

    @cached_property
    def spellings(self) -> list[str]:
        return [text.strip().lower() for text in self._vocabulary]

    @cached_property
    def spelling_table(self) -> NDArray[np.object_]:
        """The spellings as an array, to look up many at once. It ends in an empty one."""
        return np.array([*self.spellings, ""], dtype=object)

    @cached_property
    def common(self) -> Flags:
        """White space, and whatever makes up 0.1% or more of the public corpus."""
        common = {"", *_corpus_table()["words"]}
        return _token_set(spelling in common for spelling in self.spellings)

    @cached_property
    def content(self) -> Flags:
        """Words that are not common: 3 or more letters, or any number beyond ASCII. All else is filler."""
        words = (word.isalpha() and (len(word) >= 3 or not word.isascii()) for word in self.spellings)
        return _token_set(words) & ~self.common

    @cached_property
    def opening(self) -> Flags:
        """Tokens that begin with white space or a capital, and so do not continue a word."""
        return _token_set(text[:1].isspace() or text[:1].isupper() for text in self._vocabulary)

    @cached_property
    def capitals(self) -> Flags:
        return _token_set(text.lstrip()[:1].isupper() for text in self._vocabulary)

    @cached_property
    def letters(self) -> Flags:
        return _token_set(spelling.isalpha() for spelling in self.spellings)

    @cached_property
    def thesaurus(self) -> Thesaurus:
        words = (self.opening & self.letters)[:-1].nonzero()[0].tolist()
        return Thesaurus({text[1:]: token for token in words if (text := self._vocabulary[token]).islower()})

    @cached_property
    def thesaurus_numbers(self) -> Ints:
        """The thesaurus's number for each token as a whole word. It ends in a 0."""
        return self.thesaurus.numbers(np.where(self.letters, self.spelling_table, "").tolist())

    @cached_property
    def sizes(self) -> Ints:
        """In UTF-8 bytes. A part of a character counts as one, and so does an id beyond the vocabulary."""
        return np.array([*(len(text.replace("\ufffd", "?").encode()) for text in self._vocabulary), 1])

    @cached_property
    def characters(self) -> tuple[Ints, Ints]:
        """The code points of all the tokens without their white space, and where each token's start, with their end."""
        visible = ["".join(text.split()) for text in self._vocabulary]
        return np.fromiter(map(ord, "".join(visible)), np.int64), np.cumsum([0, *map(len, visible)])

    def senses(self, lexicon: str | None = None) -> Ints:
        """A number for each token's first synset, or `NO_SENSE`.

        Only an ASCII word of 3 letters or more has one, or a word of the lexicon.
        """
        if not lexicon:
            return self._english_senses
        foreign, english = self._read_lexicon(lexicon), self._english_senses
        numbers = {synset: int(english.max()) + place for place, synset in enumerate(set(foreign.values()), 1)}
        return np.maximum(english, [numbers.get(foreign.get(word, ""), NO_SENSE) for word in self.spellings])

    @cached_property
    def _english_senses(self) -> Ints:
        return np.array(list(map(_english_sense, self.spellings)), dtype=np.int64)

    def with_a_sense(self, lexicon: str | None = None) -> Flags:
        return np.append(self.senses(lexicon) != NO_SENSE, False)

    def in_common_pair(self, previous: int | Ints, tokens: Ints) -> Flags:
        """Whether each token, after `previous`, makes one of the public corpus's 10,000 commonest pairs."""
        numbers, pairs = self.pair_table
        codes = numbers.take(previous, mode="clip") << 32 | numbers.take(tokens, mode="clip")
        return pairs.take(pairs.searchsorted(codes), mode="clip") == codes

    @cached_property
    def pair_table(self) -> tuple[Ints, Ints]:
        """A number for each token's spelling, 0 if it is in no pair, and the pairs as sorted codes."""
        pairs = [pair.split() for pair in _corpus_table()["pairs"]]
        numbers = {word: number for number, word in enumerate(sorted({word for pair in pairs for word in pair}), 1)}
        codes = sorted(numbers[first] << 32 | numbers[second] for first, second in pairs)
        return np.array([*(numbers.get(word, 0) for word in self.spellings), 0]), np.array(codes)

    def _read_lexicon(self, name: str) -> dict[str, str]:
        """Rows of synset and word, with or without the Open Multilingual WordNet's `cmn:lemma` between them."""
        root = self._assets.resolve() if self._assets else None
        if root is None or not (path := (root / name).resolve()).is_relative_to(root) or not path.is_file():
            raise BadInput(f"The lexicon {name!r} is not in the scheme's folder. Put it there, beside scheme.yaml.")
        try:
            lines = path.read_text(encoding="utf-8-sig").lower().splitlines()
        except UnicodeDecodeError:
            raise BadInput(f"The lexicon {name!r} is not UTF-8. Save it as UTF-8.") from None
        senses: dict[str, str] = {}
        for row in (re.findall(r'[^\s,;|"]+', line) for line in lines if not line.startswith("#")):
            if (len(row) == 2 or (len(row) == 3 and row[1].endswith("lemma"))) and not row[-1].isascii():
                senses.setdefault(row[-1].replace("+", ""), row[0])
        if not senses:
            raise BadInput(f"The lexicon {name!r} has no words. Each row is a synset, a tab and a word beyond ASCII.")
        return senses


def among(tokens: Ints, token_set: Flags) -> Flags:
    return token_set.take(tokens, mode="clip")


@inlined
def is_among(token: int, token_set: Flags) -> bool:
    return token_set[max(min(token, len(token_set) - 1), 0)]


def _token_set(flags: Iterable[bool]) -> Flags:
    return np.array([*flags, False])


@lru_cache(maxsize=2)
def _tables_of(vocabulary: tuple[str, ...]) -> dict[str, Any]:
    return {}


def _english_sense(word: str) -> int:
    synset = wordnet.first_synset(word) if len(word) >= 3 and word.isascii() and word.isalpha() else None
    return NO_SENSE if synset is None else synset


@cache
def _corpus_table() -> Any:
    return json.loads(gzip.decompress((Path(__file__).parents[1] / "data" / "common-words.json.gz").read_bytes()))
