"""The host's half of an agent's sandbox."""

import threading
import time
from dataclasses import dataclass
from typing import Self

import numpy as np

from sandbox.output import Output
from sandbox.process import BROKEN, CHUNK_BYTES, Process
from sandbox.wire import Garbled, Kind, from_bytes
from schemes.errors import BadInput, Fault

MOST_COMMAND_BYTES = 16 << 20
_GRACE_SECONDS = 30  # The sandbox enforces a time-out itself. If it has not answered by then, it is lost.


class SandboxDied(Fault):
    """The sandbox is gone, and no further command can run in it."""


@dataclass(frozen=True)
class CommandResult:
    """How a command in a sandbox ended, and what it printed."""

    exit_status: int  # 128 + n after signal n, as in a shell.
    output: str  # Standard output and error together: head and tail, as valid Unicode without NUL.
    timed_out: bool


class Sandbox:
    """An agent's confined shell, which runs one command at a time.

    Files and background jobs last between commands; `cd` and variables do not.
    """

    def __init__(self, process: Process) -> None:
        process.await_ready("The agent's sandbox")
        self._process = process
        self._running = threading.Lock()

    def run(self, command: str, timeout: float, *, most_output_bytes: int = 16_000) -> CommandResult:
        """Run a bash script. A time-out kills all that it started."""
        script = command.encode(errors="replace")
        if not timeout > 0 or len(script) > MOST_COMMAND_BYTES:
            raise BadInput(f"A command needs a time-out above 0, and at most {MOST_COMMAND_BYTES >> 20} MiB of text.")
        output = Output(most_output_bytes)
        with self._running:
            deadline = time.monotonic() + timeout + _GRACE_SECONDS
            try:
                self._send(script, timeout, deadline)
                while isinstance(event := self._next_event(deadline), bytes):
                    output.add(event)
            except BaseException:
                self.close()  # The command may still be running.
                raise
        return CommandResult(event[0], output.text(), bool(event[1]))

    def close(self) -> None:
        """End everything in the sandbox. A `run` in another thread then raises `SandboxDied`."""
        self._process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, script: bytes, timeout: float, deadline: float) -> None:
        try:
            self._process.send(Kind.RUN, [from_bytes(script), np.array([float(timeout)])], deadline)
        except BROKEN as error:
            raise self._died() from error

    def _next_event(self, deadline: float) -> bytes | list[int]:
        """A piece of output, or at last the exit status and whether time ran out."""
        try:
            match self._process.receive(2 * CHUNK_BYTES, deadline):
                case Kind.OUTPUT, [chunk]:
                    return chunk.tobytes()
                case Kind.DONE, [ending] if ending.shape == (2,) and ending.dtype == np.int64:
                    return ending.tolist()
            raise Garbled
        except BROKEN as error:
            raise self._died() from error

    def _died(self) -> SandboxDied:
        return SandboxDied("The agent's sandbox has died or stopped answering. Its workspace is kept.")
