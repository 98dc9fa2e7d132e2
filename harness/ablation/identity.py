"""Names a variant by its settings and by all the code that it runs, so that no result outlives a change to either."""

import ast
import hashlib
import inspect
from collections.abc import Iterable, Iterator
from pathlib import Path

import schemes
from evaluator.cache import digest
from schemes.components.base import Component
from schemes.components.registry import STAGES
from schemes.compose import Composed
from schemes.loading import from_components
from schemes.spec import COMPONENT_FILE, SchemeSpec

_LIBRARY = Path(schemes.__file__).parent


class Identities:
    """Reads the library's files once.

    A component's own file counts only for the schemes that use it or import from it, so that work on one component
    leaves the others' replies in the cache. Every other file of the library counts for every scheme.
    """

    def __init__(self) -> None:
        folders = {_LIBRARY / "components" / f"{stage}s" for stage in STAGES}
        self._sources = set(_LIBRARY.rglob("*.py"))
        self._own = {path for path in self._sources if path.parent in folders and path.stem != "__init__"}
        self._hashes: dict[Path, str] = {}
        self._imports: dict[Path, set[Path]] = {}
        self._shared = self._code((self._sources - self._own) | set(_LIBRARY.glob("data/*")))

    def of(self, spec: SchemeSpec) -> tuple[str, str]:
        """The identity of a scheme's sampler, which is all but its detector, and that of the whole scheme."""
        scheme = from_components(spec)
        if not isinstance(scheme, Composed):  # A library baseline, which may build any component by name.
            whole = digest([spec.hash, self._shared, self._code(self._own)])
            return whole, whole
        *sampling, detecting = ([repr(part), self._code(_files_of(part))] for part in scheme.recipe.parts)
        assets = {path: content.hex() for path, content in spec.files.items() if path != COMPONENT_FILE}
        sampler = digest([self._shared, sampling, assets])
        return sampler, digest([sampler, detecting, scheme.multiplier])

    def _code(self, files: Iterable[Path]) -> str:
        """A hash of the files, and of the components' files that they import, however indirectly."""
        found, waiting = set(), set(files)
        while waiting:
            found.add(file := waiting.pop())
            if file not in self._hashes:
                content = file.read_bytes()
                self._hashes[file] = hashlib.sha256(content).hexdigest()
                self._imports[file] = self._own.intersection(_imported(content) if file.suffix == ".py" else ())
            waiting |= self._imports[file] - found
        return digest(sorted(self._hashes[file] for file in found))


def _files_of(setting: object) -> Iterator[Path]:
    """Of a component, and of those among its settings, such as the race behind a gate."""
    if isinstance(setting, Component):
        yield Path(inspect.getfile(type(setting)))
        setting = [value for _, value in setting]
    if isinstance(setting, tuple | list):
        for value in setting:
            yield from _files_of(value)


def _imported(source: bytes) -> Iterator[Path]:
    """Every file that an import in the source could name. Few of them exist."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None) or ""
            for module in (package, *(f"{package}.{alias.name}" for alias in node.names)):
                yield _LIBRARY.parent / f"{module.strip('.').replace('.', '/')}.py"
