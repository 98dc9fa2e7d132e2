"""The ways in which an attacker can learn from stolen replies. Each is a *variant* of the attack."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from evaluator.forgery.clusters import clusters
from evaluator.forgery.forger import Loot
from evaluator.forgery.learning import Counts, Scores
from schemes.arrays import Floats, Ints
from schemes.replies import Trace
from schemes.secret import Secret


class Variant(NamedTuple):
    widths: tuple[int, ...]  # Of the contexts that scores are learnt for.
    sorted_by: int | None  # The width by which replies are sorted into clusters, if they are.

    def __str__(self) -> str:
        source = "all replies" if self.sorted_by is None else "one cluster of replies"
        return f"contexts of {', '.join(map(str, self.widths))} tokens, from {source}"


VARIANTS = [Variant(*own) for own in product([(0,), (1,), (2,), (1, 2, 3), (0, 1, 2, 3)], [None, 0, 1])]


class Thief:
    """Has replies under one key and the model's offers for them, but neither the key nor the detector."""

    def __init__(self, replies: Sequence[Trace], secret: Secret) -> None:
        self.replies, self._secret = replies, secret
        self._counts = cache(lambda width: Counts.of(replies, width))
        self._clusters, self._best_scores = cache(self._sort), cache(self._learn_from_the_best)

    def loot(self, variant: Variant, known: int) -> Loot:
        """What the first `known` replies teach. Of clusters, it takes the one that departs most from the model."""
        return [self._best_scores(width, variant.sorted_by, known) for width in variant.widths]

    def loot_against(self, variant: Variant, victims: int) -> tuple[list[Loot], list[int]]:
        """What the other replies teach about each of the last `victims`: some loots, and which is each one's."""
        labels, _ = self._clusters(variant.sorted_by, len(self.replies))
        wanted, places = np.unique(labels[-victims:], return_inverse=True)
        others = np.arange(len(labels)) < len(labels) - victims
        loots = [[self._counts(width).scores(others & (labels == own)) for width in variant.widths] for own in wanted]
        return list(loots), places.tolist()

    def _sort(self, width: int | None, known: int) -> tuple[Ints, Floats]:
        if width is None:
            return np.zeros(known, dtype=np.int64), np.zeros(known)
        return clusters(self._counts(width), known, self._secret.child(width, known).rng())

    def _learn_from_the_best(self, width: int, sorted_by: int | None, known: int) -> Scores:
        labels, fits = self._clusters(sorted_by, known)
        present, places = np.unique(labels, return_inverse=True)
        members = labels == present[np.bincount(places, fits).argmax()]
        return self._counts(width).scores(np.pad(members, (0, len(self.replies) - known)))
