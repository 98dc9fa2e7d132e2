"""Turns p-values into detection rates. Evaluations, ablations and recounts at another multiplier all do it here."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evaluator.intervals import lowest_rate, rate
from evaluator.metrics import Metric
from evaluator.results import Estimate, Result
from schemes.arrays import Floats

SMALLEST_CREDITED = 1e-6  # The verifier cannot vouch for smaller p-values.


@dataclass(frozen=True, eq=False)
class Detections:
    """The p-values of one scheme's replies in one condition, which is clean or after one attack.

    `p_values` is (keys, prompts), or (keys, prompts, draws) if each reply was attacked several times. NaN stands for a
    reply whose attack failed, which counts as missed.
    """

    p_values: Floats
    alpha: float
    unwatermarked: Estimate | None = None  # The rate on the model's own replies, if those were scored too.

    def times(self, factor: float) -> Self:
        """As with a multiplier `factor` times as large. A p-value of 1 was cut off there, so it stays 1."""
        scaled = np.where(self.p_values == 1, 1, np.minimum(self.p_values * factor, 1))
        return replace(self, p_values=scaled, unwatermarked=None)

    def result(self, metric: Metric) -> Result:
        """The rate of the worst key."""
        evidence = self.evidence if metric.higher_is_better else None
        return Result(metric, *lowest_rate(self._counts()), evidence, (self.by_prompt,))

    def pooled(self) -> Estimate:
        """The rate over all keys."""
        return rate(*map(sum, zip(*self._counts(), strict=True)))

    @property
    def by_prompt(self) -> Floats:
        """The percent detected for each prompt, under the worst key."""
        hits = _over_draws(self.p_values < self.alpha)
        return 100 * hits[hits.sum(axis=1).argmin()]

    @property
    def evidence(self) -> float:
        """The median of −log10 p, under the key for which it is least."""
        credited = np.maximum(np.where(np.isnan(self.p_values), 1, self.p_values), SMALLEST_CREDITED)
        ordered = np.sort(np.log10(1 / credited).reshape(len(credited), -1))
        middle = (ordered.shape[1] - 1) // 2  # By hand, as `np.median` takes most of the viewer's time to start.
        return float((ordered[:, middle] + ordered[:, -1 - middle]).min() / 2)

    def to_json(self) -> dict[str, Any]:
        return {
            "alpha": self.alpha,
            "median_neg_log10_p": self.evidence,
            "all_keys": self.pooled()._asdict(),
            "by_key": [rate(*own)._asdict() for own in self._counts()],
            "unwatermarked": self.unwatermarked and self.unwatermarked._asdict(),
            "p_values": np.where(np.isnan(self.p_values), None, self.p_values).tolist(),  # type: ignore[call-overload]
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        unwatermarked = data["unwatermarked"] and Estimate(**data["unwatermarked"])
        return cls(np.array(data["p_values"], dtype=float), data["alpha"], unwatermarked)

    def _counts(self) -> list[tuple[float, int, float]]:
        """Each key's hits, prompts and failed attacks. The draws on one reply count as one."""
        hits, failed = (
            _over_draws(flags).sum(axis=1) for flags in (self.p_values < self.alpha, np.isnan(self.p_values))
        )
        return [
            (own, self.p_values.shape[1], unknown) for own, unknown in zip(hits.tolist(), failed.tolist(), strict=True)
        ]


def _over_draws(flags: Any) -> Floats:
    return flags.mean(axis=2) if flags.ndim == 3 else flags.astype(float)
