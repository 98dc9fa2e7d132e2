"""What the loader puts around a scheme, so that its author need not think of multipliers or long keys."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from schemes.arrays import Floats, Ints, Keys
from schemes.components.planting import PlantedTest
from schemes.contract import Explanation, Request, Scheme, Text
from schemes.keys import is_long, split_key
from schemes.prf import as_hashes, concealer, concealing
from schemes.replies import Trace


class _Wrapper(Scheme):
    """Its attributes are those of the scheme inside."""

    _scheme: Scheme

    def __init__(self, scheme: Scheme) -> None:
        traits = {name: getattr(scheme, name) for name in ("needs_model", "multiplier", "has_strict_test")}
        vars(self).update(traits, _scheme=scheme)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_scheme"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._scheme, name, value)


class Multiplied(_Wrapper):
    """The one place where a multiplier is applied."""

    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        return self._scheme.sample(request, candidates, probs)

    def detect(self, text: Text, keys: Keys) -> Floats:
        return self._multiplied(np.asarray(self._scheme.detect(text, keys), dtype=np.float64))

    def detect_strictly(self, text: Text, keys: Keys) -> Floats:
        return self._multiplied(np.asarray(self._scheme.detect_strictly(text, keys), dtype=np.float64))

    def explain(self, text: Text, key: int) -> Explanation:
        explanation = self._scheme.explain(text, key)
        return replace(explanation, p_value=float(self._multiplied(np.asarray(explanation.p_value))))

    def plant(self, reply: Trace, keys: Keys) -> PlantedTest:
        test = self._scheme.plant(reply, keys)  # type: ignore[attr-defined]
        return lambda text: self._multiplied(test(text))

    def _multiplied(self, p_values: Floats) -> Floats:
        # A value that was above 1 already stays so, for the runner to refuse.
        return np.minimum(p_values * self.multiplier, np.maximum(p_values, 1.0))


class WithLongKeys(_Wrapper):
    """Splits a long key, and calls the scheme with its short key under its hashing secret.

    No array of numbers holds a long key, so `detect` takes those in a list.
    """

    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        if not is_long(request.key):
            return self._scheme.sample(request, candidates, probs)
        parts = split_key(request.key)
        with concealing(concealer(parts.secret)):
            return self._scheme.sample(replace(request, key=parts.short), candidates, probs)

    def detect(self, text: Text, keys: Keys) -> Floats:
        return _under_any_keys(self._scheme.detect, text, keys)

    def detect_strictly(self, text: Text, keys: Keys) -> Floats:
        return np.maximum(self.detect(text, keys), _under_any_keys(self._scheme.detect_strictly, text, keys))

    def explain(self, text: Text, key: int) -> Explanation:
        if not is_long(key):
            return self._scheme.explain(text, key)
        parts = split_key(key)
        with concealing(concealer(parts.secret)):
            return self._scheme.explain(text, parts.short)


def _under_any_keys(test: Callable[[Text, Keys], Floats], text: Text, keys: Keys) -> Floats:
    if np.asarray(keys).dtype != object:
        return test(text, keys)
    p_values = []
    for parts in map(split_key, keys):
        with concealing(concealer(parts.secret)):
            p_values.append(test(text, as_hashes(parts.short)))
    return np.concatenate(p_values)
