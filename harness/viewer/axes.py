"""Places values along a chart's side."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]  # It starts at the first, and by default ends at the last.
    label: Callable[[float], str] = "{:,g}".format
    logarithmic: bool = False
    end: float | None = None

    def place(self, values: Any) -> Any:
        """From 0 to 100, for a value or for many. A value beyond an end lies on it."""
        ends: Any = self.ticks[0], self.end or self.ticks[-1]
        if self.logarithmic:
            values, ends = np.log(np.maximum(values, ends[0])), np.log(ends)
        if isinstance(values, float | int):  # NumPy takes ten times as long for one.
            return min(max(100 * (values - ends[0]) / (ends[1] - ends[0]), 0), 100)
        return np.interp(values, ends, (0, 100))


def linear(
    title: str, values: Iterable[float], label: Callable[[float], str] = "{:,g}".format, whole: bool = False
) -> Axis:
    """Round ticks that span the values. With `whole`, no tick is a fraction."""
    values = list(values) or [0]
    low, high = min(values), max(values)
    span = high - low if high - low > 1e-12 else 1
    power = 10 ** math.floor(math.log10(span / 5))
    step = max(next(power * size for size in (1, 2, 5, 10) if span <= 6 * power * size), whole)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil((low + span) / step - 1e-9), first + 1)
    return Axis(title, [round(place * step, 12) for place in range(first, last + 1)], label)


def counting(title: str, count: int, label: Callable[[float], str] = "{:,g}".format) -> Axis:
    """From 0 to just past `count`, so that a running campaign fills its chart."""
    ticks = linear(title, [0, count], whole=True).ticks
    return Axis(title, [tick for tick in ticks if tick <= count], label, end=count + 0.5)


def powers_of_ten(title: str, lowest: int, highest: int) -> Axis:
    def label(value: float) -> str:
        return "1" if value == 1 else "10" + str(round(math.log10(value))).translate(_RAISED)

    return Axis(title, [10.0**power for power in range(lowest, highest + 1)], label, logarithmic=True)
