"""Finds odd characters and spacing. The classes of characters are Unicode's own, as the `regex` library has them."""

import unicodedata
from collections.abc import Callable, Iterator

import regex

from harness.deployment.cleaning.edits import Edit
from harness.deployment.cleaning.look_alikes import ascii_twin

Find = Callable[[str], Iterator[Edit]]

_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"  # The Hangul fillers and the empty Braille cell look like spaces.
_HAS_JOINERS = r"[\p{L}\p{M}--\p{Latin}\p{Cyrillic}\p{Greek}\p{Han}\p{Common}\p{Inherited}]"
_PICTURE = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}]"
# Where an invisible character does a job of its own, it stays.
_MEANT = "|".join(
    [
        rf"(?<={_HAS_JOINERS}\p{{M}}*)[\u200c\u200d]",  # Joiners in Persian, Hindi and their like.
        rf"(?<={_PICTURE})[\ufe0e\ufe0f]|\ufe0f(?=\u20e3)",  # How an emoji is drawn.
        rf"(?<={_PICTURE}\ufe0f?)\u200d(?={_PICTURE})",  # An emoji of several parts.
        r"(?<=\U0001f3f4)[\U000e0020-\U000e007e]+\U000e007f",  # A region's flag.
        r"(?<=\p{Line_Break=Complex_Context})\u200b",  # The end of a word in Thai or Khmer.
    ]
)
_INVISIBLE = rf"[\p{{Default_Ignorable_Code_Point}}\ufff9-\ufffb\x80-\x84\x86-\x9f--{_BLANK_LETTERS}]"
_OTHER_SCRIPT = r"[\p{L}--\p{Latin}]"
# Chinese and Russian have punctuation of their own, so a mark is folded only where no such letter is near.
_AMONG_LATIN = rf"(?<!{_OTHER_SCRIPT}\P{{L}}{{0,12}})(?!\P{{L}}{{0,12}}{_OTHER_SCRIPT})"
_PROSE_WORD = r"[^\s=_{}\[\]<>|#]+"


def _finder(pattern: str, new: str | Callable[[str], str]) -> Find:
    compiled = regex.compile(pattern, regex.VERSION1)

    def find(text: str) -> Iterator[Edit]:
        for match in compiled.finditer(text):
            yield Edit(*match.span(), new if isinstance(new, str) else new(match[0]))

    return find


def _plain_letter(letter: str) -> str:
    return plain if (plain := unicodedata.normalize("NFKC", letter)).isalnum() else letter


def _composed(letter: str) -> str:
    """Marks that make no letter with a Latin one, such as a line through it, are decoration."""
    composed = unicodedata.normalize("NFC", letter)
    return composed[0] if letter[0].isascii() else composed


def _plain_mark(mark: str) -> str:
    plain = unicodedata.normalize("NFKC", mark)
    return plain if plain.isascii() else ascii_twin(mark) or mark


invisible = _finder(rf"(?={_INVISIBLE})(?:(?:{_MEANT})(*SKIP)(*FAIL)|{_INVISIBLE})", "")
controls = _finder(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f]", "")  # And a terminal's colours.
unusual_spaces = _finder(
    rf"[\p{{Zs}}{_BLANK_LETTERS}\x85\u2028\u2029--\x20\u3000]|\u3000{_AMONG_LATIN}",
    lambda space: "\n" if space in "\x85\u2028\u2029" else " ",
)
# Full-width, bold, circled and joined letters. Those that are raised or lowered mean something else, as in m².
letter_forms = _finder(r"[\p{dt=Font}\p{dt=Wide}\p{dt=Circle}\p{dt=Square}\ufb00-\ufb06]", _plain_letter)
accents = _finder(r"\P{M}[\p{M}&&\p{Inherited}--\p{Variation_Selector}\u20e3]+", _composed)
punctuation = _finder(rf"[\p{{P}}\p{{dt=Wide}}\u02bc\u2212--\p{{ASCII}}]{_AMONG_LATIN}", _plain_mark)
# Only between words, since code is indented and aligned with spaces.
extra_spaces = _finder(r"(?:  +|\t[ \t]*| \t[ \t]*)(?<=[\p{L}\d][,.;:!?)\"'*]*[ \t]+)(?=[\p{L}\d(\"'*])", " ")
# A line of prose that stops within a sentence, or just before the next one goes on in the same paragraph.
wrapped_lines = _finder(
    rf" ?\n(?=[\p{{L}}(\"'])(?<={_PROSE_WORD}(?: {_PROSE_WORD}){{4}} ?\n)(?:(?<=[\p{{L}},;] ?\n)|(?=\p{{Ll}}))", " "
)
