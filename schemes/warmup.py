"""Runs every kernel of the library once, so that sandboxes can be given its machine code instead of compiling it."""

import json
from collections.abc import Iterator

import numpy as np

from schemes import kernels, prf
from schemes.components.recipes import one_of_each
from schemes.contract import TOP_RIVALS, Text
from schemes.keys import SECRET_BYTES
from schemes.loading import instantiate
from schemes.runner import LocalRunner
from schemes.sampling import Offer
from schemes.spec import COMPONENT_FILE, SchemeSpec, preset_names, read_spec

_VOCABULARY = ["the", " car", " auto", ".", " walk", " of"]
_LENGTH = 30  # Longer than a prelude.


def warm_up() -> None:
    for spec in _specs():
        _exercise(LocalRunner(instantiate(spec, _VOCABULARY), bytes(SECRET_BYTES)))
    addresses = prf.addresses(prf.seed_of([1]), [2])
    kernels.exponential_sums(addresses, addresses, prf.uniforms(addresses, 0))


def _specs() -> Iterator[SchemeSpec]:
    yield from map(read_spec, preset_names())
    for document in one_of_each():
        yield SchemeSpec("example", {COMPONENT_FILE: json.dumps(document).encode()})


def _exercise(runner: LocalRunner) -> None:
    size, ids, keys = len(_VOCABULARY), np.arange(1), np.arange(1, dtype=np.uint64)
    offer = Offer.free(np.arange(size)[None], np.full((1, size), 1 / size))
    runner.start(ids, keys, keys)
    tokens = np.concatenate([runner.step(ids, offer) for _ in range(_LENGTH)])
    rivals = np.tile(np.arange(TOP_RIVALS), (_LENGTH, 1))
    text = Text(tokens, -1.0 - tokens, 1.0 + tokens, rivals, -1 - rivals.astype(np.float64))
    runner.detect([text], [keys])
    runner.detect_strictly([text], [np.arange(2, dtype=np.uint64)])
    if not runner.needs_model:
        runner.detect([Text(np.array([_VOCABULARY.index(" car")] * 2))], [keys])  # Reads as if a thesaurus wrote it.
    runner.explain(text, 0)
