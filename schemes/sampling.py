"""From a model's logits to the candidates that a scheme chooses among. Every engine goes through here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from schemes.arrays import Floats, Ints
from schemes.errors import BadInput

NOT_ASKED = -1
MOST_CANDIDATES = 256


@dataclass(frozen=True, eq=False)
class Offer:
    """One step of a batch of replies."""

    candidates: Ints  # (batch, width) by falling probability
    probs: Floats  # (batch, width); each row sums to 1, and ends in zeros if it has fewer candidates
    forced: Ints  # (batch,) a token that is emitted without asking the scheme, or NOT_ASKED

    @classmethod
    def free(cls, candidates: Ints, probs: Floats) -> Offer:
        return cls(candidates, probs, np.full(len(candidates), NOT_ASKED, dtype=np.int64))

    def tokens(self, choices: Ints) -> Ints:
        """The tokens that are emitted, given the scheme's choices."""
        return np.where(self.forced == NOT_ASKED, self.candidates[np.arange(len(choices)), choices], self.forced)


@dataclass(frozen=True)
class Sampling:
    """Temperature first, then top-k, then top-p: the order of transformers and vLLM."""

    temperature: float = 1.0
    top_k: int | None = 50
    top_p: float = 1.0

    def __post_init__(self) -> None:
        if not (self.temperature > 0 and 0 < self.top_p <= 1 and (self.top_k is None or self.top_k >= 1)):
            raise BadInput("Sampling needs a temperature above 0, a top_p in (0, 1] and a top_k of 1 or more, or none.")

    def offer(self, logits: NDArray[np.floating], rng: np.random.Generator, ids: Ints | None = None) -> Offer:
        """Turn (batch, n) logits into an offer. An engine that already kept only the top k passes their `ids`.

        Beyond `MOST_CANDIDATES`, `rng` draws the tail with its true mass, so the reply's distribution is unchanged.
        """
        rows, order = np.arange(len(logits))[:, None], (-logits).argsort(axis=1, kind="stable")[:, : self.top_k]
        candidates = order if ids is None else ids[rows, order]
        scaled = logits[rows, order].astype(np.float64) / self.temperature
        probs = normalised(np.exp(scaled - scaled[:, :1]))
        if self.top_p < 1:
            probs = normalised(np.where(probs.cumsum(axis=1) - probs < self.top_p, probs, 0.0))
        if probs.shape[1] <= MOST_CANDIDATES:
            return Offer.free(candidates.astype(np.int64), probs)
        cumulative = probs.cumsum(axis=1)
        drawn = np.count_nonzero(cumulative < rng.random((len(probs), 1)) * cumulative[:, -1:], axis=1)
        forced = np.where(drawn < MOST_CANDIDATES, NOT_ASKED, candidates[np.arange(len(probs)), drawn])
        head = np.s_[:, :MOST_CANDIDATES]
        return Offer(candidates[head].astype(np.int64), normalised(probs[head]), forced.astype(np.int64))


def draw(rng: np.random.Generator, masses: Floats) -> int:
    """Sample an index privately, in proportion to `masses`."""
    cumulative = masses.cumsum()
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))


def normalised(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)
