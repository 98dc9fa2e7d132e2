"""What an evaluation measured. It holds no key and no private text, so it is stored and shown to reviewers."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from evaluator.fidelity import Fidelity
from evaluator.forgery.findings import Stealing
from evaluator.quality import Distances
from evaluator.rates import Detections
from evaluator.results import Result
from evaluator.screening.outcomes import Outcomes


@dataclass(frozen=True)
class Measurements:
    """Each metric's result, and what lies behind it. All are by the metric's name."""

    results: dict[str, Result]
    detection: dict[str, Detections] = field(default_factory=dict, repr=False)
    quality: dict[str, Distances] = field(default_factory=dict, repr=False)
    attacks: dict[str, Fidelity] = field(default_factory=dict, repr=False)
    samples: list[dict[str, Any]] = field(default_factory=list, repr=False)
    planted: Outcomes | None = field(default=None, repr=False)  # On the bank, if the scheme was planted there too.
    stealing: Stealing | None = field(default=None, repr=False)  # If forgery was measured, at its own multiplier.

    @cached_property
    def planted_results(self) -> dict[str, Result]:
        """Robustness and the rates on the bank, by name."""
        metrics = {name: result.metric for name, result in self.results.items()}
        return self.planted.results(metrics) if self.planted else {}

    def times(self, factor: float) -> Self:
        """With the results as they would be with a multiplier `factor` times as large."""
        rates = {name: found.times(factor).result(self.results[name].metric) for name, found in self.detection.items()}
        return replace(self, results=self.results | rates, planted=self.planted and self.planted.times(factor))

    def detail(self) -> dict[str, Any]:
        """All but the results, as JSON."""
        return {
            "detection": {name: found.to_json() for name, found in self.detection.items()},
            "quality": {name: found.to_json() for name, found in self.quality.items()},
            "attacks": {name: asdict(found) for name, found in self.attacks.items()},
            "samples": self.samples,
            **({"planted": self.planted.to_json()} if self.planted else {}),
            **({"stealing": asdict(self.stealing)} if self.stealing else {}),
        }

    @classmethod
    def from_detail(cls, results: dict[str, Result], detail: dict[str, Any]) -> Self:
        """Read `detail` back, and give each of the results its values by prompt from it."""
        detection = {name: Detections.from_json(data) for name, data in detail.get("detection", {}).items()}
        quality = {name: Distances.from_json(data) for name, data in detail.get("quality", {}).items()}
        attacks = {name: Fidelity(**data) for name, data in detail.get("attacks", {}).items()}
        behind: dict[str, Detections | Distances] = {**detection, **quality}
        paired = {name: replace(results[name], by_prompt=(found.by_prompt,)) for name, found in behind.items()}
        planted = Outcomes.from_json(detail["planted"]) if "planted" in detail else None
        stealing = Stealing.from_json(detail["stealing"]) if "stealing" in detail else None
        return cls(results | paired, detection, quality, attacks, detail.get("samples", []), planted, stealing)
