"""Finds components by name, and builds them from YAML."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from pydantic import BeforeValidator

from schemes.components.base import Component
from schemes.documents import validate
from schemes.errors import BadInput, unknown

STAGES = ("unit", "context", "score", "transform", "detector")


def catalogue() -> dict[str, dict[str, type[Component]]]:
    """Every component, by stage and name."""
    return {stage: components_of(stage) for stage in STAGES}


@cache
def components_of(stage: str) -> dict[str, type[Component]]:
    package = importlib.import_module(f"schemes.components.{stage}s")
    found = [
        value
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, type) and issubclass(value, Component)
        if value.__module__ == module.name and "name" in vars(value)
    ]
    return {part.name: part for part in sorted(found, key=lambda part: (part.number or 99, part.name))}


def build(stage: str, entry: Any) -> Component:
    """Build a component from its name, or from a mapping with its `type` and parameters."""
    if isinstance(entry, Component):
        return entry
    parameters = dict(entry) if isinstance(entry, dict) else {"type": entry}
    name = parameters.pop("type", None)
    known = components_of(stage)
    if not isinstance(name, str):
        raise BadInput(f"A {stage} is a name, or a mapping with a `type`. Choose from: {', '.join(known)}.")
    if (part := known.get(name.lower().replace("_", "-"))) is None:
        raise unknown(stage, name, known)
    return validate(part, parameters, part.name)


def named(stage: str) -> BeforeValidator:
    """Lets a pydantic field hold a component of this stage, written as in YAML."""
    return BeforeValidator(lambda entry: build(stage, entry))
