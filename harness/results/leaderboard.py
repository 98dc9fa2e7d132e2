"""Ranks graded schemes by comparing them prompt by prompt. A lead counts only when it is clear of the noise."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from evaluator.metrics import QUALITY, ROBUSTNESS, Metric
from evaluator.paired import Margins, difference
from evaluator.results import Estimate, Result
from harness.results.entries import Entry
from harness.results.places import Place
from schemes.arrays import Flags, Ints

_ROWS_AT_ONCE = 32  # So that their comparisons with 10,000 others stay in the processor's cache.


class Leaderboard:
    """The measured entries, best first. They are ranked by one metric, and their Pareto front trades it with a second.

    Each lead is tested at a level that allows for the number of pairs. So the chance that any two equal schemes get
    different ranks is at most 5%, however many there are, as is the chance that either has a resolved place on the
    front. Give it entries from `review.paired_history`: others can be compared only by their intervals.
    """

    def __init__(self, entries: Iterable[Entry], ranked_by: Metric = ROBUSTNESS, against: Metric = QUALITY) -> None:
        self.measured = [
            (entry, first, second)
            for entry in entries
            if (first := entry.result(ranked_by)) and (second := entry.result(against))
        ]
        self.measured.sort(key=lambda row: (-row[1].merit, -(row[1].evidence or 0), -row[2].merit, row[0].id))
        self.entries = [row[0] for row in self.measured]
        ranked = [row for row in self.measured if row[0].counts]  # No other beats anything.
        self._ranked = [row[0] for row in ranked]
        self._axes = _Axis([row[1] for row in ranked]), _Axis([row[2] for row in ranked])
        self._pairs = max(len(ranked) * (len(ranked) - 1) // 2, 1)

    @property
    def front(self) -> list[Entry]:
        """The Pareto front, by the measured values, in the leaderboard's order."""
        return [self._ranked[row] for row in self._front]

    def lead(self, first: Entry, second: Entry) -> Estimate:
        """How far one ranked entry is above another. The interval is that which their ranks rest on."""
        results = self._axes[0].results
        return difference(results[self._rows[first.id]], results[self._rows[second.id]], self._pairs)

    def places(self, entries: Sequence[Entry] | None = None) -> list[Place]:
        """The places of some entries, by default all. Each is compared with all the others, which takes time."""
        entries = self.entries if entries is None else entries
        places = {}
        for rows in _blocks([self._rows[entry.id] for entry in entries if entry.id in self._rows]):
            ahead, behind = (flags.sum(axis=1).tolist() for flags in self._axes[0].leads(rows, self._pairs))
            for row, leads, trails in zip(rows.tolist(), ahead, behind, strict=True):
                entry, on_front = self._ranked[row], row in self._front
                resolved, beaten = (bool(flags[row]) for flags in self._certainties)
                ranks = 1 + trails, len(self._ranked) - leads
                places[entry.id] = Place(entry, *ranks, on_front, resolved, near_front=not on_front and not beaten)
        return [places.get(entry.id) or Place(entry) for entry in entries]

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {entry.id: row for row, entry in enumerate(self._ranked)}

    @cached_property
    def _front(self) -> dict[int, None]:
        """Its rows, as an ordered set."""
        first, second = (axis.merits.tolist() for axis in self._axes)
        front, record = [], -np.inf
        for _, equals in groupby(range(len(first)), key=first.__getitem__):
            rows = list(equals)
            if (best := max(second[row] for row in rows)) > record:
                front += [row for row in rows if second[row] == best]
                record = best
        return dict.fromkeys(front)

    @cached_property
    def _certainties(self) -> tuple[Flags, Flags]:
        """By row: whether it has a resolved place on the front, and whether a member of the front clearly beats it."""
        resolved, beaten = np.zeros((2, len(self._ranked)), dtype=bool)
        for rows in _blocks(list(self._front)):
            # A lead on either axis will do, so there are twice as many chances to be lucky.
            ahead = np.any([axis.leads(rows, 2 * self._pairs)[0] for axis in self._axes], axis=0)
            as_good = np.all([axis.merits[rows, None] >= axis.merits for axis in self._axes], axis=0)
            resolved[rows] = ahead.sum(axis=1) == len(self._ranked) - 1
            beaten |= (ahead & as_good).any(axis=0)
        return resolved, beaten


class _Axis:
    """The ranked schemes' results for one metric."""

    def __init__(self, results: Sequence[Result]) -> None:
        self.results = results
        self.merits = np.array([result.merit for result in results])

    def leads(self, rows: Ints, comparisons: int) -> tuple[Flags, Flags]:
        """At [i, j]: whether scheme `rows[i]` is clearly ahead of scheme `j`, and whether it is clearly behind."""
        below, above = self._margins.of(rows, comparisons)
        if not self.results[0].metric.higher_is_better:
            below, above = above, below
        gaps = self.merits[rows, None] - self.merits
        return gaps > below, gaps < -above

    @cached_property
    def _margins(self) -> Margins:
        return Margins(self.results)


def _blocks(rows: list[int]) -> Iterator[Ints]:
    return (np.array(rows[start : start + _ROWS_AT_ONCE]) for start in range(0, len(rows), _ROWS_AT_ONCE))
