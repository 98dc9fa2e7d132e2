"""The distributions that each kind of sandbox needs, as they are installed on the host."""

import csv
import re
import sys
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
def lent_distributions(role: Role) -> dict[str, metadata.Distribution]:
    """Those that a container takes from the host, since torch and its CUDA libraries would add 6 GB to an image.

    Only wheels that run on any Linux can be lent. A worker borrows none, so that its image says all that it has.
    """
    if role == Role.WORKER or sys.platform != "linux":
        return {}
    own = distributions(Role.WORKER)
    return {name: each for name, each in distributions(role).items() if name not in own and _runs_on_any_linux(each)}


@cache
def distribution_mounts(role: Role, only_lent: bool = False) -> list[Mount]:
    """The host's installed copies."""
    chosen = lent_distributions(role) if only_lent else distributions(role)
    sources = {name: Path(str(each.locate_file(name))) for each in chosen.values() for name in _top_level(each)}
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


def _runs_on_any_linux(distribution: metadata.Distribution) -> bool:
    """What conda installed, or pip built here, may rely on this machine's libraries."""
    is_portable = re.search(r"^Tag: .*(manylinux|-any$)", distribution.read_text("WHEEL") or "", re.MULTILINE)
    return bool(is_portable) and (distribution.read_text("INSTALLER") or "").strip() != "conda"


def _name(distribution: metadata.Distribution) -> str:
    return canonicalize_name(distribution.name or "")


def _top_level(distribution: metadata.Distribution) -> set[str]:
    # `Distribution.files` builds a path object for each of torch's thousands of files.
    if record := distribution.read_text("RECORD"):
        return {row[0].partition("/")[0] for row in csv.reader(record.splitlines()) if row} - {"", "..", "__pycache__"}
    return set((distribution.read_text("top_level.txt") or _name(distribution)).split())
