"""What combines with what, and why not. It follows from what components declare, never from their names."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from schemes.components.base import Component
from schemes.components.detectors import Detector
from schemes.components.kinds import UNIFORMS
from schemes.components.registry import catalogue


def problems(parts: Sequence[Component]) -> Iterator[str]:
    """Each reason why these components do not make a scheme."""
    for part in parts:
        for other in parts:
            if other is not part and (reason := clash(part, other)):
                yield reason
    for part in parts:
        for lack, supplies in wants(part):
            if not any(map(supplies, parts)):
                yield f"{lack} Use it with {' or '.join(names_of(supplies))}."


def clash(part: Component, other: Component) -> str | None:
    """Why `part` can never share a scheme with `other`."""
    for trait, reason in part.refuses.items():
        if trait in other.gives():
            return f"{part.name} does not combine with {other.name}, which gives {trait.description}: {reason}."
    if (kind := other.leaves()) is None:
        return None
    if own := part.leaves():
        return f"{part.name} leaves {own.description} and {other.name} {kind.description}; no detector reads both."
    if isinstance(part, Detector) and kind not in part.reads:
        readers = names_of(lambda reader: isinstance(reader, Detector) and kind in reader.reads)
        return f"{other.name} leaves {kind.description}, which {part.name} cannot read. Use {' or '.join(readers)}."
    return None


def wants(part: Component) -> Iterator[tuple[str, Callable[[Component], bool]]]:
    """What a component needs from the rest of its scheme: each in words, and as a test of another component."""
    for trait, reason in part.needs.items():
        yield f"{part.name} needs {trait.description}: {reason}.", lambda other, trait=trait: trait in other.gives()  # type: ignore[misc]
    if (kind := part.leaves()) is not None:
        yield (
            f"{part.name} needs a detector that reads {kind.description}.",
            lambda other: isinstance(other, Detector) and kind in other.reads,
        )
    if isinstance(part, Detector) and UNIFORMS not in part.reads:
        kinds = " or ".join(kind.description for kind in part.reads)
        yield f"{part.name} reads {kinds}.", lambda other: other.leaves() in part.reads


def names_of(test: Callable[[Component], bool]) -> list[str]:
    """The components that pass a test with some of their example parameters."""
    return list(dict.fromkeys(part.name for _, part in variants() if test(part)))


@cache
def variants() -> list[tuple[str, Component]]:
    """Every example of every component, with its stage."""
    return [
        (stage, part(**parameters))
        for stage, parts in catalogue().items()
        for part in parts.values()
        for parameters in part.examples()
    ]
