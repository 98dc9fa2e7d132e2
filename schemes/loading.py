"""Turns a spec into a live scheme. For a scheme with code this runs it, so the grader only does it in workers."""

import importlib.util
import inspect
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from schemes.baselines import BASELINES
from schemes.components.registry import adding, catalogue, defined_in
from schemes.compose import compose
from schemes.contract import Scheme
from schemes.documents import parse_yaml
from schemes.errors import BadInput, unknown
from schemes.overrides import overridden
from schemes.runner import blaming_the_scheme
from schemes.spec import CODE_FILE, COMPONENT_FILE, SchemeSpec, read_spec
from schemes.vocabulary import NoVocabulary, read_vocabulary
from schemes.wrappers import Multiplied, WithLongKeys

_FOLDER_PREFIX = "automark-scheme-"


def load(scheme: str | os.PathLike[str], tokenizer: str | None = None) -> Scheme:
    """Load a preset, a YAML or Python file, or a folder, with any overrides. Python runs unconfined, in this process.

    `tokenizer` is a model's name or folder. Only a scheme that looks at the vocabulary needs it. The methods of the
    result take a key file's long key wherever they take a key.
    """
    return WithLongKeys(instantiate(read_spec(scheme), read_vocabulary(os.fspath(tokenizer)) if tokenizer else None))


def instantiate(spec: SchemeSpec, vocabulary: Sequence[str] | None) -> Scheme:
    """Build the scheme that a spec describes. Any code in it runs in this process."""
    folder = Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX))
    try:
        spec.write(folder)
        with blaming_the_scheme("while loading", unless=BadInput):
            scheme = _from_code(spec, folder) if CODE_FILE in spec.files else _with_own_components(spec, folder)
            scheme.vocabulary = NoVocabulary() if vocabulary is None else vocabulary
            scheme.assets = folder
            scheme.setup()
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(scheme, shutil.rmtree, folder, ignore_errors=True)
    if not (isinstance(scheme.multiplier, Real) and 1 <= scheme.multiplier < np.inf):
        raise BadInput(f"{spec.name}: the multiplier must be a number from 1 up.")
    return scheme if scheme.multiplier == 1 else Multiplied(scheme)


def document_of(spec: SchemeSpec) -> dict[str, Any]:
    """A component file's YAML, with the overrides applied."""
    document = parse_yaml(spec.files[COMPONENT_FILE], spec.name)
    if not isinstance(document, dict):
        raise BadInput(f"{spec.name} must be a mapping of stages, such as `context: cascade`.")
    return overridden({"context": "fixed", **document}, spec.overrides)


def from_components(spec: SchemeSpec) -> Scheme:
    """Check a component file and build its scheme, short of `setup`. No foreign code runs."""
    document = document_of(spec)
    if (baseline := document.pop("baseline", None)) is None:
        return compose(document, spec.name)
    if str(baseline) not in BASELINES:
        raise unknown("baseline", baseline, BASELINES)
    return BASELINES[baseline](document, spec.name)


def _with_own_components(spec: SchemeSpec, folder: Path) -> Scheme:
    if spec.component_modules:
        _make_importable(folder)
    own = [part for name in spec.component_modules for part in defined_in(_run(folder / name))]
    if taken := [part.name for part in own if any(part.name in known for known in catalogue().values())]:
        raise BadInput(f"{spec.name}: the library has a component named {taken[0]}. Give yours another name.")
    with adding(own):
        return from_components(spec)


def _run(file: Path) -> ModuleType:
    source = importlib.util.spec_from_file_location(f"{file.parent.name}_{file.stem}".replace("-", "_"), file)
    assert source and source.loader
    module = sys.modules[source.name] = importlib.util.module_from_spec(source)
    source.loader.exec_module(module)
    return module


def _from_code(spec: SchemeSpec, folder: Path) -> Scheme:
    _make_importable(folder)
    module = _run(folder / CODE_FILE)
    defined = {
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Scheme) and value.__module__ == module.__name__
    }
    leaves = [kind for kind in defined if not any(kind in other.__mro__[1:] for other in defined)]
    if len(leaves) != 1:
        raise BadInput(f"{spec.name} must define one subclass of schemes.Scheme, and it defines {len(leaves)}.")
    if inspect.isabstract(leaves[0]):
        raise BadInput(f"{spec.name} must define {' and '.join(sorted(leaves[0].__abstractmethods__))}.")
    scheme = leaves[0]()
    settable = [
        name for name in dir(scheme) if not name.startswith("_") and not callable(getattr(type(scheme), name, None))
    ]
    for name, value in spec.overrides.items():
        if name not in settable:
            raise unknown("setting", name, settable)
        setattr(scheme, name, value)
    return scheme


def _make_importable(folder: Path) -> None:
    """Let the scheme import its own modules, and not those of the same name from a scheme loaded before."""
    earlier = tuple(entry for entry in sys.path if Path(entry).name.startswith(_FOLDER_PREFIX))
    for name, module in list(sys.modules.items()) if earlier else ():
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(earlier):
            del sys.modules[name]
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry not in earlier)]
