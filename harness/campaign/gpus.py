"""Leases GPUs to one user at a time, across all of this account's campaigns on the machine."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from harness.cancellation import Cancellation
from sandbox.gpus import card_of
from schemes.errors import Fault
from schemes.paths import cache_folder

POLL_SECONDS = 0.1


class GpuPool:
    """Some GPUs, each of which only one holder may use at a time."""

    def __init__(self, gpus: Sequence[int]) -> None:
        self._gpus = sorted(set(gpus))
        self._turn = threading.Lock()  # Held while waiting, so whoever has just given a GPU back queues behind.

    @contextmanager
    def lease(self, count: int, cancellation: Cancellation) -> Iterator[list[int]]:
        """Hold `count` GPUs inside the block, waiting until that many are free."""
        with ExitStack() as leases:
            with self._turn:
                while (gpus := self._take(count, leases)) is None:
                    cancellation.sleep(POLL_SECONDS)
            yield gpus

    @contextmanager
    def lease_all(self) -> Iterator[None]:
        """Hold every GPU inside the block, or fail at once: two campaigns could wait for each other for ever."""
        with ExitStack() as leases:
            if self._take(len(self._gpus), leases) is None:
                raise Fault(f"Another campaign holds one of the GPUs {self._gpus}. Stop it, or change `grader.gpus`.")
            yield

    def _take(self, count: int, leases: ExitStack) -> list[int] | None:
        """All `count` or none."""
        taken: list[int] = []
        with ExitStack() as attempt:
            for gpu in self._gpus:
                if len(taken) < count:
                    with suppress(Timeout):
                        attempt.enter_context(
                            FileLock(cache_folder() / f"gpu-{Path(card_of(gpu)).name}.lock", timeout=0)
                        )
                        taken.append(gpu)
            if len(taken) < count:
                return None
            leases.push(attempt.pop_all())
        return taken
