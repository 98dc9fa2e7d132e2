"""The catalogue as plain data, for people and agents to read."""

import inspect
from typing import Any

from schemes.components.base import Component
from schemes.components.recipes import completions
from schemes.components.registry import catalogue
from schemes.components.rules import names_of, variants, wants


def listing() -> list[dict[str, Any]]:
    return [_entry(stage, part) for stage, parts in catalogue().items() for part in parts.values()]


def summary_of(part: object) -> str:
    """The first paragraph of its description."""
    return " ".join((inspect.getdoc(part) or "").partition("\n\n")[0].split())


def _entry(stage: str, part: type[Component]) -> dict[str, Any]:
    own = [variant for variant in variants() if type(variant[1]) is part]
    others = [other for other in variants() if other not in own and (other[0] != stage or stage == "score")]
    fitting = {other[1].name for other in others if any(next(completions([one, other]), None) for one in own)}
    # What it needs can depend on its parameters, as a sphere's detectors do on its shape. All the choices are listed.
    by_want = zip(*([names_of(supplies) for _, supplies in wants(variant)] for _, variant in own), strict=False)
    needs = [list(dict.fromkeys(name for names in choices for name in names)) for choices in by_want]
    return {
        "name": part.name,
        "stage": stage,
        "number": part.number,
        "summary": summary_of(part),
        "description": " ".join(inspect.cleandoc(part.__doc__ or "").split()),
        "parameters": {name: field.default for name, field in part.model_fields.items()},
        "examples": part.examples(),
        "needs_model": getattr(part, "needs_model", False),
        "needs": needs,
        "excludes": list(dict.fromkeys(other.name for _, other in others if other.name not in fitting)),
    }
