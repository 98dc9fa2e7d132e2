"""Hands pieces of work to whichever seat is free, and to another if that one is lost."""

import logging
import threading
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, Self

from harness.grading.spread.seat import Lost, Seat
from schemes.errors import Fault
from verifier.crew import in_order

MOST_LOSSES = 3  # A piece that takes this many seats down with it would take them all.
Places = Mapping[str, Callable[[], Seat]]  # Where a seat can be, by name, and how to start one there.

_log = logging.getLogger(__name__)
_kept: dict[str, Any] = {}  # In a seat: what each open session has left there.


class Pool:
    """Any number of threads may hold sessions. A new seat takes work once `greet` has found no fault with it."""

    def __init__(self, find_places: Callable[[], Places], greet: Callable[[Seat], None]) -> None:
        self._find_places, self._greet = find_places, greet
        self._seats: dict[str, Seat] = {}
        self._free: Counter[Seat] = Counter()  # The free slots of each seat that has joined.
        self._problems: dict[str, str] = {}
        self._changed = threading.Condition()

    def refresh(self) -> int:
        """Start a seat in each place that has none, without waiting for it. Return the number of slots."""
        with self._changed:
            for name, start in self._find_places().items():
                if name not in self._seats:
                    self._seats[name] = start()
                    threading.Thread(target=self._join, args=[self._seats[name]], daemon=True).start()
            return sum(seat.slots for seat in self._seats.values())

    def check(self) -> list[str]:
        """Wait for every place, and name them. Later on a seat may drop out, but at the start all must work."""
        with self._changed:
            self._problems.clear()
            self.refresh()
            self._changed.wait_for(lambda: len(self._free) == len(self._seats))
            if self._problems:
                raise Fault(" ".join(self._problems.values()))
            return list(self._seats)

    @contextmanager
    def lease(self) -> Iterator[Seat]:
        """One slot of the freest seat. If `Lost` leaves the block, the seat leaves the pool."""
        with self._changed:
            if not self._seats:
                self.refresh()
            self._changed.wait_for(lambda: self._free.total() or not self._seats)
            if not self._seats:
                raise Fault(" ".join(["Nothing is left to grade on.", *self._problems.values()]))
            ((seat, _),) = self._free.most_common(1)
            self._free[seat] -= 1
        try:
            yield seat
        except Lost as loss:
            if self._discard(seat, loss):
                _log.warning("Lost %s. Its work is done again elsewhere.", seat.name)
            raise
        finally:
            with self._changed:
                if seat in self._free:
                    self._free[seat] += 1
                self._changed.notify_all()

    def close(self) -> None:
        for seat in list(self._seats.values()):
            self._discard(seat, Lost("It was closed."))

    def _join(self, seat: Seat) -> None:
        try:
            self._greet(seat)
        except Exception as error:
            self._discard(seat, error)
        with self._changed:
            if self._seats.get(seat.name) is seat:
                self._free[seat] = seat.slots
            self._changed.notify_all()

    def _discard(self, seat: Seat, reason: Exception) -> bool:
        """Whether it was still there: each of a seat's slots learns of its loss."""
        with self._changed:
            if self._seats.get(seat.name) is not seat:
                return False
            del self._seats[seat.name], self._free[seat]
            self._problems[seat.name] = f"{seat.name}: {reason}"
            self._changed.notify_all()
        seat.close()
        return True


class Session:
    """Work that shares one object, such as a scheme's runner. Each seat gets a copy once, and closes it at the end."""

    def __init__(self, pool: Pool, shared: AbstractContextManager[Any]) -> None:
        self._pool, self._shared, self._name = pool, shared, uuid.uuid4().hex
        self._size = max(pool.refresh(), 1)
        self._threads = ThreadPoolExecutor(self._size, thread_name_prefix="spread")
        self._sending: dict[Seat, threading.Lock] = defaultdict(threading.Lock)
        self._holders: set[Seat] = set()
        self._closed = False

    def map(self, function: Callable[[Any, Any], Any], pieces: Iterable[Any]) -> Iterator[Any]:
        """`function(shared, piece)` for each piece, in order."""
        return in_order(self._threads, partial(self._run, function), pieces, 2 * self._size)

    def _run(self, function: Callable[[Any, Any], Any], piece: Any) -> Any:
        losses: list[str] = []
        while len(losses) < MOST_LOSSES:
            try:
                with self._pool.lease() as seat:
                    if self._closed:
                        raise CancelledError
                    with self._sending[seat]:
                        if seat not in self._holders:
                            seat.call(_keep, self._name, self._shared)
                            self._holders.add(seat)
                    return seat.call(_use, self._name, function, piece)
            except Lost as loss:
                losses.append(f"{seat.name}: {loss}")
        raise Fault(f"One piece of work was lost {MOST_LOSSES} times. {losses[-1]}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._threads.shutdown(cancel_futures=True)
        for seat in self._holders:
            with suppress(Lost):
                seat.call(_drop, self._name)


def _keep(name: str, shared: AbstractContextManager[Any]) -> None:
    _kept[name] = shared, shared.__enter__()


def _use(name: str, function: Callable[[Any, Any], Any], piece: Any) -> Any:
    return function(_kept[name][1], piece)


def _drop(name: str) -> None:
    _kept.pop(name)[0].__exit__(None, None, None)
