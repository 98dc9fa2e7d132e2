"""Runs a worker, and ends it when the host is gone. A script that imports nothing of ours, to start fast.

In a sandbox this is process 1, which nothing inside can stop or kill, and whose end is the end of all the others.
"""

import ctypes
import os
import select
import signal
import sys
import time

_PR_SET_DUMPABLE = 4
_CHECK_SECONDS = 0.2


def shield_memory() -> None:
    """Keep processes of the same user from tracing this one, or opening its memory and its files."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0))


def _report_end(*_: object) -> None:
    if status := os.waitstatus_to_exitcode(os.wait()[1]):
        sys.stderr.write(f"[Ended by signal {-status}]\n" if status < 0 else f"[Exit status {status}]\n")
    sys.exit()


def _await_host_end(parent: int) -> None:
    if os.getpid() == 1:
        stream = select.poll()
        stream.register(0, select.POLLHUP)
        stream.poll()
    else:  # A plain process, perhaps on macOS, where poll cannot wait for a hang-up alone.
        while os.getppid() == parent:
            time.sleep(_CHECK_SECONDS)


def main(arguments: list[str]) -> None:
    shield_memory()
    parent = os.getppid()
    signal.signal(signal.SIGCHLD, _report_end)
    try:
        os.posix_spawn(sys.executable, [sys.executable, *arguments], os.environ)
        _await_host_end(parent)
    finally:
        if os.getpid() != 1:
            os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])
