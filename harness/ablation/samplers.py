"""The half of a scheme that writes replies. Schemes that differ only in their detector have the same one."""

import inspect
from collections.abc import Sequence

import numpy as np

from evaluator.cache import digest
from schemes.arrays import Floats, Ints, Keys
from schemes.compose import Composed
from schemes.contract import Request, Scheme
from schemes.loading import from_components
from schemes.replies import Unwatermarked
from schemes.spec import COMPONENT_FILE, SchemeSpec


def identities(spec: SchemeSpec) -> tuple[str, str]:
    """Of a scheme's sampler, and of the whole scheme. Each changes with the source files of its parts."""
    scheme = from_components(spec)
    if not isinstance(scheme, Composed):
        whole = digest([spec.hash, _source(scheme)])
        return whole, whole
    *sampling, detecting = ([repr(part), _source(part)] for part in scheme.recipe.parts)
    assets = {path: content.hex() for path, content in spec.files.items() if path != COMPONENT_FILE}
    sampler = digest([sampling, assets])
    return sampler, digest([sampler, detecting, scheme.multiplier])


def _source(part: object) -> str:
    return inspect.getsource(inspect.getmodule(part) or type(part))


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
