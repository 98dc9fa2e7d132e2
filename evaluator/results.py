"""A metric's result for one scheme. Commands that only list results import this, so it loads no NumPy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from evaluator.metrics import Method, Metric

if TYPE_CHECKING:
    from schemes.arrays import Floats

_DIGITS = 9  # Results that differ only beyond this are equal, but were summed in another order.


class Estimate(NamedTuple):
    """A value, and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        """For a difference: whether it is clear of the noise."""
        return round(self.low, _DIGITS) > 0 or round(self.high, _DIGITS) < 0


@dataclass(frozen=True, slots=True)
class Result:
    """One metric of one scheme, in percent, with the ends of its 95% interval."""

    metric: Metric
    value: float
    low: float
    high: float
    evidence: float | None = None  # Rates stop at 100, so each has its replies' median −log10 p beside it.
    # What `paired` compares, and agents never get: a value for each prompt. There is one array for each set of
    # prompts, as Self-BLEU has prompts of its own, and the arrays' means add up to `value`.
    by_prompt: Sequence[Floats] = field(default=(), repr=False, compare=False)
    method: Method = Method.GENERATED

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.low, self.high)

    @property
    def merit(self) -> float:
        """The value to order schemes by: higher is better for every metric, and equal results are exactly equal."""
        return round(self.value if self.metric.higher_is_better else -self.value, _DIGITS)

    def to_json(self) -> dict[str, float]:
        evidence = {} if self.evidence is None else {"median_neg_log10_p": self.evidence}
        return {"value": self.value, "low": self.low, "high": self.high, **evidence}


@dataclass(frozen=True)
class Remeasured:
    """One scheme's figures in a rematch."""

    method: Method
    replies: int
    prompts: int
    fresh_prompts: int  # Of those, the ones that the campaign had never used.
    results: dict[str, Result] = field(default_factory=dict)  # Robustness, each rate, and repetition in real replies.
    problem: str = ""  # Why it has no results.


def summarise(summary: Metric, results: Iterable[Result]) -> Result | None:
    """The mean of the results that count towards `summary`, or None if there is none.

    Its interval is the mean of theirs, which is wide enough however strongly they are correlated.
    """
    if not (parts := [result for result in results if result.metric.counts_towards == summary.name]):
        return None
    by_size: dict[int, Floats] = {}
    if all(part.by_prompt for part in parts):
        for values in [values for part in parts for values in part.by_prompt]:
            by_size[len(values)] = by_size[len(values)] + values if len(values) in by_size else values
    evidence = [part.evidence for part in parts if part.evidence is not None]
    return Result(
        summary,
        fmean([part.value for part in parts]),
        fmean([part.low for part in parts]),
        fmean([part.high for part in parts]),
        fmean(evidence) if evidence else None,
        tuple([total / len(parts) for total in by_size.values()]),
    )
