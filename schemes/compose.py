"""Builds a scheme from five stages: unit, context, scores, transform and detector."""

from typing import Annotated, Any

import numpy as np
import pydantic

from schemes.arrays import Floats, Ints, Keys
from schemes.components.addressing import Addressing
from schemes.components.contexts import Context
from schemes.components.detectors import Detector, Test
from schemes.components.field import Field
from schemes.components.registry import named
from schemes.components.scores import Score
from schemes.components.transforms import Step, Transform
from schemes.components.units import Unit
from schemes.contract import Explanation, Request, Scheme, Text
from schemes.documents import Settings, validate
from schemes.prf import as_hashes
from schemes.sampling import draw

_CELLS_AT_ONCE = 1 << 17  # Addresses × keys, so that a detector's tables fit the processor's cache.
_LEAST_KEYS_AT_ONCE = 32


class Addressed(Settings):
    """The part of a scheme's YAML that baselines share with composed schemes."""

    model_config = pydantic.ConfigDict(validate_default=True)

    name: str = ""
    description: str = ""
    multiplier: float = pydantic.Field(1.0, ge=1)
    context: Annotated[Context, named("context")] = pydantic.Field("fixed")  # type: ignore[assignment]


class Recipe(Addressed):
    """A composed scheme's YAML. A stage that is left out is that of `core`."""

    unit: Annotated[Unit, named("unit")] = pydantic.Field("token")  # type: ignore[assignment]
    score: tuple[Annotated[Score, named("score")], ...] = ()
    transform: Annotated[Transform, named("transform")] = pydantic.Field("gumbel-race")  # type: ignore[assignment]
    detector: Annotated[Detector, named("detector")] = pydantic.Field("gamma")  # type: ignore[assignment]

    @pydantic.field_validator("score", mode="before")
    @classmethod
    def _one_or_many(cls, score: Any) -> Any:
        return score if isinstance(score, list | tuple) else [] if score is None else [score]

    @pydantic.field_validator("score")
    @classmethod
    def _each_once(cls, scores: tuple[Score, ...]) -> tuple[Score, ...]:
        if len({score.name for score in scores}) < len(scores):
            raise ValueError("Each score can be listed only once.")
        return scores


def compose(document: Any, source: str = "The scheme") -> "Composed":
    return Composed(validate(Recipe, document, source))


class Composed(Scheme):
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.needs_model = recipe.detector.needs_model
        self.multiplier = recipe.multiplier

    def setup(self) -> None:
        self._addressing = Addressing(self.recipe.unit, self.recipe.context, self.vocabulary)

    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        scores, unit_map = self.recipe.score, self._addressing.unit_map
        for score in scores:
            if score.abstains(request, probs):
                return draw(request.rng, probs)
        units, masses = unit_map.group(candidates, probs)
        addresses = self._addressing.claim(request, units)
        if addresses is None:
            return draw(request.rng, probs)
        winner = self.recipe.transform.pick(Step(request, self._field_of(request), scores, addresses, masses))
        if len(units) == len(candidates):
            return winner
        return draw(request.rng, probs * (unit_map.of(candidates) == units[winner]))

    def detect(self, text: Text, keys: Keys) -> Floats:
        evidence = self._addressing.evidence(text)
        p_values = np.ones(len(keys))
        if len(evidence):
            test = self.recipe.detector.prepare(evidence)
            block = max(_CELLS_AT_ONCE // len(evidence) // _LEAST_KEYS_AT_ONCE, 1) * _LEAST_KEYS_AT_ONCE
            for first in range(0, len(keys), block):
                p_values[first : first + block] = self._p_values(test, Field(as_hashes(keys[first : first + block])))
        return p_values

    def explain(self, text: Text, key: int) -> Explanation:
        evidence = self._addressing.evidence(text)
        if not len(evidence):
            return Explanation(1.0, 0, np.zeros(len(text)))
        detector, field = self.recipe.detector, Field(as_hashes(key))
        test = detector.prepare(evidence)
        likeliest = min(self._possible_fields(field), key=lambda possible: test(possible)[0])
        shares = evidence.by_token(detector.shares(evidence, likeliest))
        return Explanation(float(self._p_values(test, field)[0]), len(evidence), shares)

    def _field_of(self, request: Request) -> Field:
        if self not in request.state:
            field = Field(as_hashes(request.key))
            for score in self.recipe.score:
                field = score.for_reply(field, request)
            request.state[self] = field
        return request.state[self]

    def _possible_fields(self, field: Field) -> list[Field]:
        fields = [field]
        for score in self.recipe.score:
            fields = [possible for field in fields for possible in score.possible_fields(field)]
        return fields

    def _p_values(self, test: Test, field: Field) -> Floats:
        p_values = np.minimum.reduce([test(possible) for possible in self._possible_fields(field)])
        for score in reversed(self.recipe.score):
            p_values = score.corrected(p_values)
        return p_values
