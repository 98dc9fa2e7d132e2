"""From p-values to figures with 95% intervals. The prompt is the unit: draws of an attack on one reply count as one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from evaluator.intervals import TAIL, Estimate, distance, rate
from evaluator.metrics import CLEAN
from schemes.arrays import Floats

ROBUSTNESS = "robustness"  # The mean over a study's attacks.

Scores = dict[str, dict[str, Floats]]  # `rate`, `evidence` and `quality`: by name, a value for each prompt.
Figures = dict[str, dict[str, dict[str, float]]]


def by_prompt(measured: dict[str, Any], multiplier: float, alpha: float) -> Scores:
    """The rate is the percent flagged. The evidence is the mean −log₁₀ p, which needs far fewer replies to compare."""
    p_values = {condition: np.array(rows) for condition, rows in measured["p_values"].items()}
    scores = {
        "rate": {condition: 100 * (multiplier * p < alpha).mean(axis=1) for condition, p in p_values.items()},
        "evidence": {condition: np.log10(1 / p).mean(axis=1) for condition, p in p_values.items()},
    }
    for own in scores.values():
        if attacked := [values for condition, values in own.items() if condition != CLEAN]:
            own[ROBUSTNESS] = np.mean(attacked, axis=0)
    return scores | {"quality": {name: np.array(values) for name, values in measured["quality"].items()}}


def metrics(scores: Scores, unwatermarked: dict[str, list[float]]) -> dict[str, dict[str, float]]:
    """As `evaluate` reports them: rates, and distances from the unwatermarked model, all in percent."""
    rates = {name: rate(own.sum() / 100, len(own)) for name, own in scores["rate"].items() if name != ROBUSTNESS}
    distances = {name: distance(own, np.array(unwatermarked[name])) for name, own in scores["quality"].items()}
    return {name: estimate._asdict() for name, estimate in (rates | distances).items()}


def means(scores: Scores) -> dict[str, dict[str, float]]:
    return {kind: {name: float(values.mean()) for name, values in own.items()} for kind, own in scores.items()}


def differences(pairs: Sequence[tuple[Scores, Scores]]) -> Figures:
    """The first less the second, prompt by prompt, averaged over the pairs."""
    return {
        kind: {
            name: paired(
                np.mean([first[kind][name] - second[kind][name] for first, second in pairs], axis=0),
                extreme=100 / len(pairs) ** 0.5 if kind == "rate" else 0,
            )._asdict()
            for name in names
        }
        for kind, names in pairs[0][0].items()
    }


def paired(gaps: Floats, extreme: float = 0) -> Estimate:
    """Student's interval for the mean gap.

    Rates often agree on every prompt, which would give an interval of no width. So, much as Agresti and Min do, the
    spread counts one imagined gap of the `extreme` size.
    """
    mean, count = float(gaps.mean()), len(gaps)
    variance = (((gaps - mean) ** 2).sum() + extreme**2) / (count - 1)
    margin = float(stdtrit(count - 1, 1 - TAIL) * np.sqrt(variance / count))
    return Estimate(mean, mean - margin, mean + margin)
