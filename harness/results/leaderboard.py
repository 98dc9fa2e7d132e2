"""Ranks graded schemes by comparing them prompt by prompt. A lead counts only when it is clear of the noise."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from evaluator.metrics import Method
from evaluator.paired import lead
from evaluator.results import Estimate
from harness.results.axes import Axis
from harness.results.entries import Entry, aims_of, alike
from harness.results.places import Place
from schemes.arrays import Flags, Ints

_ROWS_AT_ONCE = 32  # So that their comparisons with 10,000 others stay in the processor's cache.


class Leaderboard:
    """The measured entries, best first. Their objective says which metric ranks, and which the front trades it with.

    Each lead is tested at a level that allows for the number of pairs. So the chance that any two equal schemes get
    different ranks is at most 5%, however many there are, as is the chance that either has a resolved place on the
    front. Give it entries from `review.paired_history`: others can be compared only by their intervals.

    Two schemes are compared on their planted figures if both have those, and otherwise on their generated ones.
    """

    def __init__(self, entries: Iterable[Entry]) -> None:
        measured = [entry for entry in entries if entry.is_measured]
        self.ranked_by, self.against = aims_of(measured)[:2]
        # All have generated figures. The planted schemes then share out their places by the planted ones.
        planted = iter(sorted((entry for entry in measured if entry.planted), key=lambda entry: entry.order))
        measured.sort(key=lambda entry: entry.generated.order)
        self.entries = [next(planted) if entry.planted else entry for entry in measured]
        self.ranked = [entry for entry in self.entries if entry.competes]  # No other beats anything.
        self._axes = Axis(self.ranked, 0), Axis(self.ranked, 1)
        self._pairs = max(len(self.ranked) * (len(self.ranked) - 1) // 2, 1)

    @property
    def front(self) -> list[Entry]:
        """The Pareto front, by the measured values, in the leaderboard's order."""
        return [self.ranked[row] for row in self._front]

    def lead(self, first: Entry, second: Entry) -> Estimate:
        """How far one ranked entry is ahead of another. The interval is that which their ranks rest on."""
        pair = alike([self.ranked[self._rows[entry.id]] for entry in (first, second)])
        return lead(pair[0].figures[0], pair[1].figures[0], self._pairs)

    def top(self) -> list[Place]:
        """The places that a sentence on the ranking needs."""
        return self.places(self.ranked[:2] or [entry for entry in self.entries if entry.counts][:1])

    def places(self, entries: Sequence[Entry] | None = None) -> list[Place]:
        """The places of some entries, by default all. Each is compared with all the others, which takes time."""
        entries = self.entries if entries is None else entries
        places = {}
        for rows in _blocks([self._rows[entry.id] for entry in entries if entry.id in self._rows]):
            ahead, behind = (flags.sum(axis=1).tolist() for flags in self._axes[0].leads(rows, self._pairs))
            for row, leads, trails in zip(rows.tolist(), ahead, behind, strict=True):
                entry, on_front = self.ranked[row], row in self._front
                resolved, beaten = (bool(flags[row]) for flags in self._certainties)
                ranks = 1 + trails, len(self.ranked) - leads
                gap = self.lead(*self.ranked[:2]) if row == 0 and len(self.ranked) > 1 else None
                places[entry.id] = Place(entry, *ranks, on_front, resolved, not on_front and not beaten, gap)
        return [places.get(entry.id) or Place(entry) for entry in entries]

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {entry.id: row for row, entry in enumerate(self.ranked)}

    @cached_property
    def _front(self) -> dict[int, None]:
        """Its rows, as an ordered set."""
        first, second = (axis.merits.tolist() for axis in self._axes)
        unbeaten = []  # By any scheme that was measured in the same way, which leaves few to compare with the rest.
        for method in Method:
            own, record = [row for row, entry in enumerate(self.ranked) if entry.method == method], -np.inf
            for _, equals in groupby(own, key=first.__getitem__):
                rows = list(equals)
                if (best := max(second[row] for row in rows)) > record:
                    unbeaten += [row for row in rows if second[row] == best]
                    record = best
        front = []
        for block in _blocks(sorted(unbeaten)):
            gaps = np.array([axis.gaps(block) for axis in self._axes])
            beaten_by = (gaps.max(axis=0) <= 0) & (gaps.min(axis=0) < 0)
            front += block[~beaten_by.any(axis=1)].tolist()
        return dict.fromkeys(front)

    @cached_property
    def _certainties(self) -> tuple[Flags, Flags]:
        """By row: whether it has a resolved place on the front, and whether a member of the front clearly beats it."""
        resolved, beaten = np.zeros((2, len(self.ranked)), dtype=bool)
        for rows in _blocks(list(self._front)):
            # A lead on either axis will do, so there are twice as many chances to be lucky.
            ahead = np.any([axis.leads(rows, 2 * self._pairs)[0] for axis in self._axes], axis=0)
            as_good = np.all([axis.gaps(rows) >= 0 for axis in self._axes], axis=0)
            resolved[rows] = ahead.sum(axis=1) == len(self.ranked) - 1
            beaten |= (ahead & as_good).any(axis=0)
        return resolved, beaten


def _blocks(rows: list[int]) -> Iterator[Ints]:
    return (np.array(rows[start : start + _ROWS_AT_ONCE]) for start in range(0, len(rows), _ROWS_AT_ONCE))
