"""Keeps arrays on disk under a hash of everything that they depend on."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from schemes.errors import Fault

# Raise this when a change to the code changes what the same inputs give.
VERSION = 1

Columns = dict[str, list[NDArray[Any]]]  # The arrays of a column differ only in their length.


def digest(value: Any) -> str:
    """Names any mix of plain data and arrays by its content."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=_array_digest).encode()).hexdigest()[:32]


def _always(value: Any) -> bool:
    return True


class Cache:
    """Keeps costly arrays on disk, each under a hash of all that it depends on. `shared` is only read."""

    def __init__(self, folder: Path, shared: Path | None = None) -> None:
        self._folder, self._shared = folder, shared

    def get(
        self, kind: str, dependencies: Any, compute: Callable[[], Columns], keep: Callable[[Any], bool] = _always
    ) -> Columns:
        """Of several processes that want a missing value, one computes it and the others wait."""
        path = self._folder / kind / f"{digest([VERSION, dependencies])}.npz"
        for folder in filter(None, (self._shared, self._folder)):
            if (columns := _read(folder / kind / path.name)) is not None:
                return columns
        try:
            for folder in (self._folder, path.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(path.with_suffix(".lock")).acquire()
        except OSError as error:
            raise _unwritable(path, error) from error
        with lock:
            if (columns := _read(path)) is not None:
                return columns
            if keep(computed := compute()):
                _write(path, computed)
            return computed

    def json(
        self, kind: str, dependencies: Any, compute: Callable[[], Any], keep: Callable[[Any], bool] = _always
    ) -> Any:
        """The same, for plain data."""
        columns = self.get(
            kind, dependencies, lambda: json_to_columns(compute()), lambda columns: keep(columns_to_json(columns))
        )
        return columns_to_json(columns)


def json_to_columns(data: Any) -> Columns:
    """Plain data as a column, which may be stored beside others."""
    return {"json": [np.frombuffer(json.dumps(data).encode(), dtype=np.uint8)]}


def columns_to_json(columns: Columns) -> Any:
    return json.loads(columns["json"][0].tobytes())


def _read(path: Path) -> Columns | None:
    """A damaged entry counts as missing."""
    with suppress(OSError, ValueError, EOFError, KeyError, BadZipFile), path.open("rb") as file:
        archive = np.load(file)
        names = [name for name in archive if not name.endswith(".ends")]
        return {name: np.split(archive[name], archive[f"{name}.ends"])[:-1] for name in names}
    return None


def _write(path: Path, columns: Columns) -> None:
    arrays: dict[str, Any] = {}
    for name, column in columns.items():
        arrays[name] = np.concatenate(column) if column else np.empty(0)
        arrays[f"{name}.ends"] = np.cumsum([len(array) for array in column], dtype=np.int64)
    partial = path.with_suffix(".partial.npz")
    try:
        np.savez(partial, **arrays)
        partial.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from error


def _unwritable(path: Path, error: OSError) -> Fault:
    return Fault(f"Cannot write to the cache at {path.parent}: {error.strerror}. Free space, or set AUTOMARK_CACHE.")


def _array_digest(array: NDArray[Any]) -> list[Any]:
    return [str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
