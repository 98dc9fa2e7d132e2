"""How far marked replies are from the model's own, in fluency and in diversity."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from evaluator.intervals import SMALLEST_SCALE, distance, greatest_distance
from evaluator.metrics import Metric
from evaluator.plugins import Plugin
from evaluator.results import Estimate, Result
from evaluator.self_bleu import self_bleu
from schemes.arrays import Floats, Ints
from schemes.contract import Text
from schemes.errors import BadInput

Measures = dict[str, Floats]  # By metric, a value for each prompt.


@dataclass(frozen=True, eq=False)
class Distances:
    """What lies behind one quality metric's result."""

    values: Floats  # (keys, prompts)
    unwatermarked: float  # The reference: the mean of two unwatermarked runs.
    noise_floor: Estimate  # The distance between those two.
    median_key: float  # Its distance.

    @property
    def by_prompt(self) -> Floats:
        """Each prompt's part in the worst key's distance, which is their mean."""
        changes = 100 * (self.values - self.unwatermarked) / max(self.unwatermarked, SMALLEST_SCALE)
        means = changes.mean(axis=1)
        worst = np.abs(means).argmax()
        return changes[worst] if means[worst] >= 0 else -changes[worst]

    def to_json(self) -> dict[str, Any]:
        return {
            "unwatermarked": self.unwatermarked,
            "noise_floor": self.noise_floor._asdict(),
            "median_key": self.median_key,
            "by_key": self.values.mean(axis=1).tolist(),
            "by_key_and_prompt": self.values.tolist(),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        values, floor = np.array(data["by_key_and_prompt"], dtype=float), Estimate(**data["noise_floor"])
        return cls(values, data["unwatermarked"], floor, data["median_key"])


def measure(replies: Sequence[Text], repeats: Sequence[Sequence[Ints]]) -> Measures:
    """Measure one run: the replies that the model has read, and the many replies to each diversity prompt."""
    surprisals = [-float(text.logprobs.mean()) if text.logprobs is not None and len(text) else 0.0 for text in replies]
    bleu = 100 * np.array([self_bleu(same_prompt, 3).mean(axis=1) for same_prompt in repeats])
    return {"perplexity": np.exp(surprisals), "self_bleu_2": bleu[:, 1], "self_bleu_3": bleu[:, 2]}


def measure_with(plugin: Plugin, replies: Sequence[str]) -> Floats:
    """A file's `measure(text)`, of each reply."""
    values = [plugin(reply) for reply in replies]
    if not all(isinstance(value, Real) and 0 <= float(value) < np.inf for value in values):
        raise BadInput(f"`measure` in {plugin.path} must return a finite number from 0 up.")
    return np.array(values, dtype=np.float64)


def summarise_quality(
    metric: Metric, by_key: Sequence[Floats], unmarked_runs: Sequence[Floats]
) -> tuple[Result, Distances]:
    """The worst key's distance from the mean of two unwatermarked runs. Each array has a value for each prompt."""
    first, second = unmarked_runs
    reference = (first + second) / 2
    median = float(np.median([distance(values, reference).value for values in by_key]))
    found = Distances(np.array(by_key), float(reference.mean()), distance(second, first), median)
    return Result(metric, *greatest_distance(by_key, reference), by_prompt=(found.by_prompt,)), found
