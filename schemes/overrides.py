"""Applies overrides such as `context.width=4` to a scheme's YAML."""

from collections.abc import Mapping
from typing import Any

from schemes.errors import unknown


def overridden(document: Any, overrides: Mapping[str, Any]) -> Any:
    """A copy of a YAML document with values set by dotted path, such as `context.width`."""
    for path, value in overrides.items():
        document = _with_value(document, path.split("."), value)
    return document


def _with_value(node: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    step, *rest = path
    if isinstance(node, list):  # A score is found by its type, or by its place.
        places = {str(place): place for place in range(len(node))}
        places |= {str(_as_mapping(item).get("type")): place for place, item in enumerate(node)}
        if step not in places:
            raise unknown("entry", step, places)
        return [_with_value(item, rest, value) if place == places[step] else item for place, item in enumerate(node)]
    mapping = _as_mapping(node)
    return {**mapping, step: _with_value(mapping.get(step), rest, value)}


def _as_mapping(node: Any) -> dict[Any, Any]:
    """A bare name is short for `{type: name}`."""
    return node if isinstance(node, dict) else {} if node is None else {"type": node}
