"""How far an attack changed its texts, which shows a weak attacker for what it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self


@dataclass(frozen=True)
class Fidelity:
    """What one attack did to a set of texts."""

    texts: int
    failed: int
    retries: int
    dropped_pieces: int
    words_kept: float | None  # In percent, over the texts on which it did not fail, as is `length_change`.
    length_change: float | None

    @classmethod
    def of_all(cls, parts: Sequence[Self]) -> Self:
        """For several sets of texts together."""
        done = [part for part in parts if part.words_kept is not None]
        weights = [part.texts - part.failed for part in done]
        counts = ("texts", "failed", "retries", "dropped_pieces")
        totals = {name: sum(getattr(part, name) for part in parts) for name in counts}
        means: dict[str, Any] = {
            name: fmean([getattr(part, name) for part in done], weights) if done else None
            for name in ("words_kept", "length_change")
        }
        return cls(**totals, **means)
