"""What a design is worth to the campaign's objective, from the figures that a search can afford."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evaluator.metrics import FORGERIES, QUALITY, Kind, Metric
from harness.objective import Objective

# A distance is in percent of the model's own value, and repetition in points. Self-BLEU-3 lies near 40.
_PERCENT_A_POINT = {"self_bleu_3": 2.5, "self_bleu_2": 1.25, QUALITY.name: 1.0}
_FINE = 10  # For each point beyond a limit.


@dataclass(frozen=True)
class Worth:
    """The merit of the metric that ranks, plus `price` times that of the second, less a fine for breaking limits."""

    objective: Objective
    aims: Sequence[Metric]  # Those that it names, in its order.
    price: float

    @property
    def needs_forgeries(self) -> bool:
        return any(metric.name in FORGERIES for metric in self.aims)

    def of(self, rates: Mapping[str, float], repetition: float = 0) -> float:
        """A rate that is not given is taken to be perfect, so the result is then an upper bound."""
        values = [_value(metric, rates, repetition) for metric in self.aims]
        first, second, *_ = (
            own if metric.higher_is_better else -own for metric, own in zip(self.aims, values, strict=True)
        )
        return first + self.price * second - _FINE * sum(map(self.objective.excess, self.aims, values, strict=True))


def _value(metric: Metric, rates: Mapping[str, float], repetition: float) -> float:
    """A distortion-free scheme keeps the model's perplexity, and a search knows nothing of a plug-in's measure."""
    if metric.kind == Kind.DISTANCE:
        return _PERCENT_A_POINT.get(metric.name, 0) * max(repetition, 0)
    return rates.get(metric.name, 100 * metric.higher_is_better)
