"""Runs many samplers in one batch. A sampler is the half of a scheme that writes replies."""

from collections.abc import Sequence

import numpy as np

from schemes.arrays import Floats, Ints, Keys
from schemes.contract import Request, Scheme
from schemes.replies import Unwatermarked


class Switchboard(Unwatermarked):
    """Lets several samplers share the model's batches, and so the work on each prompt.

    A request's key is a number that stands for (sampler, reply). Every sampler gets the same key and the same private
    randomness for a reply, so two that rarely disagree mostly write the same text, and compare with little noise.
    """

    def __init__(self, samplers: Sequence[Scheme], keys: Keys, seeds: Keys) -> None:
        self._samplers, self._keys, self._seeds = samplers, keys.tolist(), seeds.tolist()

    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        sampler, reply = divmod(request.key, len(self._keys))
        if self not in request.state:
            request.state[self] = Request(self._keys[reply], np.random.default_rng(self._seeds[reply]))
        inner = request.state[self]
        inner.tokens = request.tokens
        return self._samplers[sampler].sample(inner, candidates, probs)
