"""Says whether a sample reply was detected, and colours each token by its part in that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from evaluator.measurements import Measurements

SHADES = 6
_DARKEST = 0.6  # Powers of ten by which one token lowers p.
_LEAST_P = 1e-300


@dataclass(frozen=True)
class Reply:
    """One version of a sample."""

    detected: bool
    p_value: str  # With enough digits to show on which side of α it lies.
    pieces: list[tuple[str, float, int]]  # Each token, the share that the scheme gave it, and its shade.
    stored: dict[str, Any]


def coloured(measured: Measurements, factor: float = 1) -> list[tuple[str, dict[str, Reply | None]]]:
    """Each sample's prompt, and its reply by condition. `factor` multiplies the stored p-values."""
    return [
        (
            sample["prompt"],
            {name: text and _reply(text, alpha_of(measured), factor) for name, text in sample["conditions"].items()},
        )
        for sample in measured.samples
    ]


def alpha_of(measured: Measurements) -> float:
    return next(iter(measured.detection.values())).alpha


def _reply(text: dict[str, Any], alpha: float, factor: float) -> Reply:
    """The text's evidence, −log₁₀ p, is shared out among its tokens. So a text that is like any other stays pale."""
    p_value, shares = min(max(text["p_value"] * factor, _LEAST_P), 1), _shares(text)
    top = max([*shares, 0]) or 1.0  # A scheme chose these numbers, so their sum might overflow.
    weights = [max(share, 0) / top for share in shares]
    each = -math.log10(p_value) / (sum(weights) or 1) / _DARKEST
    shades = [round(SHADES * min(each * weight, 1) ** 0.5) for weight in weights]
    shown = (f"{p_value:.{digits}g}" for digits in count(2))
    digits = next(own for own in shown if float(own) == p_value or (float(own) - alpha) * (p_value - alpha) > 0)
    return Reply(p_value < alpha, digits, list(zip(text["tokens"], shares, shades, strict=True)), text)


def _shares(text: dict[str, Any]) -> Sequence[float]:
    """Any may be missing or infinite."""
    given = text["token_evidence"] or [0.0] * len(text["tokens"])
    return [share if share and math.isfinite(share) else 0.0 for share in given]
