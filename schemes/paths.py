"""Finds the files that settings name, and the folder for results that can be recomputed."""

import os
from pathlib import Path

from platformdirs import user_cache_path

CACHE_VARIABLE = "AUTOMARK_CACHE"


def resolve_path(entry: str, folder: Path) -> str:
    """Make `entry` absolute, if it names something from `folder`. Otherwise it may be a name, and stays as it is."""
    path = folder / os.path.expanduser(entry)  # noqa: PTH111  # Unlike pathlib's, these two take any string.
    return str(path.resolve()) if entry and os.path.exists(path) else entry  # noqa: PTH110


def cache_folder() -> Path:
    """Return the cache's folder, creating it for its owner alone.

    It holds private replies too, so it is never mounted whole in a sandbox.
    """
    folder = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("automark"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
