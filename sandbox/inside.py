"""The first steps of every program that the host starts and talks to."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from sandbox import wire
from sandbox.plan import KERNELS
from schemes.paths import cache_folder


class Host:
    """Takes over standard input and output, so that a stray `print` or `input` cannot touch the stream."""

    def __init__(self) -> None:
        self._requests = os.fdopen(os.dup(0), "rb", buffering=0)
        self._replies = os.fdopen(os.dup(1), "wb")
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def fileno(self) -> int:
        return self._requests.fileno()

    def receive(self) -> tuple[wire.Kind, list[wire.Array]]:
        try:
            return wire.receive(wire.filler(self._requests.readinto))
        except EOFError, ConnectionError:
            os._exit(0)

    def send(self, kind: wire.Kind, arrays: Sequence[wire.Array] = ()) -> None:
        self._replies.write(wire.encode(kind, arrays))
        self._replies.flush()


def copy_kernels() -> None:
    """numba will only read a cache that it can also write, so each sandbox gets a copy of its own."""
    shutil.copytree(KERNELS, cache_folder(), dirs_exist_ok=True, copy_function=shutil.copyfile)
