"""Starts workers by forking a process that has already imported the library, which is most of a start.

They are unconfined, and all share one seed for `hash`. So they serve only schemes that hold no code.
"""

import atexit
import json
import os
import socket
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from tempfile import TemporaryDirectory

from sandbox.plan import ONE_THREAD, WorkerLimits
from sandbox.process import ChildProcess, Process, drain


class _Parent(ChildProcess):
    def __init__(self) -> None:
        super().__init__([sys.executable, "-P", "-u", "-m", "sandbox.fork_server"], {**os.environ, **ONE_THREAD})
        self.await_ready("The parent of the workers")
        atexit.register(self.close)

    def fork(self, *ends: socket.socket) -> None:
        self._stream.settimeout(None)
        socket.send_fds(self._stream, [b"!"], [end.fileno() for end in ends])


class _Forker:
    """Keeps one parent for this whole process, and replaces it if it was killed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._parent: _Parent | None = None

    def fork(self, *ends: socket.socket) -> None:
        with self._lock:
            self._parent = self._parent or _Parent()
            try:
                self._parent.fork(*ends)
            except ConnectionError:
                self._parent.close()
                self._parent = _Parent()
                self._parent.fork(*ends)


_FORKER = _Forker()


class ForkedWorker(Process):
    """Its standard error is a socket too. That brings it its settings, and it ends itself when that closes."""

    def __init__(self, limits: WorkerLimits) -> None:
        (stream, its_stream), (errors, its_errors) = socket.socketpair(), socket.socketpair()
        super().__init__(stream)
        scratch = self._on_close.enter_context(TemporaryDirectory(prefix="automark-", ignore_cleanup_errors=True))
        self._on_close.enter_context(errors).sendall(json.dumps([asdict(limits), scratch]).encode())
        drainer = threading.Thread(target=drain, args=(errors.makefile("rb"), self.output), daemon=True)
        drainer.start()
        self._on_close.callback(drainer.join, 5)
        self._on_close.callback(_hang_up, errors)
        try:
            with its_stream, its_errors:
                _FORKER.fork(its_stream, its_errors)
        except BaseException:
            self.close()
            raise


def _hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_WR)
