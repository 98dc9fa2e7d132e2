"""Cuts a text into pieces that a small model can rewrite faithfully."""

import re

SHORTEST = 20  # Characters. Headings, numbers and abbreviations stay with their neighbours.
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*\s+|[。！？]\s*|\n\s*")
_WEAKER_BREAKS = (re.compile(r"[,;:]\s+|[，；：]"), re.compile(r"\s+"), re.compile(r"(?s:.)"))


def split_pieces(text: str, longest: int) -> list[str]:
    """Sentences, halved until none has over `longest` characters. Joined, they give the text back."""
    pieces, start = [], 0
    for match in _SENTENCE_END.finditer(text):
        if start + SHORTEST <= match.end() <= len(text) - SHORTEST:
            pieces += _halved(text[start : match.end()], longest)
            start = match.end()
    return pieces + _halved(text[start:], longest)


def _halved(text: str, longest: int) -> list[str]:
    if len(text) > longest:
        for pattern in _WEAKER_BREAKS:
            cuts = [match.end() for match in pattern.finditer(text) if SHORTEST <= match.end() <= len(text) - SHORTEST]
            if cuts:
                cut = min(cuts, key=lambda place: abs(2 * place - len(text)))
                return _halved(text[:cut], longest) + _halved(text[cut:], longest)
    return [text]
