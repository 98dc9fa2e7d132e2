from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from schemes.arrays import Floats, Hashes, Ints, Keys
from schemes.components.addressing import Addressing, Evidence
from schemes.components.planting import Plantable, PlantedTest, Steps
from schemes.components.units.token import Token
from schemes.compose import Addressed
from schemes.contract import Explanation, Request, Scheme, Text
from schemes.documents import validate
from schemes.errors import BadInput
from schemes.prf import as_hashes
from schemes.replies import Trace
from schemes.sampling import NOT_ASKED, draw


class Baseline(Scheme, Plantable):
    """A scheme over tokens that takes any context, and has its own sampler and test."""

    Parameters: ClassVar[type[Addressed]]
    skips_repeats: ClassVar[bool] = True

    def __init__(self, document: Any, source: str) -> None:
        self.parameters: Any = validate(self.Parameters, document, source)
        self.multiplier = self.parameters.multiplier
        if (context := self.parameters.context).needs or context.leaves():
            raise BadInput(f"{source}: the context {context.name} needs other components, which a baseline lacks.")

    def setup(self) -> None:
        self._addressing = Addressing(
            Token(), self.parameters.context, self.vocabulary, assets=self.assets, skip_repeats=self.skips_repeats
        )

    @abstractmethod
    def pick(self, request: Request, addresses: Hashes, probs: Floats) -> int: ...

    @abstractmethod
    def test(self, evidence: Evidence, keys: Keys) -> Floats:
        """One p-value for each key, given some evidence."""

    @abstractmethod
    def shares(self, evidence: Evidence, key: int) -> Floats:
        """Each address's share of the evidence."""

    @abstractmethod
    def planted_test(self, steps: Steps) -> Callable[[Evidence], Floats]:
        """Invert `pick`, and give `test` on the values that are drawn."""

    def statistics(self, shares: Floats) -> dict[str, float]:
        return {}

    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        addresses = self._addressing.claim(request, candidates)
        return draw(request.rng, probs) if addresses is None else self.pick(request, addresses, probs)

    def detect(self, text: Text, keys: Keys) -> Floats:
        evidence = self._addressing.evidence(text)
        return self.test(evidence, as_hashes(keys)) if len(evidence) else np.ones(len(keys))

    def plant(self, reply: Trace, keys: Keys) -> PlantedTest:
        positions, rng = np.flatnonzero(reply.choices != NOT_ASKED), np.random.default_rng(keys.item(0))
        steps = self._addressing.steps(reply, positions, keys, rng)
        test = self.planted_test(steps)
        steps.require_fresh_addresses()
        return lambda text: test(evidence) if len(evidence := self._addressing.evidence(text)) else np.ones(len(keys))

    def explain(self, text: Text, key: int) -> Explanation:
        evidence = self._addressing.evidence(text)
        if not len(evidence):
            return Explanation(1.0, 0, np.zeros(len(text)))
        shares = self.shares(evidence, key)
        p_value = float(self.test(evidence, as_hashes(key))[0])
        return Explanation(p_value, len(evidence), evidence.by_token(shares), self.statistics(shares))
