"""From what was measured of variants to their means and paired differences. Draws on one reply count as one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np

from evaluator.fidelity import Fidelity
from evaluator.intervals import distance
from evaluator.metrics import ROBUSTNESS, Method, Metric
from evaluator.paired import WIDEST_GAP, paired_difference
from evaluator.rates import Detections
from evaluator.results import Estimate, Result
from schemes.arrays import Floats


class Scale(StrEnum):
    """The three ways in which an ablation compares variants."""

    RATE = "rate"  # The percent detected.
    EVIDENCE = "evidence"  # The mean −log₁₀ p before the multiplier, which needs far fewer replies to compare.
    QUALITY = "quality"  # Each quality metric's own value, and not its distance from the model's.


Scores = dict[Scale, dict[str, Floats]]  # By metric, a value for each prompt.
Differences = dict[Scale, dict[str, Estimate]]


@dataclass(frozen=True, eq=False)
class Measured:
    """What was measured of one variant. All are by the metric's name."""

    p_values: dict[str, Floats]  # (prompts, draws), and 1 where the attack failed.
    attacks: dict[str, Fidelity]
    quality: dict[str, Floats]  # A value for each prompt.
    unwatermarked: dict[str, Floats]  # The same for the model's own replies.
    method: Method = Method.GENERATED  # Of the p-values.

    def results(self, metrics: Mapping[str, Metric], multiplier: float, alpha: float) -> dict[str, Result]:
        """As `evaluate` reports them: rates, and distances from the unwatermarked model."""
        # Each prompt has a key of its own, so there is no worst key, and they all go in one row.
        rates = {
            name: Detections(p_values[None], alpha).times(multiplier).result(metrics[name])
            for name, p_values in self.p_values.items()
        }
        return rates | {
            name: Result(metrics[name], *distance(values, self.unwatermarked[name]))
            for name, values in self.quality.items()
        }

    def scores(self, metrics: Mapping[str, Metric], multiplier: float, alpha: float) -> Scores:
        """Its values by prompt on each scale, with the mean over the attacks as one more metric."""
        results = self.results(metrics, multiplier, alpha)
        scores = {
            Scale.RATE: {name: results[name].by_prompt[0] for name in self.p_values},
            Scale.EVIDENCE: {name: np.log10(1 / p_values).mean(axis=1) for name, p_values in self.p_values.items()},
        }
        for own in scores.values():
            parts = [values for name, values in own.items() if metrics[name].counts_towards == ROBUSTNESS.name]
            own[ROBUSTNESS.name] = np.mean(parts, axis=0)
        return scores | {Scale.QUALITY: self.quality}

    def to_json(self) -> dict[str, Any]:
        def lists(arrays: dict[str, Floats]) -> dict[str, Any]:
            return {name: array.tolist() for name, array in arrays.items()}

        return {
            "p_values": lists(self.p_values),
            "attacks": {name: asdict(fidelity) for name, fidelity in self.attacks.items()},
            "quality": lists(self.quality),
            "unwatermarked": lists(self.unwatermarked),
            "method": self.method,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        def arrays(field: str) -> dict[str, Floats]:
            return {name: np.array(values) for name, values in data[field].items()}

        attacks = {name: Fidelity(**fidelity) for name, fidelity in data["attacks"].items()}
        method = Method(data.get("method", Method.GENERATED))
        return cls(arrays("p_values"), attacks, arrays("quality"), arrays("unwatermarked"), method)


def differences(pairs: Sequence[tuple[Scores, Scores]]) -> Differences:
    """The first less the second, prompt by prompt, averaged over the pairs."""

    def of(scale: Scale, name: str) -> Estimate:
        first, second = np.mean([[scores[scale][name] for scores in pair] for pair in pairs], axis=0)
        return paired_difference(first, second, WIDEST_GAP / len(pairs) ** 0.5 if scale == Scale.RATE else 0)

    return {scale: {name: of(scale, name) for name in names} for scale, names in pairs[0][0].items()}
