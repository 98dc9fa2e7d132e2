"""From a scheme's p-values on a bank to its detection rates, each a mean over keys."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from evaluator.fidelity import Fidelity
from evaluator.intervals import mean_rate
from evaluator.metrics import ROBUSTNESS, Method, Metric
from evaluator.rates import Detections
from evaluator.results import Estimate, Result, summarise
from schemes.arrays import Floats

STORED = np.dtype("<f4")  # Of p-values, from the start, so that a recount from the database gives the same rates.
_TOO_MANY_ALARMS = 2  # In multiples of α. Decoys of one text are not independent enough for a finer test.


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One scheme's p-values on the first replies of a bank."""

    # By condition, as (replies, draws). A reply whose attack failed has NaN, and counts as missed.
    p_values: dict[str, Floats]
    prompts: int  # Reply n answers prompt n mod this.
    alpha: float
    method: Method = Method.PLANTED
    attacks: dict[str, Fidelity] = field(default_factory=dict)
    false_alarms: Estimate | None = None  # The rate under wrong keys, if those were tried.

    @property
    def flags_wrong_keys(self) -> bool:
        """Whether it does so far more often than a valid scheme could."""
        return bool(self.false_alarms and self.false_alarms.low > _TOO_MANY_ALARMS * 100 * self.alpha)

    def times(self, factor: float) -> Self:
        """As with a multiplier `factor` times as large."""
        scaled = {name: self._detections(name).times(factor).p_values[0] for name in self.p_values}
        return replace(self, p_values=scaled, false_alarms=None)

    def results(self, metrics: Mapping[str, Metric]) -> dict[str, Result]:
        """By name: robustness, then the rate in each condition."""
        rates = {}
        for name in self.p_values:
            detections = self._detections(name)
            shares = by_prompt(detections.by_prompt, self.prompts)
            rates[name] = Result(metrics[name], *mean_rate(shares), detections.evidence, (shares,), self.method)
        mean = summarise(ROBUSTNESS, rates.values())
        assert mean  # With no attack, the clean rate counts.
        narrower = mean_rate(mean.by_prompt[0])  # The parts' intervals would be averaged.
        return {ROBUSTNESS.name: replace(mean, **narrower._asdict(), method=self.method), **rates}

    def to_json(self) -> dict[str, Any]:
        """Compact, since a campaign stores one for each submission and reads them all to rank them."""
        packed = {name: base64.b64encode(own.astype(STORED).tobytes()).decode() for name, own in self.p_values.items()}
        replies, draws = next(iter(self.p_values.values())).shape
        return {"replies": replies, "draws": draws, "prompts": self.prompts, "alpha": self.alpha, "p_values": packed}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        tables = {name: np.frombuffer(base64.b64decode(own), STORED) for name, own in data["p_values"].items()}
        p_values = {name: own.astype(float).reshape(-1, data["draws"]) for name, own in tables.items()}
        return cls(p_values, data["prompts"], data["alpha"])

    def _detections(self, name: str) -> Detections:
        return Detections(self.p_values[name][None], self.alpha)


def by_prompt(by_reply: Floats, prompts: int) -> Floats:
    """The mean over each prompt's replies, for a bank that goes round so many prompts."""
    prompt = np.arange(len(by_reply)) % prompts
    return np.bincount(prompt, by_reply) / np.bincount(prompt)
