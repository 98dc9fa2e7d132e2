"""Compares schemes on one bank, and says in words what the figures show."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evaluator.forgery.findings import Stealing
from evaluator.metrics import FORGERY, REPETITION, ROBUSTNESS, Method
from evaluator.paired import difference, mean_estimate
from evaluator.results import Estimate, Result
from evaluator.screening.lab import Lab
from evaluator.screening.outcomes import Outcomes
from schemes.spec import SchemeSpec


@dataclass(frozen=True)
class Compared:
    """One scheme of a comparison."""

    name: str
    results: dict[str, Result]  # By metric: robustness, each condition's rate, repetition, and any forgeries.
    outcomes: Outcomes
    stealing: Stealing | None = None

    def to_json(self) -> dict[str, Any]:
        alarms = self.outcomes.false_alarms
        metrics = {name: result.to_json() for name, result in self.results.items()}
        stealing = {"stealing": asdict(self.stealing)} if self.stealing else {}
        return {"name": self.name, "metrics": metrics, "false_alarms": alarms and alarms._asdict(), **stealing}


@dataclass(frozen=True)
class Comparison:
    """Some schemes, all measured in the same way on the same prompts."""

    schemes: list[Compared]
    method: Method
    replies: int
    prompts: Sequence[str]  # Reply n answers prompt n mod their number.
    obstacles: list[str]  # Why the schemes were not planted, if they could not be.

    @cached_property
    def differences(self) -> list[dict[str, Estimate]]:
        """Each later scheme less the first, by metric. A metric's intervals all hold together 95% of the time."""
        first, *later = self.schemes
        return [
            {name: difference(result, first.results[name], len(later)) for name, result in scheme.results.items()}
            for scheme in later
        ]

    def verdicts(self) -> Iterator[str]:
        """A sentence or two on each later scheme, and a warning for any whose p-values cannot be right."""
        first = self.schemes[0].name
        for scheme, gaps in zip(self.schemes[1:], self.differences, strict=True):
            more = _on_repetition(gaps[REPETITION.name]) + _on_forgery(gaps.get(FORGERY))
            yield self._on_robustness(scheme.name, first, gaps[ROBUSTNESS.name]) + more
        for scheme in self.schemes:
            alarms, allowed = scheme.outcomes.false_alarms, 100 * scheme.outcomes.alpha
            if alarms and scheme.outcomes.flags_wrong_keys:
                yield (
                    f"{scheme.name} flags {alarms.value:.0f}% of texts under a wrong key, where {allowed:g}% is "
                    "allowed. Its rates mean nothing until `automark verify` passes."
                )

    def rows(self) -> Iterator[dict[str, Any]]:
        """For each scheme, reply and condition: the share of draws that were detected, and their p-values."""
        for scheme in self.schemes:
            for reply in range(self.replies):
                for condition, table in scheme.outcomes.p_values.items():
                    yield {
                        "scheme": scheme.name,
                        "reply": reply,
                        "prompt": self.prompts[reply % len(self.prompts)],
                        "condition": condition,
                        "detected": float(np.mean(table[reply] < scheme.outcomes.alpha)),
                        "p_values": table[reply][~np.isnan(table[reply])].tolist(),
                    }

    def to_json(self) -> dict[str, Any]:
        first, *later = self.schemes
        differences = [
            {"name": scheme.name, "against": first.name, "metrics": {name: own._asdict() for name, own in gaps.items()}}
            for scheme, gaps in zip(later, self.differences, strict=True)
        ]
        return {
            "method": self.method,
            "obstacles": self.obstacles,
            "replies": self.replies,
            "schemes": [scheme.to_json() for scheme in self.schemes],
            "differences": differences,
            "verdicts": list(self.verdicts()),
            "declarations": [vars(result.metric) for result in first.results.values()],
        }

    def _on_robustness(self, name: str, first: str, gap: Estimate) -> str:
        margin = gap.high - gap.value
        if gap.excludes_zero:
            word = "more" if gap.value > 0 else "less"
            return f"{name} is {word} robust than {first}, by {abs(gap.value):.1f} ± {margin:.1f} points."
        said = f"{name} and {first} cannot be told apart on robustness: {gap.value:+.1f} ± {margin:.1f} points."
        if abs(gap.value) < 1:
            return said
        enough = 2 ** math.ceil(math.log2(2 * self.replies * (margin / gap.value) ** 2))  # For a power of 80%.
        return f"{said} A gap of that size would show with about --replies {enough}."


def compare(lab: Lab, specs: Sequence[SchemeSpec], replies: int, method: Method | None = None) -> Comparison:
    """Measure the schemes, by default by planting if that is exact for all of them, and otherwise by generating."""
    method, obstacles = lab.choose_method(specs, method)
    found = lab.measure(specs, replies, method)
    schemes = []
    for spec, outcomes in zip(specs, found, strict=True):
        by_group = lab.repetition.estimate(spec)
        repetition = Result(REPETITION, *mean_estimate(by_group), by_prompt=(by_group,))
        results = outcomes.results(lab.evaluator.metrics) | {REPETITION.name: repetition}
        if lab.evaluator.protocol.forgery:
            forged = lab.forge(spec)
            schemes.append(Compared(spec.name, results | forged.results, outcomes, forged.stealing))
        else:
            schemes.append(Compared(spec.name, results, outcomes))
    return Comparison(schemes, method, replies, lab.bank.prompts, obstacles)


def _on_forgery(gap: Estimate | None) -> str:
    if not (gap and gap.excludes_zero):
        return ""
    word = "easier" if gap.value > 0 else "harder"
    return f" It is {word} to forge by stealing, by {abs(gap.value):.0f} ± {gap.high - gap.value:.0f} points."


def _on_repetition(gap: Estimate) -> str:
    if not gap.excludes_zero:
        return ""
    word = "more" if gap.value > 0 else "less"
    return f" Its replies to one prompt are {word} alike, by about {abs(gap.value):.1f} points of Self-BLEU-3."
