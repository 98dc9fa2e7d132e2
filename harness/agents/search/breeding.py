"""Proposes new legal designs near the best ones so far."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from random import Random

from harness.agents.search.designs import Design, crossed, mutated
from schemes.errors import BadInput
from schemes.spec import preset_names, read_spec

MOST_TRIES = 2_000
TRIES_A_STEP = 200  # After so many without a full brood, children get one more mutation.
PRESET_SHARE = 0.15  # Of parents.
CROSSOVER_SHARE = 0.3


@dataclass(frozen=True)
class Origin:
    parents: dict[Design, str]  # With their names. The first is the one that changes are told against.
    how: str


@cache
def composed_presets() -> dict[Design, str]:
    designs = {Design.of_spec(read_spec(name)): f"the preset {name}" for name in preset_names()}
    return {design: name for design, name in designs.items() if "baseline" not in design.document}


def brood(
    front: Mapping[Design, str], tried: Collection[Design], model_schemes: bool, random: Random, size: int
) -> dict[Design, Origin]:
    """The presets that are not yet `tried`, and `size` new children of those and of `front`."""
    presets = composed_presets()
    names = {**presets, **front}

    def parent() -> Design:
        return random.choice(list(presets if not front or random.random() < PRESET_SHARE else front))

    def is_worth_trying(design: Design) -> bool:
        """Raises `BadInput` for an illegal combination."""
        return design not in tried and not design.distorts and (model_schemes or not design.scheme.needs_model)

    found = {design: Origin({design: name}, "a copy") for design, name in presets.items() if is_worth_trying(design)}
    wanted = len(found) + size
    for attempt in range(MOST_TRIES):
        first, second = parent(), parent()
        if first != second and random.random() < CROSSOVER_SHARE:
            document, parents, how = crossed(first.document, second.document, random), (first, second), "a crossover"
        else:
            document, parents, how = first.document, (first,), "a mutation"  # type: ignore[assignment]
            for _ in range(random.choice((1, 1, 2)) + attempt // TRIES_A_STEP):
                document = mutated(document, random)
        with suppress(BadInput):
            if (child := Design.of(document)) not in found and is_worth_trying(child):
                found[child] = Origin({each: names[each] for each in parents}, how)
        if len(found) == wanted:
            break
    return found
