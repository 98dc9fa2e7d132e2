"""vLLM's native watermarks, so that text from a stock server can be detected and audited here."""

import hashlib
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from schemes.arrays import Floats, Hashes, Ints, Keys
from schemes.baselines import philox
from schemes.baselines.textseal import plant_two_keys
from schemes.components.field import KeyedField
from schemes.components.planting import Plantable, PlantedTest, Steps
from schemes.components.words import Words
from schemes.contract import Explanation, Request, Scheme, Text
from schemes.documents import Settings, validate
from schemes.kernels import first_seen, race
from schemes.prf import NO_SEED, addresses, as_hashes, window_seeds
from schemes.replies import Trace
from schemes.sampling import NOT_ASKED, draw
from schemes.tails import gamma_tail


class Window(Settings):
    type: Literal["fixed"] = "fixed"
    width: int = Field(4, ge=1, le=1024)


class VllmGumbel(Scheme, Plantable):
    """A Gumbel race from the first token on, scored once a distinct context.

    With `dual_key`, two keys are derived from the one, and a token uses the second with private probability `switch`.
    """

    class Parameters(Settings):
        name: str = ""
        description: str = ""
        multiplier: float = Field(1.0, ge=1)
        context: Window = Window()
        dual_key: bool = False
        switch: float = Field(0.1, ge=0, le=1)

        @field_validator("context", mode="before")
        @classmethod
        def _bare_name(cls, context: Any) -> Any:
            return {"type": context} if isinstance(context, str) else context

    def __init__(self, document: Any, source: str) -> None:
        parameters = validate(self.Parameters, document, source)
        self.multiplier, self._width = parameters.multiplier, parameters.context.width
        self._shares = (1 - parameters.switch, parameters.switch) if parameters.dual_key else (1.0,)

    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        if not request.state:
            request.state.update(keys=self._lanes(as_hashes(request.key)), seen=set(), followed=0)
        state, position = request.state, len(request.tokens)
        # The context of a forced token counts as used too, since the detector scores only its first occurrence.
        state["seen"].update(self._context(request.tokens, earlier) for earlier in range(state["followed"], position))
        state["followed"] = position
        if (context := self._context(request.tokens, position)) in state["seen"]:
            return draw(request.rng, probs)
        (key,) = state["keys"][0 if request.rng.random() < self._shares[0] else 1]
        return race(philox.uniforms(np.array(context), candidates, key), probs)

    def detect(self, text: Text, keys: Keys) -> Floats:
        padded, positions, _ = self._scored(text.tokens)
        sums = [philox.exponential_sums(padded, self._width, positions, lane) for lane in self._lanes(as_hashes(keys))]
        return self._p_values(len(positions), np.dot(self._shares, sums))

    def explain(self, text: Text, key: int) -> Explanation:
        padded, positions, _ = self._scored(text.tokens)
        terms = [philox.exponentials(padded, self._width, positions, lane) for (lane,) in self._lanes(as_hashes(key))]
        evidence = np.zeros(len(text))
        evidence[positions] = np.dot(self._shares, terms)
        score = evidence.sum()
        return Explanation(
            self._p_values(len(positions), np.array([score])).item(), len(positions), evidence, {"score": float(score)}
        )

    def plant(self, reply: Trace, keys: Keys) -> PlantedTest:
        """One random function serves as well as another, so the library's stands in for Philox."""
        _, positions, seeds = self._scored(reply.tokens)
        positions, seeds = (column[reply.choices[positions] != NOT_ASKED] for column in (positions, seeds))
        units, masses, winners = (table[positions] for table in (reply.candidates, reply.probs, reply.choices))
        cells = addresses(np.where(masses > 0, seeds[:, None], NO_SEED).ravel(), units.ravel()).reshape(units.shape)
        rng, words = np.random.default_rng(keys.item(0)), Words(self.vocabulary)
        steps = Steps(reply.tokens, positions, seeds, units, masses, cells, winners, words, KeyedField(keys), rng)
        field = plant_two_keys(steps, 1 - self._shares[0])

        def p_values(text: Text) -> Floats:
            _, positions, seeds = self._scored(text.tokens)
            lanes = (addresses(seeds, text.tokens[positions], lane) for lane in range(len(self._shares)))
            return self._p_values(len(positions), np.dot(self._shares, list(map(field.exponential_sums, lanes))))

        return p_values

    def _context(self, tokens: list[int], position: int) -> tuple[int, ...]:
        return (philox.PADDING,) * (self._width - position) + tuple(tokens[max(position - self._width, 0) : position])

    def _scored(self, tokens: Ints) -> tuple[Ints, Ints, Hashes]:
        """The padded text, the positions whose context is new, and the hashes of those contexts."""
        padded = np.concatenate([np.full(self._width, philox.PADDING), tokens])
        seeds = window_seeds(padded, self._width)[self._width :]
        positions = np.flatnonzero(first_seen(seeds))
        return padded, positions, seeds[positions]

    def _lanes(self, keys: Keys) -> list[Keys]:
        return [keys] if len(self._shares) == 1 else [_derived(keys, b"key_a"), _derived(keys, b"key_b")]

    def _p_values(self, count: int, sums: Floats) -> Floats:
        """A Gamma with the score's mean and variance, as in vLLM. It is exact for one key, and optimistic for two."""
        variance = sum(share**2 for share in self._shares)
        return gamma_tail(count / variance, sums / variance)


def _derived(keys: Keys, label: bytes) -> Keys:
    digests = b"".join([hashlib.sha256(label + key.to_bytes(8)).digest() for key in keys.tolist()])
    return np.frombuffer(digests, dtype=">u8")[::4].astype(np.uint64)
