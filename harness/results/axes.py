"""Compares many entries on one metric, each pair like with like."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from evaluator.metrics import Method
from evaluator.paired import Margins
from harness.results.entries import Entry
from schemes.arrays import Flags, Floats, Ints


class Axis:
    """Its tables have a row for each of some entries, by their places, and a column for every entry.

    `aim` is the metric's place among the entries' figures.
    """

    def __init__(self, entries: Sequence[Entry], aim: int) -> None:
        is_planted = [bool(entry.planted) and entry.figures[aim].method == Method.PLANTED for entry in entries]
        self._is_planted, own = np.array(is_planted, bool), _Figures(entries, aim)
        self.merits = own.merits
        self._planted = own if all(is_planted) else _Figures(list(compress(entries, is_planted)), aim)
        self._generated = _Figures([entry.generated for entry in entries], aim) if any(is_planted) else own

    def gaps(self, rows: Ints) -> Floats:
        """By how much each is better than each other."""
        return self._like_with_like(rows, _Figures.gaps)

    def leads(self, rows: Ints, comparisons: int) -> tuple[Flags, Flags]:
        """Whether each is clearly ahead of each other, and whether it is clearly behind."""
        signs = self._like_with_like(rows, lambda figures, own: figures.clear_signs(own, comparisons))
        return signs > 0, signs < 0

    def _like_with_like(self, rows: Ints, compare: Callable[[_Figures, Ints], Any]) -> Any:
        if self._is_planted.all():
            return compare(self._planted, rows)
        table = compare(self._generated, rows)
        if (chosen := self._is_planted[rows]).any():
            places = self._is_planted.cumsum()[rows[chosen]] - 1
            table[np.ix_(chosen, self._is_planted)] = compare(self._planted, places)
        return table


class _Figures:
    """Results that were all made in one way."""

    def __init__(self, entries: Sequence[Entry], aim: int) -> None:
        self._entries, self._aim = entries, aim

    @cached_property
    def merits(self) -> Floats:
        return np.array([entry.merits[self._aim] for entry in self._entries])

    def gaps(self, rows: Ints) -> Floats:
        return self.merits[rows, None] - self.merits

    def clear_signs(self, rows: Ints, comparisons: int) -> Any:
        """1 or −1 for a gap that is clear of the noise, and otherwise 0."""
        below, above = self._margins.of(rows, comparisons)
        if not self._entries[0].figures[self._aim].metric.higher_is_better:
            below, above = above, below
        gaps = self.gaps(rows)
        return (gaps > below).view(np.int8) - (gaps < -above).view(np.int8)

    @cached_property
    def _margins(self) -> Margins:
        return Margins([entry.figures[self._aim] for entry in self._entries])
