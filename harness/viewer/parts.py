"""The components of a scheme, read from its file. Nothing of a `.py` scheme is run."""

from typing import Any

from schemes.components.base import Component
from schemes.components.listing import summary_of
from schemes.components.registry import STAGES
from schemes.compose import Recipe
from schemes.documents import validate
from schemes.errors import BadInput
from schemes.loading import document_of
from schemes.spec import SchemeSpec


def parts_of(spec: SchemeSpec) -> list[dict[str, Any]]:
    """Empty for a scheme with its own code, a library baseline, or a file that this version cannot read."""
    try:
        recipe = None if spec.has_code else validate(Recipe, document_of(spec), spec.name)
    except BadInput:
        return []
    chosen = [(stage, getattr(recipe, stage)) for stage in STAGES] if recipe else []
    return [
        {
            "stage": stage,
            "name": part.name,
            "summary": summary_of(type(part)).replace("`", ""),
            "settings": _settings(part),
        }
        for stage, parts in chosen
        for part in (parts if isinstance(parts, tuple) else [parts])
    ]


def _setting(value: object) -> str:
    if isinstance(value, Component):
        return value.name + (f"({inner})" if (inner := _settings(value)) else "")
    return f"[{', '.join(map(_setting, value))}]" if isinstance(value, tuple | list) else str(value)


def _settings(part: Component) -> str:
    return ", ".join(f"{name}={_setting(value)}" for name, value in part if value is not None)
