"""Hands pieces of work to whichever executor is free, and to another if that one is lost."""

import logging
import threading
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, Self

from harness.grading.distributed.executors import Executor, Lost
from schemes.errors import Fault
from verifier.scheduler import in_order

MOST_LOSSES = 3  # A piece that takes this many executors down with it would take them all.
Places = Mapping[str, Callable[[], Executor]]  # Where an executor can be, by name, and how to start one there.

_log = logging.getLogger(__name__)
_kept: dict[str, Any] = {}  # In an executor: what each open session has left there.


class Pool:
    """Any number of threads may hold sessions. A new executor takes work once `greet` has found no fault with it."""

    def __init__(self, find_places: Callable[[], Places], greet: Callable[[Executor], None]) -> None:
        self._find_places, self._greet = find_places, greet
        self._executors: dict[str, Executor] = {}
        self._free: Counter[Executor] = Counter()  # The free slots of each executor that has joined.
        self._problems: dict[str, str] = {}
        self._changed = threading.Condition()

    def refresh(self) -> int:
        """Start an executor in each place that has none, without waiting for it. Return the number of slots."""
        with self._changed:
            for name, start in self._find_places().items():
                if name not in self._executors:
                    self._executors[name] = start()
                    threading.Thread(target=self._join, args=[self._executors[name]], daemon=True).start()
            return sum(executor.slots for executor in self._executors.values())

    def check(self) -> list[str]:
        """Wait for every place, and name them. Later on an executor may drop out, but at the start all must work."""
        with self._changed:
            self._problems.clear()
            self.refresh()
            self._changed.wait_for(lambda: len(self._free) == len(self._executors))
            if self._problems:
                raise Fault(" ".join(self._problems.values()))
            return list(self._executors)

    @contextmanager
    def lease(self) -> Iterator[Executor]:
        """One slot of the freest executor. If `Lost` leaves the block, the executor leaves the pool."""
        with self._changed:
            if not self._executors:
                self.refresh()
            self._changed.wait_for(lambda: self._free.total() or not self._executors)
            if not self._executors:
                raise Fault(" ".join(["Nothing is left to grade on.", *self._problems.values()]))
            ((executor, _),) = self._free.most_common(1)
            self._free[executor] -= 1
        try:
            yield executor
        except Lost as loss:
            if self._discard(executor, loss):
                _log.warning("Lost %s. Its work is done again elsewhere.", executor.name)
            raise
        finally:
            with self._changed:
                if executor in self._free:
                    self._free[executor] += 1
                self._changed.notify_all()

    def close(self) -> None:
        for executor in list(self._executors.values()):
            self._discard(executor, Lost("It was closed."))

    def _join(self, executor: Executor) -> None:
        try:
            self._greet(executor)
        except Exception as error:
            self._discard(executor, error)
        with self._changed:
            if self._executors.get(executor.name) is executor:
                self._free[executor] = executor.slots
            self._changed.notify_all()

    def _discard(self, executor: Executor, reason: Exception) -> bool:
        """Whether it was still there: each of an executor's slots learns of its loss."""
        with self._changed:
            if self._executors.get(executor.name) is not executor:
                return False
            del self._executors[executor.name], self._free[executor]
            self._problems[executor.name] = f"{executor.name}: {reason}"
            self._changed.notify_all()
        executor.close()
        return True


class Session:
    """Work that shares one object, such as a runner. Each executor gets a copy once, and closes it at the end."""

    def __init__(self, pool: Pool, shared: AbstractContextManager[Any]) -> None:
        self._pool, self._shared, self._name = pool, shared, uuid.uuid4().hex
        self._size = max(pool.refresh(), 1)
        self._threads = ThreadPoolExecutor(self._size, thread_name_prefix="distributed")
        self._sending: dict[Executor, threading.Lock] = defaultdict(threading.Lock)
        self._holders: set[Executor] = set()
        self._closed = False

    def map(self, function: Callable[[Any, Any], Any], pieces: Iterable[Any]) -> Iterator[Any]:
        """`function(shared, piece)` for each piece, in order."""
        return in_order(self._threads, partial(self._run, function), pieces, 2 * self._size)

    def _run(self, function: Callable[[Any, Any], Any], piece: Any) -> Any:
        losses: list[str] = []
        while len(losses) < MOST_LOSSES:
            try:
                with self._pool.lease() as executor:
                    if self._closed:
                        raise CancelledError
                    with self._sending[executor]:
                        if executor not in self._holders:
                            executor.call(_keep, self._name, self._shared)
                            self._holders.add(executor)
                    return executor.call(_use, self._name, function, piece)
            except Lost as loss:
                losses.append(f"{executor.name}: {loss}")
        raise Fault(f"One piece of work was lost {MOST_LOSSES} times. {losses[-1]}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._threads.shutdown(cancel_futures=True)
        for executor in self._holders:
            with suppress(Lost):
                executor.call(_drop, self._name)


def _keep(name: str, shared: AbstractContextManager[Any]) -> None:
    _kept[name] = shared, shared.__enter__()


def _use(name: str, function: Callable[[Any, Any], Any], piece: Any) -> Any:
    return function(_kept[name][1], piece)


def _drop(name: str) -> None:
    _kept.pop(name)[0].__exit__(None, None, None)
