"""The signal that tells work in other threads to end, and why."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Literal

Scope = Literal["agent", "line-up", "campaign"]


class Interrupted(Exception):
    """Work must end through no failure of its own. Let it propagate: the campaign records it."""


class Stopped(Interrupted):
    """The campaign is shutting down. `resume` goes on with the same agent."""


class Paused(Interrupted):
    """A dollar cap was reached, and the campaign was told not to wait for a higher one."""


class CapReached(Interrupted):
    """An agent's own cap ends that agent. A wider one halts its line-up, which goes on if the cap is raised."""

    def __init__(self, scope: Scope, resource: str) -> None:
        super().__init__(scope, resource)
        self.scope = scope
        self.resource = resource

    def __str__(self) -> str:
        return f"The {self.scope}'s cap on {self.resource} is reached."


class Cancellation:
    """Lets one thread tell others to end their work. They raise its reason at their next `check`."""

    def __init__(self) -> None:
        self.reason: Exception | None = None
        self._fired = threading.Event()
        self._lock = threading.Lock()
        self._callbacks: list[Callable[[], object]] = []

    def fire(self, reason: Exception) -> None:
        """Cancel the work for this `reason`. Only the first reason counts."""
        with self._lock:
            if self.reason:
                return
            self.reason = reason
            self._fired.set()
            callbacks = self._callbacks[::-1]
        for callback in callbacks:
            # Closing a container can take seconds, and must hold up neither the caller nor the other callbacks.
            threading.Thread(target=callback, daemon=True).start()

    def check(self) -> None:
        """Raise the reason, if there is one."""
        if self.reason:
            raise copy(self.reason)

    def sleep(self, seconds: float) -> None:
        """Wait for `seconds`, but raise the reason as soon as there is one."""
        self._fired.wait(seconds)
        self.check()

    @contextmanager
    def calling(self, callback: Callable[[], object]) -> Iterator[None]:
        """Break a blocking call: `callback` runs in another thread if the cancellation fires inside this block."""
        with self._lock:
            self.check()
            self._callbacks.append(callback)
        try:
            yield
        finally:
            with self._lock:
                self._callbacks.remove(callback)

    @contextmanager
    def child(self) -> Iterator[Cancellation]:
        """A cancellation that fires when this one does, and can also be fired alone."""
        child = Cancellation()
        with self.calling(lambda: child.fire(self.reason or Stopped())):
            yield child
