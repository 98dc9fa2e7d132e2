"""What a search may find out about a design before it submits. All of it is measured on public data."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from evaluator.paired import mean_estimate
from evaluator.results import Estimate
from evaluator.screening.lab import Lab
from evaluator.screening.outcomes import Outcomes
from schemes.contract import Text
from schemes.secret import Secret
from schemes.spec import SchemeSpec
from verifier.multipliers import likely_multiplier

_DRAWS = 4  # Half the usual, as a search does better to spend the time on more designs.
_REPLIES = 8  # In each group that repetition is taken from.


class Trials:
    """The methods that start with `likely` take a fraction of a second, and the others several seconds.

    `turn` is held around all that may run the model, and `multiplier` is the verifier's recommendation.
    """

    def __init__(
        self,
        lab: Lab,
        replies: int,
        corpus: Sequence[Text],
        multiplier: Callable[[SchemeSpec], float | None],
        turn: AbstractContextManager[Any],
        secret: Secret,
    ) -> None:
        self.replies, self.multiplier = replies, multiplier
        self._lab, self._corpus, self._turn, self._secret = lab, corpus, turn, secret
        self._latest: dict[tuple[str, int], Outcomes] = {}  # A design is often asked for again with its multiplier.
        self._passages = lru_cache(maxsize=4)(self._read_passages)

    def prepare(self) -> None:
        """Build the public bank."""
        with self._turn:
            self._lab.prepare(self.replies)
            self._lab.repetition.prepare()

    def likely_rates(self, spec: SchemeSpec, replies: int, multiplier: float = 1) -> dict[str, float]:
        """Robustness and each rate, planted on the bank's first replies, with its p-values multiplied."""
        if not (outcomes := self._latest.get((spec.hash, replies))):
            with self._turn:
                (outcomes,) = self._lab.plant([spec], replies, _DRAWS)
            self._latest = {(spec.hash, replies): outcomes}
        results = outcomes.times(multiplier).results(self._lab.evaluator.metrics)
        return {name: result.value for name, result in results.items()}

    def likely_forgeries(self, spec: SchemeSpec) -> dict[str, float]:
        """Each metric of forgery, roughly: the replies that are stolen and forged are the imitation's."""
        with self._turn:
            found = self._lab.evaluator.forging.estimate(
                partial(self._lab.open_here, spec), self._secret.child("forgery")
            )
        return {name: detections.pooled().value for name, detections in found.items()}

    def likely_multiplier(self, spec: SchemeSpec, size: int) -> float:
        """About what `multiplier` would give, from `size` passages under as many keys."""
        with self._lab.open_here(spec) as runner:
            texts = self._passages(size, runner.needs_model)
            p_values = runner.detect(texts, [self._secret.child("keys").keys(size)] * len(texts))
        return likely_multiplier(np.array(p_values), self._lab.evaluator.protocol.alpha)

    def likely_repetition(self, spec: SchemeSpec, groups: int) -> float:
        """In points of Self-BLEU-3, from so many groups of imitated replies."""
        return float(self._lab.repetition.estimate(spec, groups, _REPLIES).mean())

    def repetition(self, spec: SchemeSpec) -> Estimate:
        """The same from real replies."""
        with self._turn:
            return mean_estimate(self._lab.repetition.confirm(spec, _REPLIES))

    def _read_passages(self, count: int, needs_model: bool) -> list[Text]:
        places = self._secret.child("passages").rng().permutation(len(self._corpus))[:count]
        with self._turn:
            return self._lab.evaluator.texts([self._corpus[place].tokens for place in places.tolist()], needs_model)
