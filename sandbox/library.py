"""The distributions that each kind of sandbox needs, as they are installed on the host."""

import csv
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sandbox.access import PRIVATE_CORPUS
from sandbox.plan import LIBRARY, Mount, Role

DISTRIBUTION = "automark-harness"
_WORKER_NEEDS = ("numba", "numpy", "platformdirs", "pydantic", "pyyaml", "scipy")


@cache
def distributions(role: Role) -> dict[str, metadata.Distribution]:
    wanted = _WORKER_NEEDS if role == Role.WORKER else [*(metadata.requires(DISTRIBUTION) or ()), "pip"]
    return resolve(wanted, metadata.distributions())[0]


@cache
def distribution_mounts(role: Role) -> list[Mount]:
    """The host's installed copies, for a back end without an image."""
    sources = {
        name: Path(str(each.locate_file(name))) for each in distributions(role).values() for name in _top_level(each)
    }
    return [Mount(source, LIBRARY / name) for name, source in sorted(sources.items()) if source.exists()]


def resolve(
    wanted: Iterable[str], installed: Iterable[metadata.Distribution], machine: Mapping[str, str] | None = None
) -> tuple[dict[str, metadata.Distribution], list[Requirement]]:
    """Follow requirements on a machine with these markers. Return what they lead to, and those that lead nowhere."""
    available = {_name(each): each for each in reversed(list(installed))}  # The first on the path wins.
    found, missing, seen = {}, [], set()
    pending = [(text, "") for text in wanted]
    while pending:
        text, extra = pending.pop()
        needed = Requirement(text)
        name = canonicalize_name(needed.name)
        if name == PRIVATE_CORPUS or (
            needed.marker and not needed.marker.evaluate({**(machine or {}), "extra": extra})
        ):
            continue
        if name not in available:
            missing.append(needed)
            continue
        found[str(name)] = available[name]
        for part in {"", *needed.extras}:
            if (name, part) not in seen:
                seen.add((name, part))
                pending += [(each, part) for each in available[name].requires or ()]
    return found, missing


def _name(distribution: metadata.Distribution) -> str:
    return canonicalize_name(distribution.name or "")


def _top_level(distribution: metadata.Distribution) -> set[str]:
    # `Distribution.files` builds a path object for each of torch's thousands of files.
    if record := distribution.read_text("RECORD"):
        return {row[0].partition("/")[0] for row in csv.reader(record.splitlines()) if row} - {"", "..", "__pycache__"}
    return set((distribution.read_text("top_level.txt") or _name(distribution)).split())
