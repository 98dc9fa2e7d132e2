"""What an evaluation measured. It holds no key and no private text, so it is stored and shown to reviewers."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from evaluator.quality import Distances
from evaluator.rates import Detections
from evaluator.results import Result


@dataclass(frozen=True)
class Fidelity:
    """How far an attack changed its texts, which shows a weak attacker for what it is."""

    texts: int
    failed: int
    retries: int
    dropped_pieces: int
    words_kept: float | None  # In percent, over the texts on which it did not fail, as is `length_change`.
    length_change: float | None


@dataclass(frozen=True)
class Measurements:
    """Each metric's result, and what lies behind it. All are by the metric's name."""

    results: dict[str, Result]
    detection: dict[str, Detections] = field(default_factory=dict, repr=False)
    quality: dict[str, Distances] = field(default_factory=dict, repr=False)
    attacks: dict[str, Fidelity] = field(default_factory=dict, repr=False)
    samples: list[dict[str, Any]] = field(default_factory=list, repr=False)

    def times(self, factor: float) -> dict[str, Result]:
        """The results as they would be with a multiplier `factor` times as large."""
        return self.results | {
            name: found.times(factor).result(self.results[name].metric) for name, found in self.detection.items()
        }

    def detail(self) -> dict[str, Any]:
        """All but the results, as JSON."""
        return {
            "detection": {name: found.to_json() for name, found in self.detection.items()},
            "quality": {name: found.to_json() for name, found in self.quality.items()},
            "attacks": {name: asdict(found) for name, found in self.attacks.items()},
            "samples": self.samples,
        }

    @classmethod
    def from_detail(cls, results: dict[str, Result], detail: dict[str, Any]) -> Self:
        """Read `detail` back, and give each of the results its values by prompt from it."""
        detection = {name: Detections.from_json(data) for name, data in detail.get("detection", {}).items()}
        quality = {name: Distances.from_json(data) for name, data in detail.get("quality", {}).items()}
        attacks = {name: Fidelity(**data) for name, data in detail.get("attacks", {}).items()}
        behind: dict[str, Detections | Distances] = {**detection, **quality}
        paired = {name: replace(results[name], by_prompt=(found.by_prompt,)) for name, found in behind.items()}
        return cls(results | paired, detection, quality, attacks, detail.get("samples", []))
