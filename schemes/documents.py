"""Reads the YAML that users and agents write, within limits, and reports mistakes in plain words."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from schemes.errors import BadInput, unknown

MOST_BYTES = 1 << 20
MOST_DEPTH = 32
MOST_NODES = 20_000  # Counted with aliases expanded.
_PASTED_SPACE = re.compile(rb"^[ -]*([\w.-]+:)?\xc2\xa0", re.MULTILINE)  # YAML would read it as a letter.


class Settings(BaseModel):
    """The base of every block of settings. They are frozen, and an unknown key's error suggests the nearest one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                raise unknown("setting", key, cls.model_fields)
        return {key: value for key, value in data.items() if not cls._is_blank(key, value)}

    @classmethod
    def without_blanks(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Drop what is left blank at any depth, so that laying `data` over other settings erases none of them."""
        kept = {key: value for key, value in data.items() if not cls._is_blank(key, value)}
        for key, value in kept.items():
            if isinstance(value, dict) and isinstance(block := cls._default(key), Settings):
                kept[key] = block.without_blanks(value)
        return kept

    @classmethod
    def _is_blank(cls, key: str, value: Any) -> bool:
        """YAML reads `name:` as null. For a text, a list or a block, that is the same as leaving the line out."""
        return value is None and isinstance(cls._default(key), str | list | tuple | dict | Settings)

    @classmethod
    def _default(cls, key: str) -> Any:
        return cls.model_fields[key].get_default(call_default_factory=True) if key in cls.model_fields else None


def validate[Model: BaseModel](model: type[Model], data: Any, source: str) -> Model:
    """Build `model` from plain data. Errors name the `source` and the setting."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = (
            ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")]))
            for problem in error.errors()
        )
        raise BadInput(f"{source}: {'; '.join(problems)}") from None


def read_settings(path: Path, kind: str, example: str) -> dict[str, Any]:
    """Read a YAML file of settings. Errors call it by its `kind`, and show an `example` of a setting."""
    try:
        with path.open("rb") as file:
            data = parse_yaml(file.read(MOST_BYTES + 1), str(path))
    except OSError as error:
        raise BadInput(f"Cannot read the {kind} {path}: {error.strerror}.") from None
    if not isinstance(data, dict):
        raise BadInput(f"{path} must hold settings, such as `{example}`.")
    return data


def parse_yaml(content: bytes | str, source: str) -> Any:
    """Turn untrusted YAML into plain data. Errors name the `source`."""
    if len(content) > MOST_BYTES:
        raise BadInput(f"{source} is larger than the limit of {MOST_BYTES:,} bytes for YAML.")
    if isinstance(content, bytes) and (space := _PASTED_SPACE.search(content)):
        line = content.count(b"\n", 0, space.end()) + 1
        raise BadInput(f"{source} has a non-breaking space in line {line}, as pasted text can. Type a plain one.")
    try:
        _check_limits(content, source)
        return yaml.load(content, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        if isinstance(error, BadInput):
            raise
        raise BadInput(f"{source} is not valid YAML: {error}") from None


def _check_limits(content: bytes | str, source: str) -> None:
    """Count from the parser's events, before anything is built: a few aliases can stand for billions of nodes."""
    nodes = 0
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, nodes))
            sizes[event.anchor] = MOST_NODES  # An alias to a collection that is still open never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = nodes - start
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_collections) > MOST_DEPTH or nodes > MOST_NODES:
            raise BadInput(f"{source} passes the limits for YAML: {MOST_DEPTH} levels and {MOST_NODES:,} values.")


class _Loader(yaml.SafeLoader):
    """PyYAML lets a repeated key silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)
