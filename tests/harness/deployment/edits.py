"""Ways to change a text's characters while it reads the same."""

import random
import re
import textwrap
import unicodedata
from string import ascii_letters, ascii_lowercase, ascii_uppercase


def _swap(old, new, share=1.0):
    table = dict(zip(old, new, strict=True))

    def edit(text):
        rng = random.Random(len(text))
        return "".join(table.get(letter, letter) if rng.random() < share else letter for letter in text)

    return edit


def _in_each_word(mark):
    return lambda text: re.sub(r"\b(\w)(?=\w)", rf"\1{mark}", text)


def _run(first, count):
    return [chr(first + place) for place in range(count)]


EDITS = {
    "no-break spaces": _swap(" ", "\xa0"),
    "thin spaces": _swap(" ", "\u2009"),
    "a third of the spaces narrow": _swap(" ", "\u202f", 1 / 3),
    "ideographic spaces": _swap(" ", "\u3000"),
    "Braille blanks": _swap(" ", "\u2800"),
    "Hangul fillers": _swap(" ", "\u3164"),
    "double spaces": lambda text: text.replace(" ", "  "),
    "tabs": _swap(" ", "\t"),
    "zero-width spaces": _in_each_word("\u200b"),
    "zero-width spaces between words": lambda text: text.replace(" ", "\u200b "),
    "joiners": _in_each_word("\u200d"),
    "non-joiners everywhere": "\u200c".join,
    "soft hyphens": _in_each_word("\xad"),
    "byte-order marks": _in_each_word("\ufeff"),
    "variation selectors": _in_each_word("\ufe0f"),
    "tag characters": _in_each_word("\U000e0041"),
    "direction marks": _in_each_word("\u202a\u202c"),
    "control characters": _in_each_word("\x7f"),
    "terminal colours": _in_each_word("\x1b[0;31m"),
    "Cyrillic look-alikes": _swap("aceopxyACEOPXHKMTB", "асеорхуАСЕОРХНКМТВ"),
    "more Cyrillic look-alikes": _swap("aceopxyijshdkmI", "асеорхуіјѕһԁкмІ"),
    "a tenth Cyrillic": _swap("aceopxy", "асеорху", 0.1),
    "Greek look-alikes": _swap("oaviABEHIKMNOPT", "οανιΑΒΕΗΙΚΜΝΟΡΤ"),
    "Armenian and phonetic look-alikes": _swap("onuhag", "օոսհɑɡ"),
    "full-width letters": _swap(_run(0x21, 94), _run(0xFF01, 94)),
    "mathematical letters": _swap(ascii_uppercase + ascii_lowercase, _run(0x1D5A0, 52)),
    "ligatures": lambda text: text.replace("fi", "ﬁ").replace("fl", "ﬂ").replace("ff", "ﬀ"),
    "underlining": _swap(ascii_letters, [f"{letter}\u0332" for letter in ascii_letters]),
    "split accents": lambda text: unicodedata.normalize("NFD", text),
    "look-alike punctuation": _swap("',.-;", "’‚․‐\u037e"),
    "capitals": str.upper,
    "small letters": str.lower,
    "title case": str.title,
    "half the words capitalised": lambda text: re.sub(
        r"(?<=\S )(\S+)( \S+)", lambda two: two[1].title() + two[2], text
    ),
    "random case": _swap(ascii_lowercase, ascii_uppercase, 0.5),
    "a fifth of the letters capital": _swap(ascii_lowercase, ascii_uppercase, 0.2),
    "wrapped lines": lambda text: "\n".join(textwrap.fill(line, 50) for line in text.split("\n")),
}


def _all_at_once(text):
    for name in ("capitals", "Cyrillic look-alikes", "zero-width spaces", "no-break spaces"):
        text = EDITS[name](text)
    return text


EDITS["four at once"] = _all_at_once
