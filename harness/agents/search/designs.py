"""Component files as points of a search space, and the moves between them. All choices come from the catalogue."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

import yaml

from schemes.components.base import Component
from schemes.components.recipes import completions
from schemes.components.registry import STAGES, build, catalogue
from schemes.compose import Composed, Recipe
from schemes.contract import Scheme
from schemes.errors import BadInput
from schemes.loading import document_of, from_components
from schemes.spec import COMPONENT_FILE, SchemeSpec

Document = dict[str, Any]
_NO_PART_OF_A_DESIGN = ("name", "description", "multiplier")
_TUNING_SHARE = 0.3  # Of mutations.
_FACTORS = (0.25, 0.5, 0.75, 1.5, 2)


@dataclass(frozen=True)
class Design:
    """A component file, spelt in one standard way, so that equal schemes compare equal."""

    text: str

    @classmethod
    def of(cls, document: Document) -> Design:
        kept = {key: value for key, value in document.items() if key not in _NO_PART_OF_A_DESIGN}
        if "baseline" in kept:  # Of a baseline's stages, only the context can be swapped.
            kept["context"] = _spelt(build("context", kept.get("context", "fixed")))
        else:
            try:
                recipe = Recipe.model_validate(kept)
            except ValueError as error:
                raise BadInput(str(error)) from None
            kept |= {stage: _spelt(getattr(recipe, stage)) for stage in STAGES}
        return cls(json.dumps(dict(sorted(kept.items()))))

    @classmethod
    def of_spec(cls, spec: SchemeSpec) -> Design:
        return cls.of(document_of(spec))

    @property
    def document(self) -> Document:
        return json.loads(self.text)

    def spec(self, **heading: Any) -> SchemeSpec:
        document = self.document
        ordered = heading | {stage: document[stage] for stage in STAGES if stage in document} | document
        return SchemeSpec(self.name, {COMPONENT_FILE: yaml.safe_dump(ordered, sort_keys=False).encode()})

    @cached_property
    def scheme(self) -> Scheme:
        """Raises `BadInput` if the components do not combine."""
        return from_components(self.spec())

    @property
    def distorts(self) -> bool:
        """Whether a reply would meet the same scores twice. Only a composed scheme has a transform that allows it."""
        scheme: Any = self.scheme
        if isinstance(scheme, Composed):
            return scheme.distorts
        return not (scheme.skips_repeats and scheme.parameters.context.skips_repeats)

    def parts(self) -> Iterator[tuple[str, Document]]:
        return _parts(self.document)

    @property
    def sampler(self) -> str:
        """The same for designs that differ only in their detector, and so write the same replies."""
        return json.dumps({stage: entry for stage, entry in self.document.items() if stage != "detector"})

    @cached_property
    def name(self) -> str:
        """Short enough for any table, such as `ladder-3f9a`: its baseline or context, and a hash of the rest."""
        kind = self.document.get("baseline") or self.document["context"]["type"]
        return f"{kind}-{hashlib.sha256(self.text.encode()).hexdigest()[:4]}"

    @property
    def description(self) -> str:
        """Its context, and whatever else differs from `core`."""
        usual = list(Design.of({}).parts())
        own = [(stage, entry) for stage, entry in self.parts() if stage == "context" or (stage, entry) not in usual]
        return " + ".join(filter(None, [self.document.get("baseline"), *(_word(*part) for part in own)]))


def _word(stage: str, entry: Document) -> str:
    """Such as `lexical-ladder` or `channels-16`: the type, with the first setting that is not its default."""
    fields = catalogue()[stage][entry["type"]].model_fields
    unusual = [value for name, value in entry.items() if name not in ("type", "unit") and value != fields[name].default]
    setting = entry.get("width", next(iter(unusual), None))
    classes = entry["unit"]["type"] if "unit" in entry else None
    return "-".join(str(word) for word in (classes, entry["type"], setting) if word not in (None, "token"))


def label(entry: Document) -> str:
    settings = (
        f"{name}={label(value) if isinstance(value, dict) and 'type' in value else value}"
        for name, value in entry.items()
        if name != "type"
    )
    return f"{entry['type']}({', '.join(settings)})".removesuffix("()")


def mutated(document: Document, random: Random) -> Document:
    """Swap one component for another, add or drop a score, or change a number or the classes that seed the context."""
    if random.random() < _TUNING_SHARE:
        return _tuned(document, random)
    stage = random.choice([*STAGES, "context", "context's unit"])  # The context matters most to robustness.
    if stage == "context's unit":
        return document | {"context": document["context"] | {"unit": _any_component("unit", random)}}
    scores = document.get("score", [])
    if stage == "score" and scores and random.random() < 0.5:
        dropped = random.choice(scores)
        return document | {"score": [score for score in scores if score is not dropped]}
    # Some components work only with a partner, such as a geometry with its detector.
    new = random.choice(list(completions([(stage, build(stage, _any_component(stage, random)))])) or [{}])
    if "score" in new:
        replaced = {score["type"] for score in new["score"]}
        new["score"] = [*(score for score in scores if score["type"] not in replaced), *new["score"]]
    return document | new


def _tuned(document: Document, random: Random) -> Document:
    """With one numeric setting made larger or smaller. It may leave its range."""
    copy = deepcopy(document)
    settings = [(entry, name) for _, entry in _parts(copy) for name in entry if type(entry[name]) in (int, float)]
    if settings:
        (entry, name), factor = random.choice(settings), random.choice(_FACTORS)
        rounded = math.ceil if factor > 1 else math.floor
        entry[name] = rounded(entry[name] * factor) if type(entry[name]) is int else round(entry[name] * factor, 2)
    return copy


def _parts(document: Document) -> Iterator[tuple[str, Document]]:
    for stage in STAGES:
        entries = document.get(stage, [])
        yield from ((stage, entry) for entry in (entries if isinstance(entries, list) else [entries]))


def crossed(one: Document, other: Document, random: Random) -> Document:
    """Take each stage from either parent."""
    return one | {stage: other[stage] for stage in STAGES if stage in one and stage in other and random.random() < 0.5}


def _any_component(stage: str, random: Random) -> Document:
    name, component = random.choice(list(catalogue()[stage].items()))
    return {"type": name, **random.choice(component.examples())}


def _spelt(value: Any) -> Any:
    if isinstance(value, Component):
        return {"type": value.name} | {name: _spelt(setting) for name, setting in value if setting is not None}
    return [_spelt(item) for item in value] if isinstance(value, Sequence) and not isinstance(value, str) else value
