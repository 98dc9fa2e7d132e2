"""Process 1 of an agent's sandbox: runs commands for the host, and ends the sandbox when the host is gone."""

import ctypes
import fcntl
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from sandbox.guard import shield_memory
from sandbox.inside import Host, copy_kernels
from sandbox.plan import SCRATCH
from sandbox.process import CHUNK_BYTES
from sandbox.wire import Kind, from_bytes

_PR_SET_CHILD_SUBREAPER = 36
_MFD_CLOEXEC = 1
_TICK_SECONDS = 0.02
_IDLE_TICK_SECONDS = 1.0
_CANNOT_RUN = 126
_PROGRAMS = {
    "automark": """-P -c 'import sys; sys.argv[0] = "automark"; from harness.cli import main; sys.exit(main())'""",
    "pip": "-m pip",
    "python": "",
    "python3": "",
}


class Server:
    def __init__(self) -> None:
        self._host = Host()
        self._background: set[int] = set()  # Pipes of finished commands. A job would die if its pipe closed.

    def serve(self) -> None:
        self._host.send(Kind.READY)
        while True:
            while not self._wait_for(self._host.fileno(), _IDLE_TICK_SECONDS):
                _reap()
            _, (script, timeout) = self._host.receive()
            try:
                ending = self._run(script.tobytes(), time.monotonic() + timeout.item())
            except OSError as error:
                # Background jobs have used up the processes or the memory, so no command could end them.
                with suppress(ProcessLookupError):
                    os.kill(-1, signal.SIGKILL)
                self._forward(f"Cannot run the command: {error.strerror}. All jobs were ended; try again.\n".encode())
                ending = _CANNOT_RUN, False
            self._host.send(Kind.DONE, [np.array(ending, dtype=np.int64)])

    def _run(self, script: bytes, deadline: float) -> tuple[int, bool]:
        _reap()
        shell, pipe = _start_shell(script)
        timed_out = False
        while (status := _reap().get(shell.pid)) is None:
            if self._wait_for(pipe, _TICK_SECONDS) and not self._forward(os.read(pipe, CHUNK_BYTES)):
                time.sleep(_TICK_SECONDS / 10)  # The pipe closed a moment before the shell ends.
            if not timed_out and (timed_out := time.monotonic() > deadline):
                _kill_tree(shell.pid)
        shell.returncode = status
        # Only what is in the pipe now: a background job may write for ever.
        for _ in range(max(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) // CHUNK_BYTES, 1)):
            if self._wait_for(pipe, 0):
                self._forward(os.read(pipe, CHUNK_BYTES))
        self._background.add(pipe)
        return (status if status >= 0 else 128 - status), timed_out

    def _wait_for(self, wanted: int, seconds: float) -> bool:
        """Whether `wanted` can be read. Meanwhile, discard background output and watch for the host's end."""
        poll = select.poll()
        poll.register(self._host, 0)
        for descriptor in (wanted, *self._background):
            poll.register(descriptor, select.POLLIN)
        events = dict(poll.poll(1000 * seconds))
        if events.get(self._host.fileno(), 0) & select.POLLHUP:
            sys.exit()
        for pipe in self._background & events.keys():
            if not os.read(pipe, CHUNK_BYTES):
                self._background.remove(pipe)
                os.close(pipe)
        return wanted in events

    def _forward(self, chunk: bytes) -> bool:
        if chunk:
            self._host.send(Kind.OUTPUT, [from_bytes(chunk)])
        return bool(chunk)


def _start_shell(script: bytes) -> tuple[subprocess.Popen[bytes], int]:
    """The script is a file in memory, since an argument holds only 128 KiB and the disk may be full."""
    reader, writer = os.pipe()
    with os.fdopen(_file_in_memory(), "wb") as file, os.fdopen(writer, "wb") as output:
        file.write(script)
        file.flush()
        try:
            shell = subprocess.Popen(
                ["/bin/bash", f"/proc/self/fd/{file.fileno()}"],
                stdout=output,
                stderr=output,
                pass_fds=[file.fileno()],
                start_new_session=True,
                preexec_fn=_adopt_orphans,
            )
        except BaseException:
            os.close(reader)
            raise
    return shell, reader


def _file_in_memory() -> int:
    """Python has `os.memfd_create` only if it was built against a recent C library, which conda's is not."""
    if (file := ctypes.CDLL(None, use_errno=True).memfd_create(b"command", _MFD_CLOEXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(file)


def _adopt_orphans() -> None:
    """While the shell lives, all that it starts stays below it, even after setsid or a double fork."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def _kill_tree(shell: int) -> None:
    """The shell is stopped, and killed last: it adopts the children of each process that dies."""
    os.killpg(shell, signal.SIGSTOP)
    while children := list(_living_children(shell)):
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
    os.kill(shell, signal.SIGKILL)


def _living_children(parent: int) -> Iterator[int]:
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, IndexError):
            fields = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()
            state, its_parent, threads = fields[0], int(fields[1]), int(fields[17])
            if its_parent == parent and (state != b"Z" or threads > 1):
                yield int(name)


def _reap() -> dict[int, int]:
    """The exit status of each child that has ended. Process 1 inherits every orphan."""
    ended = {}
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
    return ended


def _install_programs() -> None:
    folder = Path(SCRATCH, ".bin")
    folder.mkdir()
    for name, arguments in _PROGRAMS.items():
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {arguments} "$@"\n')
        (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    os.environ.update(PIP_USER="1", PIP_BREAK_SYSTEM_PACKAGES="1")


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("This runs only as process 1 of a sandbox.")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Process 1 gets no signal for which it has no handler.
    shield_memory()
    with suppress(OSError):  # An earlier agent may have spoilt a cache that lasts. That only costs time.
        copy_kernels()
    _install_programs()
    Server().serve()
