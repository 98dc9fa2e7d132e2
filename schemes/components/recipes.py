"""Makes legal scheme documents from the catalogue, for searches, tests and benchmarks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from schemes.components.base import Component
from schemes.components.registry import STAGES, build
from schemes.components.rules import clash, problems, variants, wants

Staged = tuple[str, Component]
Document = dict[str, Any]

_CORE = {"unit": "token", "context": "fixed", "transform": "gumbel-race", "detector": "gamma"}


def completions(chosen: Sequence[Staged]) -> Iterator[Document]:
    """Every legal scheme that adds to these components only what they need. The other stages are those of `core`."""
    parts = [part for _, part in chosen]
    taken = [stage for stage, _ in chosen if stage != "score"]
    if len(set(taken)) < len(taken) or len({part.name for part in parts}) < len(parts):
        return
    if any(clash(part, other) for part in parts for other in parts if other is not part):
        return
    usual = [build(stage, name) for stage, name in _CORE.items() if stage not in taken]
    for part in parts:
        for _, supplies in wants(part):
            if not any(map(supplies, parts + usual)):
                for variant in variants():
                    if supplies(variant[1]):
                        yield from completions([*chosen, variant])
                return
    if not any(problems(parts + usual)):
        yield _document(chosen)


def one_of_each() -> list[Document]:
    """For every example of every component, the simplest scheme that has it."""
    documents = [next(completions([variant])) for variant in variants()]
    return [document for place, document in enumerate(documents) if document not in documents[:place]]


def random_document(rng: np.random.Generator) -> Document:
    """A legal scheme with random components in two to five places. It may be one that distorts."""
    while True:
        stages = rng.permutation([*STAGES, "score"])[: rng.integers(2, 6)]
        pools = ([variant for variant in variants() if variant[0] == stage] for stage in stages)
        if documents := list(completions([pool[rng.integers(len(pool))] for pool in pools])):
            return documents[rng.integers(len(documents))]


def _document(chosen: Sequence[Staged]) -> Document:
    document: Document = {}
    for stage, part in sorted(chosen, key=lambda staged: STAGES.index(staged[0])):
        entry = {"type": part.name, **part.model_dump(exclude_unset=True)}
        document[stage] = [*document.get(stage, []), entry] if stage == "score" else entry
    return document
