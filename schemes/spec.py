"""A scheme as data: its files and overrides, read without running anything."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from schemes.documents import parse_yaml
from schemes.errors import BadInput, unknown

PRESETS = Path(__file__).parent / "presets"
CODE_FILE = "scheme.py"
COMPONENT_FILE = "scheme.yaml"
MOST_FILES = 1_000
MOST_BYTES = 64 << 20
MOST_PATH_BYTES = 255
_ENTRY_BY_SUFFIX = {".py": CODE_FILE, ".yaml": COMPONENT_FILE, ".yml": COMPONENT_FILE}
_SIGNS_OF_A_COMPONENT = (re.compile(rb"schemes\.components"), re.compile(rb"^class ", re.MULTILINE))
_OVERRIDES = re.compile(r":(?=\s*[\w.-]+\s*=)")
_NEXT_OVERRIDE = re.compile(r",(?=\s*[\w.-]+\s*=)")


@dataclass(frozen=True)
class SchemeSpec:
    """A scheme as data: its files and overrides, which can be stored and sent without running them."""

    name: str
    files: Mapping[str, bytes] = field(repr=False)  # By relative POSIX path.
    overrides: Mapping[str, Any] = field(default_factory=dict)  # By dotted path; the values are JSON.

    def __post_init__(self) -> None:
        if (CODE_FILE in self.files) == (COMPONENT_FILE in self.files):
            raise BadInput(f"{self.name} must hold exactly one of {CODE_FILE} and {COMPONENT_FILE}.")
        _check_size(self.name, len(self.files), sum(map(len, self.files.values())))
        for path in self.files:
            plain = path.isprintable() and "\\" not in path and not {"", ".", ".."} & set(path.split("/"))
            if not plain or len(path.encode()) > MOST_PATH_BYTES:
                raise BadInput(
                    f"{self.name}: {path!r} is not a plain relative path of at most {MOST_PATH_BYTES} bytes."
                )
            if any(str(parent) in self.files for parent in PurePosixPath(path).parents):
                raise BadInput(f"{self.name}: {path!r} lies inside another file.")

    @property
    def has_code(self) -> bool:
        """Whether loading it runs foreign code. A file of the library's components never does."""
        return CODE_FILE in self.files or bool(self.component_modules)

    @cached_property
    def component_modules(self) -> list[str]:
        """The Python files beside `scheme.yaml` that define components. Any other file there is never run."""
        beside = [path for path in self.files if path.endswith(".py") and "/" not in path]
        defining = [path for path in beside if all(sign.search(self.files[path]) for sign in _SIGNS_OF_A_COMPONENT)]
        return sorted(defining) if COMPONENT_FILE in self.files else []

    @cached_property
    def hash(self) -> str:
        """Identifies the content, whatever it is called."""
        digests = {path: hashlib.sha256(content).hexdigest() for path, content in self.files.items()}
        return hashlib.sha256(json.dumps([digests, dict(self.overrides)], sort_keys=True).encode()).hexdigest()

    def write(self, folder: Path) -> None:
        for path, content in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)


def preset_names() -> list[str]:
    """The schemes that come with the package."""
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def read_spec(scheme: str | os.PathLike[str], relative_to: Path = Path()) -> SchemeSpec:
    """Read a preset, a YAML or Python file, or a folder. Any may end in overrides, as in `core:context.width=4`."""
    given = os.fspath(scheme)
    source, *settings = [given] if os.path.exists(relative_to / given) else _OVERRIDES.split(given, maxsplit=1)  # noqa: PTH110
    overrides = dict(_parse_override(item) for text in settings for item in _NEXT_OVERRIDE.split(text))
    suffix = "".join(f":{text}" for text in settings)
    if source.lower() in preset_names():
        files = {COMPONENT_FILE: (PRESETS / f"{source.lower()}.yaml").read_bytes()}
        return SchemeSpec(source.lower() + suffix, files, overrides)
    path = relative_to / Path(source).expanduser()
    try:
        return SchemeSpec(path.resolve().stem + suffix, _read_files(path, source), overrides)
    except OSError as error:
        raise BadInput(f"Cannot read the scheme {source}: {error.strerror}.") from None


def _parse_override(item: str) -> tuple[str, Any]:
    name, _, text = item.partition("=")
    value = parse_yaml(text, f"The override {item!r}")
    return name.strip(), json.loads(json.dumps(value, default=str))


def _read_files(path: Path, source: str) -> dict[str, bytes]:
    if source and path.is_dir():
        members = _folder_members(path)
    elif path.suffix.lower() in _ENTRY_BY_SUFFIX:
        members = iter([(_ENTRY_BY_SUFFIX[path.suffix.lower()], path)])
    elif path.is_file():
        raise BadInput(f"{source} is not a scheme: give a .py file, a .yaml file or a folder.")
    elif "/" in source:
        raise BadInput(f"The scheme {source} does not exist.")
    else:
        raise unknown("scheme", source, preset_names())
    files: dict[str, bytes] = {}
    size = 0
    for name, member in members:
        size += member.stat().st_size
        _check_size(source, len(files) + 1, size)
        if not member.is_file():
            raise BadInput(f"{source}: {name!r} is not an ordinary file.")
        files[name] = member.read_bytes()
    return files


def _folder_members(folder: Path) -> Iterator[tuple[str, Path]]:
    """Every file but hidden ones and Python's caches."""
    root = folder.resolve()
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__pycache__")
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for name in sorted(name for name in names + links if not name.startswith(".")):
            member = Path(parent, name)
            if not member.resolve().is_relative_to(root):
                raise BadInput(f"{folder}: the link {name!r} leads outside the scheme's folder.")
            yield member.relative_to(root).as_posix(), member


def _check_size(name: str, files: int, size: int) -> None:
    if files > MOST_FILES or size > MOST_BYTES:
        raise BadInput(f"{name} passes the limits for a scheme: {MOST_FILES:,} files and {MOST_BYTES >> 20} MiB.")
