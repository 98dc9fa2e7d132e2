"""Looks for a mark in each of a document's `schemes.windows`, both as given and cleaned, and says where it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from harness.deployment.readings import Reading
from schemes.arrays import Floats
from schemes.contract import Text
from schemes.tails import SMALLEST_P
from schemes.windows import LONGEST_UNSEARCHED
from schemes.windows import windows as windows_of

# A model may write the very characters that cleaning removes. So a window is tested both as given and cleaned, and the
# cleaned reading gets more of the weight the more tokens it changes.
_LEAST_CHANGE, _WEIGHT_PER_CHANGE, _MOST_CLEANED_WEIGHT = 0.05, 3.0, 0.5
# A passage's ends are tried this far inwards, as shares of its length: first roughly, then finely.
_SHIFTS = (np.array([0, -2, -1, 1, 2, 3, 4, 5, 6]) / 8, np.array([0, -2, -1, 1, 2, 4]) / 16)

Detect = Callable[[Sequence[Text]], Floats]  # Each text's p-value under the key.


@dataclass(frozen=True, eq=False)
class Window:
    reading: Reading
    tokens: slice
    weight: float

    @property
    def text(self) -> Text:
        return self.reading.text if len(self) == len(self.reading) else self.reading.text.take(self.tokens)

    @property
    def characters(self) -> tuple[int, int]:
        return int(self.reading.bounds[self.tokens.start]), int(self.reading.bounds[self.tokens.stop])

    def __len__(self) -> int:
        return self.tokens.stop - self.tokens.start


def whole(reading: Reading, weight: float = 1.0) -> Window:
    return Window(reading, slice(0, len(reading)), weight)


def plan(given: Reading, cleaned: Reading | None) -> list[Window]:
    """Every window to test. Those of the whole text come first."""
    layout = windows_of(len(cleaned or given))
    if not cleaned:
        return [Window(given, span, weight) for span, weight in layout]
    shared = np.append(0, cleaned.shared_with(given).cumsum())
    windows: list[Window] = []
    for span, weight in layout:
        own = given.tokens_within(*cleaned.bounds[[span.start, span.stop]]) if windows else slice(0, len(given))
        change = 1 - (shared[span.stop] - shared[span.start]) / max(span.stop - span.start, own.stop - own.start)
        share = min(_WEIGHT_PER_CHANGE * change, _MOST_CLEANED_WEIGHT) if change >= _LEAST_CHANGE else 0.0
        windows += [Window(given, own, weight * (1 - share)), Window(cleaned, span, weight * share)]
    return [window for window in windows if window.weight]


def corrected(windows: Sequence[Window], p_values: Floats) -> Floats:
    """What each window gives as the document's p-value."""
    weighted = np.minimum(p_values / [window.weight for window in windows], 1)
    return np.where(p_values > SMALLEST_P, weighted, SMALLEST_P)  # That least value stands for all below it.


def passages(windows: Sequence[Window], p_values: Floats, alpha: float, detect: Detect) -> list[tuple[Window, float]]:
    """The flagged windows that overlap no stronger one, in the text's order. `p_values` are the corrected ones."""
    if not (flagged := np.flatnonzero(p_values < alpha).tolist()):
        return []
    taken, found = np.zeros(windows[0].characters[1] + 1, dtype=np.bool_), []
    for index in sorted(flagged, key=lambda index: (p_values[index], -len(windows[index]))):
        if not taken[slice(*windows[index].characters)].any():
            fitted = _fitted(windows[index], lambda window: not taken[slice(*window.characters)].any(), detect)
            taken[slice(*fitted.characters)] = True
            found.append((fitted, float(p_values[index])))
    return sorted(found, key=lambda passage: passage[0].characters)


def _fitted(window: Window, is_free: Callable[[Window], bool], detect: Detect) -> Window:
    """Move each end to where the evidence is strongest. That only shows where the mark is, and changes no p-value."""
    reading = window.reading
    if len(reading) <= LONGEST_UNSEARCHED:
        return window
    for shares in _SHIFTS:
        for at_start in (True, False):
            start, stop = window.tokens.start, window.tokens.stop
            shifts = (shares * len(window)).astype(int).tolist()
            moved = [(max(start + by, 0), stop) if at_start else (start, min(stop - by, len(reading))) for by in shifts]
            tried = list(filter(is_free, (Window(reading, slice(*ends), 0) for ends in dict.fromkeys(moved))))
            window = tried[detect([each.text for each in tried]).argmin()]
    return window
