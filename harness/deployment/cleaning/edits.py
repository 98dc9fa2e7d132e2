"""Replacements in a text, and where they leave its characters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from schemes.arrays import Ints


class Edit(NamedTuple):
    start: int
    end: int
    new: str


def apply(text: str, edits: Sequence[Edit]) -> tuple[str, Ints]:
    """The edited text, and the old place of each of its characters and of its end. The edits come in order."""
    pieces, done = [], 0
    for start, end, new in edits:
        pieces += [text[done:start], new]
        done = end
    pieces.append(text[done:])
    # A piece's characters count up from where the text that it stands for began, and stay within that text.
    bounds = np.array([0, *(place for edit in edits for place in edit[:2]), len(text)])
    lengths = np.fromiter(map(len, pieces), np.int64)
    places = np.arange(lengths.sum()) + (bounds[:-1] - lengths.cumsum() + lengths).repeat(lengths)
    return "".join(pieces), np.append(np.minimum(places, (bounds[1:] - 1).repeat(lengths)), len(text))
