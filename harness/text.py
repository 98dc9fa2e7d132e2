"""Makes untrusted text safe to show."""

import re

_BEYOND_ASCII = re.compile(r"[^ -~\n\t]")


def inert(text: object, one_line: bool = False) -> str:
    """Spell out whatever a terminal would obey or hide: escapes, direction marks, lone surrogates."""
    shown = _BEYOND_ASCII.sub(_spelt_out, str(text).replace("\r\n", "\n"))
    return " ".join(shown.split()) if one_line else shown


def _spelt_out(match: re.Match[str]) -> str:
    return match[0] if match[0].isprintable() else ascii(match[0])[1:-1]
