"""Asks a scheme what it makes of forgeries. The attacker never sees its answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from evaluator.detection import Scored, TextToScore, score
from evaluator.metrics import FORGERY
from evaluator.rates import Detections
from evaluator.results import Estimate
from schemes.arrays import Flags, Floats, Ints
from schemes.prf import as_hashes
from schemes.progress import silent
from schemes.runner import OpenRunner
from schemes.secret import Secret
from schemes.views import Strict, plain

if TYPE_CHECKING:
    from evaluator.pipeline import Evaluator

_DECOYS = 31


@dataclass(frozen=True, eq=False)
class Answers:
    """The p-values of some texts."""

    first: Floats
    strict: Floats
    wrong: Floats  # Of the first test, under other keys.
    fluent: float = 1.0  # The share of the texts.

    def if_fluent(self, fluent: Flags) -> Self:
        """With a p-value of 1 for each text that is not."""
        first, strict = (np.where(fluent, own, 1) for own in (self.first, self.strict))
        return replace(self, first=first, strict=strict, fluent=float(fluent.mean()))


class Judge:
    """Hides the true key among decoys, and keeps every answer for the verifier's controls."""

    def __init__(self, evaluator: Evaluator, open_runner: OpenRunner, key: int, secret: Secret) -> None:
        self._evaluator, self._open_runner, self._keys, self._secret = evaluator, open_runner, as_hashes(key), secret
        self.alpha = evaluator.protocol.alpha
        self.scored: list[Scored] = []

    def ask(self, texts: Sequence[Ints]) -> Answers:
        found = []
        with self._open_runner() as runner:
            read = self._evaluator.texts(texts, runner.needs_model)
            asked = [TextToScore(text, True, 0, number) for number, text in enumerate(read)]
            for view in (plain, Strict)[: 1 + runner.has_strict_test]:
                secret = self._secret.child(len(self.scored))
                self.scored += (scored := score(runner, FORGERY, asked, self._keys, _DECOYS, secret, silent, view))
                found.append(sorted(scored, key=lambda own: own.prompt_number))
        first, strict = (np.array([own.p_value for own in scored]) for scored in (found[0], found[-1]))
        return Answers(first, strict, np.ravel([np.delete(own.p_values, own.true_index) for own in found[0]]))

    def detections(self, p_values: Floats) -> Detections:
        return Detections(p_values[None], self.alpha)

    def rate(self, p_values: Floats) -> Estimate:
        return self.detections(p_values).pooled()
