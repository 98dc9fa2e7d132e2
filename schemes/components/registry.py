"""Finds components by name, and builds them from YAML."""

import importlib
import pkgutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from types import ModuleType
from typing import Any

from pydantic import BeforeValidator

from schemes.components.base import Component
from schemes.documents import validate
from schemes.errors import BadInput, unknown

STAGES = ("unit", "context", "score", "transform", "detector")
_added: ContextVar[Sequence[type[Component]]] = ContextVar("added", default=())


def catalogue() -> dict[str, dict[str, type[Component]]]:
    """Every component, by stage and name."""
    return {stage: components_of(stage) for stage in STAGES}


@cache
def components_of(stage: str) -> dict[str, type[Component]]:
    package = importlib.import_module(f"schemes.components.{stage}s")
    modules = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    found = [part for module in modules for part in defined_in(importlib.import_module(module.name))]
    return {part.name: part for part in sorted(found, key=lambda part: (part.number or 99, part.name))}


def defined_in(module: ModuleType) -> list[type[Component]]:
    """The classes in a module that are components with a name of their own."""
    classes = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, Component)]
    return [part for part in classes if part.__module__ == module.__name__ and "name" in vars(part)]


@contextmanager
def adding(parts: Sequence[type[Component]]) -> Iterator[None]:
    """Within this, and in this thread, a scheme may also name these components."""
    token = _added.set(parts)
    try:
        yield
    finally:
        _added.reset(token)


def _added_to(stage: str) -> dict[str, type[Component]]:
    base = getattr(importlib.import_module(f"schemes.components.{stage}s"), stage.title())
    return {part.name.lower().replace("_", "-"): part for part in _added.get() if issubclass(part, base)}


def build(stage: str, entry: Any) -> Component:
    """Build a component from its name, or from a mapping with its `type` and parameters."""
    if isinstance(entry, Component):
        return entry
    parameters = dict(entry) if isinstance(entry, dict) else {"type": entry}
    name = parameters.pop("type", None)
    known = components_of(stage) | _added_to(stage)
    if not isinstance(name, str):
        raise BadInput(f"A {stage} is a name, or a mapping with a `type`. Choose from: {', '.join(known)}.")
    if (part := known.get(name.lower().replace("_", "-"))) is None:
        raise unknown(stage, name, known)
    return validate(part, parameters, part.name)


def named(stage: str) -> BeforeValidator:
    """Lets a pydantic field hold a component of this stage, written as in YAML."""
    return BeforeValidator(lambda entry: build(stage, entry))
