"""What changed between two schemes."""

import difflib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from schemes.spec import SchemeSpec

MOST_COMPARED_LINES = 2_000  # Matching takes quadratic time at worst. Lines common to both ends do not count.
MOST_COMPARED_BYTES = 1 << 20
OVERRIDES = "(overrides)"
_CONTEXT = 3


@dataclass(frozen=True)
class Change:
    """What changed in one file."""

    path: str
    kind: str  # added, removed or changed
    lines: list[str]  # Of a unified diff, without the two lines that name the files.
    note: str = ""  # Why some or all lines are missing.


def differences(old: SchemeSpec, new: SchemeSpec, most_lines: int = 100_000) -> list[Change]:
    """The files that differ between two schemes, with overrides as one more file."""
    before, after = _files(old), _files(new)
    changes = []
    for path in sorted(before.keys() | after.keys(), key=lambda path: (not path.startswith("scheme."), path)):
        if before.get(path) != after.get(path):
            kind = "added" if path not in before else "removed" if path not in after else "changed"
            changes.append(Change(path, kind, *_compared(before.get(path, b""), after.get(path, b""), most_lines)))
            most_lines -= len(changes[-1].lines)
    return changes


def text_of(content: bytes, even_if_binary: bool = False) -> str | None:
    """A file as text to show, or None if it is binary."""
    return content.decode(errors="backslashreplace") if even_if_binary or b"\0" not in content else None


def _files(spec: SchemeSpec) -> dict[str, bytes]:
    settings = "".join(f"{name}={json.dumps(value)}\n" for name, value in sorted(spec.overrides.items()))
    path = OVERRIDES if OVERRIDES not in spec.files else f"/{OVERRIDES}"  # No file's path starts with a slash.
    return {**spec.files, **({path: settings.encode()} if settings else {})}


def _compared(old: bytes, new: bytes, most_lines: int) -> tuple[list[str], str]:
    sizes = f"{len(old):,} bytes before and {len(new):,} after"
    if max(len(old), len(new)) > MOST_COMPARED_BYTES or most_lines <= 0:
        return [], f"Too large to compare: {sizes}."
    if (before := text_of(old)) is None or (after := text_of(new)) is None:
        return [], f"Not text: {sizes}."
    lines = list(islice(_unified(_lines(before), _lines(after)), most_lines + 1))
    if not lines:
        return [], "Only the line endings differ." if old and new else ""
    return lines[:most_lines], f"Cut after {most_lines:,} lines." if len(lines) > most_lines else ""


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _unified(old: list[str], new: list[str]) -> Iterator[str]:
    start = max(_shared(old, new) - _CONTEXT, 0)
    end = max(_shared(old[start:][::-1], new[start:][::-1]) - 2 * _CONTEXT, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    whole = [[("replace", 0, len(old), 0, len(new))]]
    too_long = max(len(old), len(new)) > MOST_COMPARED_LINES
    for group in whole if too_long else difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        (_, i, _, j, _), (_, _, last_i, _, last_j) = group[0], group[-1]
        yield f"@@ -{start + i + (last_i > i)},{last_i - i} +{start + j + (last_j > j)},{last_j - j} @@"
        for tag, old_from, old_to, new_from, new_to in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[old_from:old_to])
            yield from ("+" + line for line in new[new_from:new_to] if tag != "equal")


def _shared(old: list[str], new: list[str]) -> int:
    """How many lines both start with."""
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
