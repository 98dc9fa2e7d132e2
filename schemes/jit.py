"""Compiles hot loops with numba, and caches the machine code on disk."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from schemes.paths import cache_folder


@cache
def kernel_folder() -> Path:
    """Named after all the sources, since numba keeps stale code when a function in another file changes."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        if b"@kernel" in (content := source.read_bytes()):
            digest.update(content)
    return cache_folder() / "kernels" / digest.hexdigest()[:16]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of arrays and numbers. Never pass it a function: numba cannot cache that.

    There is no fast-math, so results are the same on every processor and for any number of keys.
    """
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(kernel_folder())
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    finally:
        numba.config.CACHE_DIR = usual
