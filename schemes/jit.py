"""Compiles hot loops with numba, and caches the machine code on disk."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import UserProvidedCacheLocator

from schemes.compiled import kernel_folder


class ByModule(UserProvidedCacheLocator):
    """Files machine code under its module's name. numba goes by the source's path, which is another in a sandbox."""

    def __init__(self, py_func: Callable[..., Any], py_file: str) -> None:
        super().__init__(py_func, py_file)
        self._folder = kernel_folder().joinpath(*py_func.__module__.split("."))

    def get_cache_path(self) -> str:
        return str(self._folder)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of arrays and numbers. Never pass it a function: numba cannot cache that.

    There is no fast-math, so results are the same on every processor and for any number of keys.
    """
    return _compile(function, inline="never")


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel for other kernels to call in their innermost loop, where a real call would stop it vectorising."""
    return _compile(function, inline="always")


def _compile(function: Callable[..., Any], inline: str) -> Callable[..., Any]:
    # A scheme's own files are unpacked to a new folder on every load, so a cache of them would never be hit.
    in_library = function.__module__.startswith(("schemes.", "verifier.", "evaluator."))
    config = numba.config
    usual = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = str(kernel_folder()), f"{__name__}.{ByModule.__name__}"
    try:
        return numba.njit(function, cache=in_library, nogil=True, error_model="numpy", inline=inline)
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = usual
