"""Finds passages whose capitals were changed, and restores them as the tokenizer suggests."""

from bisect import bisect
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import regex

from harness.deployment.cleaning.edits import Edit
from schemes.vocabulary import read_tokenizer

_WORD = regex.compile(r"\p{Cased}+(?:'\p{Cased}+)?")
_AFTER_LABEL = r"(?:^|\n) *(?:\d+\.|[-*]) [^\n:]{1,60}:\** "  # As in "1. **Cost**: It is high."
_SENTENCE_START = regex.compile(
    rf"(?<=(?:^|\n)[^\p{{L}},;\n]{{0,12}}|[.!?][\"')*]{{0,3}} [\"(*]{{0,3}}|{_AFTER_LABEL})"
)
_FENCED_CODE = regex.compile(r"```.*?(?:```|\Z)", regex.DOTALL)
_SPACED_WORD = regex.compile(rf"\P{{L}}*({_WORD.pattern})\P{{L}}*")
# Headings have odd capitals too, so a run of words must reach this much oddness in all.
_RUN, _LEAST_ODDNESS, _VERY_ODD = 20, 15, 3
# No capital over several sentences.
_SMALL_SENTENCE = regex.compile(r"[.!?] (?<=\p{Ll}{3}..)(?=\p{Ll})")
_LEAST_SMALL_SENTENCES = 2
_NO_CAPITALS = regex.compile(r"\P{Lu}{100,}")
_ONLY_CAPITALS = regex.compile(r"(?<!\p{L})(?:\p{Lu}\P{L}*+){80,}\p{Lu}(?!\p{L})")


class Capitals:
    def __init__(self, tokenizer: str) -> None:
        self._tokenizer = read_tokenizer(tokenizer)
        self._usual = lru_cache(1 << 16)(self._commonest_form)

    def find(self, text: str) -> Iterator[Edit]:
        only_capitals = (stretch.span() for stretch in _ONLY_CAPITALS.finditer(text))
        fences = [place for code in _FENCED_CODE.finditer(text) for place in code.span()]
        for start, end in _merged(sorted([*self._shouted(text), *only_capitals, *_all_small(text)])):
            for word in _WORD.finditer(text, start, end):
                usual = self._usual(word[0].lower())
                if bisect(fences, word.start()) % 2:  # Code has no sentences, and few capitals.
                    usual = word[0].lower()
                elif _SENTENCE_START.match(text, word.start()):
                    usual = usual[0].upper() + usual[1:]
                yield Edit(*word.span(), usual)

    def _shouted(self, text: str) -> Iterator[tuple[int, int]]:
        """Stretches in which many words have capitals that they do not usually have."""
        words = text.split(" ")
        places = [place for place, word in enumerate(words) if not word.islower()]
        if not any(_runs(places, _LEAST_ODDNESS // _VERY_ODD)):  # Most texts end here, without the tokenizer.
            return
        ends = np.cumsum([len(word) + 1 for word in words]).tolist()
        odd = [place for place in places for _ in range(self._oddness(words[place], words[place - 1]))]
        if any(_runs(odd, _LEAST_ODDNESS)):  # In a text that is known to be edited, weaker signs count too.
            for first, last in _runs(odd, _LEAST_ODDNESS // 2):
                yield ends[first] - len(words[first]) - 1, ends[last] - 1

    def _oddness(self, spaced: str, before: str) -> int:
        """0 for a name or a piece of code, 1 for a word of a title, and more for one like `oF` or `Of`."""
        if not (match := _SPACED_WORD.fullmatch(spaced)):
            return 0
        word, usual = match[1], self._usual(match[1].lower())
        if word == usual or len(word) == 1 or len(self._ids(usual)) > 1:
            return 0
        return 1 if word.istitle() and (len(word) > 3 or not before[-1:].isalpha()) else _VERY_ODD

    def _ids(self, form: str) -> list[int]:
        return self._tokenizer.encode(f" {form}", add_special_tokens=False).ids

    def _commonest_form(self, word: str) -> str:
        """Tokenizers give a common form fewer tokens, and lower ids, than a rare one."""

        def rarity(form: str) -> tuple[int, int]:
            ids = self._ids(form)
            return len(ids), max(ids, default=0)

        stem, *ending = word.partition("'")
        return "".join([min((stem, stem.capitalize(), stem.upper()), key=rarity), *ending])


def _runs(places: list[int], count: int) -> Iterator[tuple[int, int]]:
    """The first and last of each `count` of these rising places that lie within a run."""
    groups = zip(places, places[count - 1 :], strict=False)
    return ((first, last) for first, last in groups if last - first < _RUN)


def _all_small(text: str) -> Iterator[tuple[int, int]]:
    if _SMALL_SENTENCE.search(text):
        for stretch in _NO_CAPITALS.finditer(text):
            if len(_SMALL_SENTENCE.findall(stretch[0])) >= _LEAST_SMALL_SENTENCES:
                first = _WORD.match(text, stretch.start() - 1) if stretch.start() else None  # It has a capital.
                yield first.end() if first else stretch.start(), stretch.end()


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
