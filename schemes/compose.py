"""Builds a scheme from five stages: unit, context, scores, transform and detector."""

from functools import cached_property, partial
from typing import Annotated, Any, Self

import numpy as np
import pydantic

from schemes.arrays import Floats, Ints, Keys
from schemes.components import seal
from schemes.components.addressing import Addressing
from schemes.components.base import Component
from schemes.components.contexts import Context
from schemes.components.detectors import Detector, Test, usual_shares
from schemes.components.field import Field, KeyedField
from schemes.components.kinds import CHANNELS
from schemes.components.planting import Inexact, Plantable, PlantedField, PlantedTest
from schemes.components.registry import named
from schemes.components.rules import problems
from schemes.components.scores import Score, Step
from schemes.components.transforms import Transform
from schemes.components.units import Unit
from schemes.contract import Explanation, Request, Scheme, Text
from schemes.documents import Settings, validate
from schemes.prf import as_hashes
from schemes.replies import Trace
from schemes.sampling import NOT_ASKED, draw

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

    @pydantic.model_validator(mode="after")
    def _parts_combine(self) -> Self:
        if problem := next(problems(self.parts), None):
            raise ValueError(problem)
        return self

    @property
    def parts(self) -> tuple[Component, ...]:
        return self.unit, self.context, *self.score, self.transform, self.detector


def compose(document: Any, source: str = "The scheme") -> Composed:
    return Composed(validate(Recipe, document, source))


