"""Makes untrusted text safe to show."""

import re

_BEYOND_ASCII = re.compile(r"[^ -~\n\t]")


def inert(text: object, one_line: bool = False) -> str:
    """Spell out whatever a terminal would obey or hide: escapes, direction marks, lone surrogates."""
    shown = _BEYOND_ASCII.sub(_spelt_out, str(text).replace("\r\n", "\n"))
    return " ".join(shown.split()) if one_line else shown


def clipped(text: str, most: int = 60) -> str:
    """On one line, and cut with an ellipsis if it is longer than `most`."""
    line = " ".join(text[: 4 * most].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _spelt_out(match: re.Match[str]) -> str:
    return match[0] if match[0].isprintable() else ascii(match[0])[1:-1]
