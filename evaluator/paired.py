"""Compares schemes prompt by prompt. A prompt that is hard for one is hard for all, and a difference cancels that."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
from scipy.special import stdtrit

from evaluator.intervals import TAIL
from evaluator.metrics import Kind
from evaluator.results import Estimate, Result
from schemes.arrays import Floats, Ints

WIDEST_GAP = 100.0  # Between two rates, on one prompt.


def paired_difference(first: Floats, second: Floats, imagined_gap: float = 0, comparisons: int = 1) -> Estimate:
    """The mean of `first` less `second`, which hold one value for each of the same prompts, with Student's interval.

    Rates often agree on every prompt, which would give an interval of no width. So for them the variance counts one
    `imagined_gap`, usually `WIDEST_GAP`, much as Agresti and Min's does. The intervals of that many `comparisons`
    all hold together 95% of the time, by Bonferroni's correction.
    """
    gaps = first - second
    mean = float(gaps.mean())
    margin = float(_squared_margin(((gaps - mean) ** 2).sum(), len(gaps), imagined_gap, comparisons) ** 0.5)
    return Estimate(mean, mean - margin, mean + margin)


def mean_estimate(values: Floats) -> Estimate:
    """The mean of one value for each prompt, with Student's interval."""
    return paired_difference(values, np.zeros(len(values)))


def difference(first: Result, second: Result, comparisons: int = 1) -> Estimate:
    """One scheme's result less another's, for the same metric on the same prompts."""
    gap = first.value - second.value
    below, above = Margins([first, second]).of(np.array([0]), comparisons)
    return Estimate(gap, gap - float(below[0, 1]), gap + float(above[0, 1]))


def lead(first: Result, second: Result, comparisons: int = 1) -> Estimate:
    """By how much the first is better."""
    first, second = (first, second) if first.metric.higher_is_better else (second, first)
    return difference(first, second, comparisons)


class Margins:
    """The intervals of the differences between many schemes' results for one metric, a few rows at a time.

    They are `paired_difference`'s. Over several sets of prompts the margins add in squares, which is Banerjee's bound.
    Results that have no values by prompt cannot be paired, and differ only where their own intervals are apart.
    """

    def __init__(self, results: Sequence[Result]) -> None:
        self._results = results
        self._imagined_gap = 0 if results[0].metric.kind == Kind.DISTANCE else WIDEST_GAP
        by_prompt = [result.by_prompt for result in results]
        sets = list(zip(*by_prompt, strict=True)) if _same_length(by_prompt) else []
        tables = [np.concatenate(own).reshape(len(own), -1) for own in sets] if all(map(_same_length, sets)) else []
        self._centred = [table - table.mean(axis=1, keepdims=True) for table in tables]
        self._squares = [(table**2).sum(axis=1) for table in self._centred]

    def of(self, rows: Ints, comparisons: int) -> tuple[Floats, Floats]:
        """How far the interval of result `rows[i]` less result `j` reaches below and above it, each at [i, j]."""
        if not self._centred:
            below, above = np.array([(own.value - own.low, own.high - own.value) for own in self._results]).T
            return below[rows, None] + above, above[rows, None] + below
        squared: Any = 0
        for table, squares in zip(self._centred, self._squares, strict=True):
            # ‖a − b‖² = ‖a‖² + ‖b‖² − 2 a·b, so one product of matrices serves every pair.
            between = np.maximum(squares[rows, None] + squares - 2 * table[rows] @ table.T, 0)
            squared += _squared_margin(between, table.shape[1], self._imagined_gap, comparisons)
        margins = np.sqrt(squared)
        return margins, margins


def _same_length(items: Sequence[Sized]) -> bool:
    return len(set(map(len, items))) == 1


def _squared_margin(squares: Any, prompts: int, imagined_gap: float, comparisons: int) -> Any:
    """`squares` sums the gaps' squared distances from their mean."""
    quantile = stdtrit(prompts - 1, 1 - TAIL / comparisons)
    return (squares + imagined_gap**2) * (quantile**2 / (prompts * (prompts - 1)))
