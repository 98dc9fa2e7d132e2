from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pydantic

from schemes.arrays import Floats, Hashes, Keys
from schemes.baselines.base import Baseline
from schemes.components.addressing import Evidence
from schemes.components.field import Field, KeyedField
from schemes.components.planting import PlantedField, Steps
from schemes.components.transforms.gumbel_race import plant_races
from schemes.compose import Addressed
from schemes.contract import Request
from schemes.kernels import race
from schemes.prf import NO_SEED, to_lane, uniforms
from schemes.tails import weighted_gamma_tail


class TextSeal(Baseline):
    """A Gumbel race in which each token uses a second key, here lane 1, with private probability `switch`.

    A token scores (1 − switch)·E₁ + switch·E₂, where E = −log(1 − U).
    """

    class Parameters(Addressed):
        switch: float = pydantic.Field(0.1, ge=0, le=1)
        entropy_weights: bool = False

    def __init__(self, document: Any, source: str) -> None:
        super().__init__(document, source)
        self.needs_model = self.parameters.entropy_weights
        self._lane_weights = (1 - self.parameters.switch, self.parameters.switch)

    def pick(self, request: Request, addresses: Hashes, probs: Floats) -> int:
        lane = int(request.rng.random() < self.parameters.switch)
        return race(uniforms(to_lane(addresses, lane), request.key), probs)

    def test(self, evidence: Evidence, keys: Keys) -> Floats:
        return self._test(KeyedField(keys), evidence)

    def planted_test(self, steps: Steps) -> Callable[[Evidence], Floats]:
        return partial(self._test, plant_two_keys(steps, self.parameters.switch))

    def _test(self, field: Field, evidence: Evidence) -> Floats:
        weights = self._position_weights(evidence)
        sums = np.zeros(len(field.keys))
        for lane, share in enumerate(self._lane_weights):
            addresses = to_lane(evidence.addresses, lane)
            sums += share * field.exponential_sums(addresses, weights if self.needs_model else None)
        return weighted_gamma_tail(np.outer(self._lane_weights, weights).ravel(), sums)

    def shares(self, evidence: Evidence, key: int) -> Floats:
        by_lane = [-np.log1p(-uniforms(to_lane(evidence.addresses, lane), key)) for lane in (0, 1)]
        return self._position_weights(evidence) * np.dot(self._lane_weights, by_lane)

    def _position_weights(self, evidence: Evidence) -> Floats:
        """From 0.1 to 1, linearly in the model's entropy between the text's least and greatest."""
        if not self.needs_model or np.ptp(entropy := evidence.text.signal("entropy")) == 0:
            return np.ones(len(evidence))
        return 0.1 + 0.9 * (entropy[evidence.positions] - entropy.min()) / np.ptp(entropy)


def plant_two_keys(steps: Steps, switch: float) -> Field:
    """Plant races that each use lane 1 with probability `switch`. The winner says nothing of which lane that was."""
    switched = (steps.rng.random((len(steps.positions), 1)) < switch) & (steps.addresses != NO_SEED)
    second = to_lane(steps.addresses.ravel(), 1).reshape(steps.addresses.shape)
    steps = replace(steps, addresses=np.where(switched, second, steps.addresses))
    return PlantedField(steps.field, plant_races(steps, steps.masses))
