"""How a document is searched for a marked passage, with one valid p-value for the whole search.

Each *window* of the document is tested as a text of its own. It gets a *weight*, its share of α, and the weights sum to
at most 1. The document's p-value is the least p/weight, which is valid by the union bound, since no weight depends on
the key.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from schemes.arrays import Floats
from schemes.contract import Text

LONGEST_UNSEARCHED = 256  # Tokens.
_SHORTEST_WINDOW, _GROWTH = 96, 3
# Weak evidence that is spread over a whole text is common in short texts, so the whole counts as several windows.
_WHOLE_AS_WINDOWS, _LEAST_WHOLE_WEIGHT = 16, 0.1


def windows(length: int) -> list[tuple[slice, float]]:
    """Those of a text of so many tokens, with their weights. The whole text comes first."""
    spans = list(_spans(length))
    of_whole = max(_WHOLE_AS_WINDOWS / (_WHOLE_AS_WINDOWS + len(spans)), _LEAST_WHOLE_WEIGHT)
    return [(slice(0, length), of_whole), *((span, (1 - of_whole) / len(spans)) for span in spans)]


def searched(text: Text, detect: Callable[[list[Text]], Sequence[Floats]]) -> Floats:
    """The document's p-value under each key. `detect` gives those of some texts."""
    spans, weights = zip(*windows(len(text)), strict=True)
    p_values = np.array(detect([text.take(span) for span in spans]))
    return np.minimum((p_values / np.array(weights)[:, None]).min(axis=0), 1)


def _spans(length: int) -> Iterator[slice]:
    """Of 96 tokens, 288, 864 and so on, each a third of its length after the last. One ends with the text."""
    size = _SHORTEST_WINDOW
    while LONGEST_UNSEARCHED < length > size:
        starts = [*range(0, length - size, size // _GROWTH), length - size]
        yield from (slice(start, start + size) for start in starts)
        size *= _GROWTH
