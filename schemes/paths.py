"""Where results that can be recomputed are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path

CACHE_VARIABLE = "AUTOMARK_CACHE"


def cache_folder() -> Path:
    """The owner-only cache. It holds private replies too, so it is never mounted whole in a sandbox."""
    folder = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("automark"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