class Composed(Scheme, Plantable):
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.needs_model = recipe.detector.needs_model
        self.multiplier, self.has_strict_test = recipe.multiplier, recipe.transform.seals
        # A scheme whose replies meet the same scores again loads, and verification rejects it.
        self.distorts = not recipe.context.skips_repeats and not recipe.transform.reuses_seeds
        # Channels are made from the keys, and every other field is built on top of one.
        self._parts = sorted(recipe.parts, key=lambda part: CHANNELS not in part.gives())
        # Only these make more fields. Asking the others for each of 32 channels would slow detection by a third.
        self._branching = [part for part in self._parts if type(part).possible_fields is not Component.possible_fields]

    def setup(self) -> None:
        recipe = self.recipe
        self._addressing = Addressing(
            recipe.unit,
            recipe.context,
            self.vocabulary,
            assets=getattr(self, "assets", None),
            skip_repeats=not recipe.transform.reuses_seeds,
        )
        for part in self._parts:
            part.setup(self._addressing.words)

    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        scores, transform, addressing = self.recipe.score, self.recipe.transform, self._addressing
        for score in scores:
            if score.abstains(request, probs):
                return draw(request.rng, probs)
        units, masses = addressing.unit_map.group(candidates, probs)
        if (admitted := transform.admit(request, addressing.words, units, masses)) is not None:
            units, masses = units[admitted], masses[admitted]
        if (addresses := addressing.claim(request, units)) is None:
            winner = draw(request.rng, masses)
        else:
            winner = transform.pick(
                Step(request, addressing, self._field_of(request), scores, units, addresses, masses)
            )
        if len(units) == len(candidates):
            return winner
        return draw(request.rng, probs * (addressing.unit_map.of(candidates) == units[winner]))

    def detect(self, text: Text, keys: Keys) -> Floats:
        evidence = self._addressing.evidence(text)
        if not len(evidence) or not len(keys):
            return np.ones(len(keys))
        test, statistics, keys = self.recipe.detector.prepare(evidence), np.empty(len(keys)), as_hashes(keys)
        block = max(_CELLS_AT_ONCE // (len(evidence) * test.breadth * _LEAST_KEYS_AT_ONCE), 1) * _LEAST_KEYS_AT_ONCE
        for first in range(0, len(keys), block):
            fields = self._possible_fields(keys[first : first + block])
            statistics[first : first + block] = _statistics(test, fields, block).max(axis=0)
        return self._p_values(test, statistics)

    def detect_strictly(self, text: Text, keys: Keys) -> Floats:
        """The test of the seals. They lie at addresses of their own, so choosing the channel needs no correction."""
        if not self.has_strict_test:
            return self.detect(text, keys)
        if not len(evidence := self._addressing.evidence(text)) or not len(keys):
            return np.ones(len(keys))
        test, fields = self.recipe.detector.prepare(evidence), self._possible_fields(as_hashes(keys))
        channels = _statistics(test, fields, max(len(keys), _LEAST_KEYS_AT_ONCE)).argmax(axis=0)
        return seal.p_values(evidence, fields, channels, keys)

    def explain(self, text: Text, key: int) -> Explanation:
        evidence = self._addressing.evidence(text)
        if not len(evidence):
            return Explanation(1.0, 0, np.zeros(len(text)))
        test, fields = self.recipe.detector.prepare(evidence), self._possible_fields(as_hashes(key))
        statistics = _statistics(test, fields, _LEAST_KEYS_AT_ONCE).ravel()
        best = fields[statistics.argmax()]
        shares = evidence.by_token(test.shares(best).ravel() if test.shares else usual_shares(evidence, best))
        return Explanation(self._p_values(test, statistics.max(keepdims=True)).item(), len(evidence), shares)

    def plant(self, reply: Trace, keys: Keys) -> PlantedTest:
        transform, rng = self.recipe.transform, np.random.default_rng(keys.item(0))
        blurring = self._blurring
        steps = self._addressing.steps(reply, self._keyed_positions(reply, rng), keys, rng, transform.admitted)
        if not transform.reuses_seeds:
            steps.require_fresh_addresses()
        planted = transform.plant(steps)
        for score in reversed(blurring):
            planted = planted.then(partial(score.unblur, steps=steps))
        for part in reversed(self._parts):
            planted = part.plant_source(planted, steps)
        fields: list[Field] = [PlantedField(steps.field, planted)]
        for part in self._branching:
            fields = [possible for field in fields for possible in part.planted_fields(field, steps)]

        def p_values(text: Text) -> Floats:
            if not len(evidence := self._addressing.evidence(text)):
                return np.ones(len(keys))
            test = self.recipe.detector.prepare(evidence)
            statistics = np.concatenate([test.statistic(field) for field in fields])
            return self._p_values(test, statistics.reshape(-1, len(keys)).max(axis=0))

        return p_values

    @cached_property
    def _blurring(self) -> list[Score]:
        """The scores that planting must unblur. The first use also checks that every part can be planted."""
        if self.distorts:
            raise Inexact(f"{self.recipe.context.name} reuses its seeds, and {self.recipe.transform.name} cannot")
        for part in self._parts:
            part.require_rules()
        return [score for score in self.recipe.score if type(score).blur is not Score.blur]

    def _keyed_positions(self, reply: Trace, rng: np.random.Generator) -> Ints:
        """Where no score abstains. That never depends on the key, so the scores are asked as in generation."""
        positions, tokens = np.flatnonzero(reply.choices != NOT_ASKED).tolist(), reply.tokens.tolist()
        for score in self.recipe.score:
            if type(score).abstains is not Score.abstains:
                request, asked, positions = Request(0, rng), positions, []
                for position in asked:
                    request.tokens += tokens[len(request.tokens) : position]
                    if not score.abstains(request, reply.probs[position]):
                        positions.append(position)
        return np.array(positions, dtype=np.int64)

    def _field_of(self, request: Request) -> Field:
        if self not in request.state:
            field: Field = KeyedField(as_hashes(request.key))
            for part in self._parts:
                field = part.for_reply(field, request)
            request.state[self] = field
        return request.state[self]

    def _possible_fields(self, keys: Keys) -> list[Field]:
        fields: list[Field] = [KeyedField(keys)]
        for part in self._branching:
            fields = [possible for field in fields for possible in part.possible_fields(field)]
        return fields

    def _p_values(self, test: Test, greatest: Floats) -> Floats:
        p_values = test.tail(greatest)
        for part in reversed(self._parts):
            p_values = part.corrected(p_values)
        return p_values


def _statistics(test: Test, fields: list[Field], keys_at_once: int) -> Floats:
    """As (fields, keys). Fields are tested together where they can be, in far fewer calls."""
    merged = type(fields[0]).merged(fields, keys_at_once)
    return np.concatenate([test.statistic(field) for field in merged]).reshape(len(fields), -1)
