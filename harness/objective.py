"""What a campaign aims at: the two metrics that rank its schemes, and limits on any others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from evaluator.metrics import QUALITY, ROBUSTNESS, Metric
from evaluator.results import Result


@dataclass(frozen=True)
class Objective:
    """By default it is the paper's."""

    # The first ranks. The Pareto front trades it with the second.
    rank: tuple[str, ...] = (ROBUSTNESS.name, QUALITY.name)
    limits: Mapping[str, float] = field(default_factory=dict)  # The worst that each metric may be, in percent.

    @classmethod
    def from_json(cls, data: Mapping[str, Any] | None) -> Self:
        """Read the block `objective` of a campaign file, once it has been checked."""
        given: Sequence[str] = (data or {}).get("rank", ())
        usual = (QUALITY.name, ROBUSTNESS.name) if given else cls.rank
        return cls(tuple(dict.fromkeys([*given, *usual]))[:2], (data or {}).get("limits", {}))

    @property
    def names(self) -> list[str]:
        """Of all the metrics that it speaks of."""
        return list(dict.fromkeys([*self.rank, *self.limits]))

    def excess(self, metric: Metric, value: float) -> float:
        """By how many points a value breaks the metric's limit. It is 0 within that, and if there is none."""
        gap = value - self.limits.get(metric.name, value)
        return max(-gap if metric.higher_is_better else gap, 0)

    def broken_by(self, results: Sequence[Result]) -> list[Result]:
        return [own for own in results if self.excess(own.metric, own.value)]

    def limit_on(self, metric: Metric) -> str:
        """Such as "at most 5%"."""
        return f"at {'least' if metric.higher_is_better else 'most'} {self.limits[metric.name]:g}%"
