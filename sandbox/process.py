"""A running process as the host sees it: a stream to talk over, its other output, and a way to end it."""

import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory
from typing import IO

from sandbox import wire
from sandbox.output import Output
from schemes.errors import Fault

CHUNK_BYTES = 1 << 16
BROKEN = (EOFError, OSError, wire.Garbled)  # What a failed exchange raises; `TimeoutError` is an `OSError`.
_START_SECONDS = 180.0
_ENDING_SECONDS = 2.0
_LONGEST_WAIT = 1e8  # Sockets refuse an infinite time-out.


class Process:
    """Deadlines are readings of `time.monotonic`, so a trickle of bytes cannot stretch one."""

    def __init__(self, stream: socket.socket) -> None:
        self.output = Output()  # Standard error.
        self._on_close = ExitStack()
        self._on_close.enter_context(stream)
        self._stream = stream
        self._closing = threading.Lock()

    def send(self, kind: wire.Kind, arrays: Sequence[wire.Array], deadline: float) -> None:
        self._until(deadline).sendall(wire.encode(kind, arrays))

    def receive(self, most_bytes: int, deadline: float) -> tuple[wire.Kind, list[wire.Array]]:
        return wire.receive(wire.filler(lambda buffer: self._read_into(buffer, deadline)), most_bytes)

    def await_ready(self, what: str, seconds: float = _START_SECONDS) -> None:
        """No foreign code has run yet, so a failure is ours, and its output is safe to show."""
        try:
            self.receive(0, time.monotonic() + seconds)
        except BaseException as error:
            self.close()
            if isinstance(error, BROKEN):
                raise Fault(f"{what} did not start. Run `automark doctor`.\n{self.output.text()}".strip()) from error
            raise

    def await_end(self) -> None:
        """Wait a moment for a process that is ending, since its last output can arrive after its last message."""
        deadline, discarded = time.monotonic() + _ENDING_SECONDS, memoryview(bytearray(CHUNK_BYTES))
        with suppress(*BROKEN):
            while self._read_into(discarded, deadline):
                pass

    def check_machine(self) -> None:
        """Raise `Fault` if the stream broke through no act of the process."""

    def close(self) -> None:
        """End the process and all that it started. Any thread may call this, at any time."""
        with self._closing:
            with suppress(OSError):
                self._stream.shutdown(socket.SHUT_RDWR)  # Wakes a thread that waits on it.
            self._on_close.close()

    def _read_into(self, buffer: memoryview, deadline: float) -> int:
        return self._until(deadline).recv_into(buffer)

    def _until(self, deadline: float) -> socket.socket:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._stream.settimeout(min(left, _LONGEST_WAIT))
        return self._stream


class ChildProcess(Process):
    """A child of this process, in a session of its own so that it cannot reach the terminal."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], own_scratch: bool = False) -> None:
        ours, theirs = socket.socketpair()
        super().__init__(ours)
        if own_scratch:  # A killed process cannot remove its own temporary files.
            scratch = TemporaryDirectory(prefix="automark-", ignore_cleanup_errors=True)
            env = {**env, "TMPDIR": self._on_close.enter_context(scratch)}
        with theirs:
            try:
                self._child = subprocess.Popen(
                    command,
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=subprocess.PIPE,
                    env=env,
                    start_new_session=True,
                )
            except OSError as error:
                self.close()
                raise Fault(f"Cannot start {command[0]}: {error.strerror}.") from error
        self._drainer = threading.Thread(target=drain, args=(self._child.stderr, self.output), daemon=True)
        self._drainer.start()
        self._on_close.callback(self._kill)

    def _kill(self) -> None:
        # The child is reaped only here, so until now nothing else can have taken its id.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        self._drainer.join(timeout=5)


def drain(stream: IO[bytes], output: Output) -> None:
    with stream, suppress(ConnectionError):
        while chunk := os.read(stream.fileno(), CHUNK_BYTES):
            output.add(chunk)
