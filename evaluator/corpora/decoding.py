"""Turns bytes into text, with "\\n" for every line end and no byte-order mark."""

import io
import math
import re
from typing import IO, Any, TextIO

from schemes.errors import BadInput

HOLDS_NUL = "it holds NUL characters, as binary files and UTF-16 without a byte-order mark do. Save it as UTF-8 text."
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# How garbled a text may look. Real Windows-1252 scores under 0.1, or 0.4 in a few words. Other scripts score over 1.
_MOST_CHAOS = 0.5
_SAMPLE_BYTES = 1 << 16
_WHOLE_CHARACTERS = re.compile(rb"(?:..)*[\0-\x7f]{2}", re.DOTALL)  # Ends between two characters in each encoding.


def decode(content: bytes) -> str:
    text = io.TextIOWrapper(io.BytesIO(content), _encoding(content)).read()
    if "\0" in text:
        raise BadInput(HOLDS_NUL)
    return text


def decode_stream(file: Any) -> TextIO:
    """For a binary file that may not fit in memory. The first bytes beyond ASCII show the encoding."""
    buffered = io.BufferedReader(file, _SAMPLE_BYTES)
    sample = _WHOLE_CHARACTERS.match(_first_beyond_ascii(buffered) if file.seekable() else buffered.peek())
    return io.TextIOWrapper(buffered, _encoding(sample[0] if sample else b""))


def _first_beyond_ascii(file: IO[bytes]) -> bytes:
    while (sample := file.read(_SAMPLE_BYTES)) and sample.isascii():
        pass
    sample += file.read(_SAMPLE_BYTES)  # The first such byte may be the last of its block.
    file.seek(0)
    return sample


def _encoding(content: bytes) -> str:
    """Valid Unicode is no accident, however odd it looks. Nearly all bytes are valid Windows-1252, so looks count."""
    from charset_normalizer import from_bytes

    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    best = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if best is None or (best.encoding == "cp1252" and (best.chaos >= _MOST_CHAOS or _mostly_utf_8(content))):
        raise BadInput("it is damaged, or not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 text.")
    return "utf_8_sig" if best.encoding == "utf_8" else best.encoding


def _mostly_utf_8(content: bytes) -> bool:
    """As a file is that was cut short or has a stray byte. Read as Windows-1252, each "é" in it would be "Ã©"."""
    intact = content.decode(errors="ignore")
    return len(intact) - len(intact.encode("ascii", "ignore")) > len(content) - len(intact.encode())
