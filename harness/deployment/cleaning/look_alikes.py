"""Finds letters that stand in for those of another alphabet, by Unicode's table of confusable characters.

A word that mixes alphabets is the sign. Real Russian and Greek have none, so they are left as they are.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

import regex

from harness.deployment.cleaning.edits import Edit

_ALPHABETS = {"Latin": r"[A-Za-z\xc0-\u017f\u1e00-\u1eff]", "Cyrillic": r"[\u0400-\u045f]", "Greek": r"[\u0386-\u03ce]"}
_LETTERS = {name: regex.compile(pattern) for name, pattern in _ALPHABETS.items()}
_WORD = regex.compile(r"[\p{Cased}\p{Lisu}]+")
_STRANGER = regex.compile(rf"[\p{{Cased}}\p{{Lisu}}--{_ALPHABETS['Latin']}]", regex.VERSION1)
_OF_ONE_SCRIPT = regex.compile(rf"{_ALPHABETS['Latin']}+|\p{{Cyrillic}}+|\p{{Greek}}+")
_REACH = 8  # Words on each side that show which alphabet a word belongs to.


def find(text: str) -> Iterator[Edit]:
    words = list(_WORD.finditer(text)) if _STRANGER.search(text) else []
    spellings = [_spellings(word[0]) for word in words]
    mixed = [place for place, word in enumerate(words) if spellings[place] and not _OF_ONE_SCRIPT.fullmatch(word[0])]
    # A short word can be replaced whole, so the neighbours of a mixed word are suspects too.
    suspects = {near for place in mixed for near in range(max(place - _REACH, 0), min(place + _REACH + 1, len(words)))}
    for place in sorted(suspects):
        nearby = spellings[max(place - _REACH, 0) : place + _REACH + 1]
        votes = Counter(alphabet for own in nearby for alphabet in own)
        if own := spellings[place]:
            yield Edit(*words[place].span(), own[max(own, key=votes.__getitem__)])


def ascii_twin(character: str) -> str | None:
    """The ASCII that looks like this character."""
    return next((twin for twin in _twins().get(character, ()) if twin.isascii()), None)


def _spellings(word: str) -> dict[str, str]:
    """The word in each alphabet that has all its letters, or their look-alikes."""
    letters = {alphabet: [_letter_in(alphabet, letter) for letter in word] for alphabet in _ALPHABETS}
    return {alphabet: "".join(own) for alphabet, own in letters.items() if all(own)}


@cache
def _letter_in(alphabet: str, letter: str) -> str:
    """Empty if the alphabet has nothing like it."""
    if _LETTERS[alphabet].match(letter):
        return letter
    own = [twin for twin in _twins().get(letter, ()) if _LETTERS[alphabet].fullmatch(twin)]
    own = [twin for twin in own if alphabet != "Latin" or twin.isascii()]
    if alike := [twin for twin in own if twin.islower() == letter.islower()] or own:
        return alike[0]
    # Cyrillic к, м and т look like small capitals, and are used for k, m and t all the same.
    is_small = alphabet == "Latin" and _LETTERS["Cyrillic"].match(letter) and letter.islower()
    return _letter_in(alphabet, letter.upper()).lower() if is_small else ""


@cache
def _twins() -> dict[str, list[str]]:
    """For each character, all that look like it, in the order of their code points."""
    from confusable_homoglyphs.confusables import confusables_data  # It takes a while to load.

    def bare(entry: str) -> str:
        return entry.strip("\u200e")  # The table wraps right-to-left letters in this mark.

    direct: defaultdict[str, set[str]] = defaultdict(set)
    for entry, alike in confusables_data.items():
        direct[bare(entry)].update(bare(other["c"]) for other in alike)
    # The table pairs each character with one model of its shape, so two that look alike are two steps apart.
    wanted = (entry for entry in list(direct) if len(entry) == 1 and unicodedata.category(entry)[0] in "LPS")
    return {entry: sorted(direct[entry].union(*map(direct.__getitem__, direct[entry]))) for entry in wanted}
