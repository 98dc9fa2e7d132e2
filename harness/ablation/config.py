"""The ablation file, and the schemes that it asks for."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from evaluator.protocol import Protocol
from harness.config.paths import with_paths_resolved
from harness.grading.profile import Sources
from schemes.components.base import Component
from schemes.components.recipes import one_of_each
from schemes.compose import Composed
from schemes.documents import Settings, parse_yaml, validate
from schemes.errors import BadInput, unknown
from schemes.loading import document_of, from_components
from schemes.overrides import overridden
from schemes.spec import COMPONENT_FILE, SchemeSpec, read_spec

REFERENCE = "reference"
MOST_VARIANTS = 2_000
_UNUSED = (
    "keys",
    "null_replies",
    "control_replies",
    "decoys",
    "attacker",
    "samples",
    "rewritten_null_replies",
    "forgery",
    "held_back",
)


class StudySettings(Settings):
    """Schemes that answer the same prompts under one protocol."""

    reference: str = "core"
    units: list[str] = Field(default_factory=list)  # Each change is tried with each. By default, the reference's own.
    changes: dict[str, dict[str, Any]] | None = None  # Overrides, by name. By default, every component's examples.
    schemes: list[str] = Field(default_factory=list)  # Whole schemes, to compare with the reference.
    comparisons: list[tuple[str, str]] = Field(default_factory=list)  # Further pairs of those names.
    multiplier: float = Field(20, ge=1)  # On every p-value, on top of a scheme's own.
    draws: int = Field(4, ge=1, le=100)  # Of the planted values, for each reply.
    evaluation: dict[str, Any] = Field(default_factory=dict)  # Overrides the file's.


class AblationSettings(Settings):
    """An ablation file."""

    seed: int = 0
    prompts: Sources = Field(default_factory=lambda: ["builtin-prompts"])
    gpus: list[int] = Field(default_factory=list)
    evaluation: dict[str, Any] = Field(default_factory=dict)
    studies: dict[str, StudySettings] = Field(min_length=1)


@dataclass(frozen=True)
class Variant:
    """One scheme of a study."""

    change: str
    unit: str | None
    spec: SchemeSpec
    against: str | None  # The name of the variant from which it differs by one thing.

    @property
    def name(self) -> str:
        return _name(self.change, self.unit)

    def components(self, against: Variant | None) -> list[str]:
        """The components that it has and the other lacks, or has with other parameters."""
        usual = _parts(against.spec) if against else ()
        return [part.name for part in _parts(self.spec) if part not in usual]


@dataclass(frozen=True)
class Study:
    """One study of the file, checked and ready to run."""

    name: str
    settings: StudySettings
    protocol: Protocol
    variants: list[Variant]  # Each comes after the one that it is compared against.


def read_ablation(path: Path) -> tuple[AblationSettings, list[Study]]:
    """Read an ablation file, and check all of it before any model is loaded."""
    try:
        document = parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise BadInput(f"Cannot read the ablation file {path}: {error.strerror}.") from None
    if not isinstance(document, dict):
        raise BadInput(f"{path} must hold settings, such as `studies: {{components: {{units: [token, lexical]}}}}`.")
    settings = validate(AblationSettings, document, str(path))
    prompts = with_paths_resolved(settings.prompts, path.parent, "prompts")
    studies = [_study(name, own, settings, path) for name, own in settings.studies.items()]
    return settings.model_copy(update={"prompts": prompts}), studies


def _study(name: str, own: StudySettings, settings: AblationSettings, path: Path) -> Study:
    source, evaluation = f"{path}: studies.{name}", settings.evaluation | own.evaluation
    for setting in _UNUSED:
        if setting in evaluation:
            raise BadInput(
                f"{source}: remove evaluation.{setting}. An ablation gives each prompt a key of its own, "
                "runs no controls, forges nothing and uses local attackers."
            )
    evaluation = with_paths_resolved(evaluation, path.parent, "evaluation")
    protocol = validate(Protocol, evaluation | {"null_replies": 1}, f"{source}.evaluation")
    variants = _variants(own, path.parent, source)
    names = [variant.name for variant in variants]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise BadInput(f"{source} has two schemes named {repeated!r}. Rename or remove one.")
    for compared in (name for pair in own.comparisons for name in pair):
        if compared not in names:
            raise unknown(f"scheme in {source}.comparisons:", compared, names)
    return Study(name, own, protocol, variants)


def _variants(own: StudySettings, folder: Path, source: str) -> list[Variant]:
    if REFERENCE in (own.changes or {}):
        raise BadInput(f"{source}: the name {REFERENCE!r} is taken by the scheme without changes. Choose another.")
    changes = {REFERENCE: {}, **(_every_component() if own.changes is None else own.changes)}
    units: list[str | None] = [*own.units] or [None]
    if len(changes) * len(units) + len(own.schemes) > MOST_VARIANTS:
        raise BadInput(f"{source} passes the limit of {MOST_VARIANTS:,} schemes in a study. Split it.")
    reference, first = _read_components(own.reference, folder), _name(REFERENCE, units[0])
    variants = []
    for change, overrides in changes.items():
        for unit in units:
            name = _name(change, unit)
            document = overridden(
                document_of(reference), {"name": name, **({"unit": unit} if unit else {}), **overrides}
            )
            spec = SchemeSpec(name, {**reference.files, COMPONENT_FILE: json.dumps(document, default=str).encode()})
            against = None if name == first else first if change == REFERENCE else _name(REFERENCE, unit)
            variants.append(Variant(change, unit, spec, against))
    variants += [Variant(scheme, None, _read_components(scheme, folder), first) for scheme in own.schemes]
    for variant in variants:
        try:
            from_components(variant.spec)
        except BadInput as error:
            raise BadInput(f"{source}: {error}") from None
    return variants


def _read_components(scheme: str, folder: Path) -> SchemeSpec:
    if (spec := read_spec(scheme, folder)).has_code:
        raise BadInput(f"An ablation takes presets and component files, and {scheme} is code. Use `automark evaluate`.")
    return spec


def _every_component() -> dict[str, dict[str, Any]]:
    return {_label(document): document for document in one_of_each() if "unit" not in document}


def _label(document: dict[str, Any]) -> str:
    entries = [entry for value in document.values() for entry in (value if isinstance(value, list) else [value])]
    words = ([value if key == "type" else f"{key}={value}" for key, value in entry.items()] for entry in entries)
    return " + ".join(map(" ".join, words))


def _parts(spec: SchemeSpec) -> tuple[Component, ...]:
    return scheme.recipe.parts if isinstance(scheme := from_components(spec), Composed) else ()


def _name(change: str, unit: str | None) -> str:
    return f"{change} ({unit})" if unit else change
