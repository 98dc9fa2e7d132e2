"""Runs a worker, and ends it when the host is gone. A script that imports nothing of ours, to start fast.

In a sandbox this is process 1, which nothing inside can stop or kill, and whose end is the end of all the others.
"""

import ctypes
import os
import select
import signal
import sys

_PR_SET_DUMPABLE = 4
_CHECK_MILLISECONDS = 200


def shield_memory() -> None:
    """Keep processes of the same user from tracing this one, or opening its memory and its files."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0))


def _report_end(*_: object) -> None:
    status = os.waitstatus_to_exitcode(os.wait()[1])
    sys.stderr.write(f"[The worker {f'was ended by signal {-status}' if status < 0 else f'exited with {status}'}.]\n")
    sys.exit()


def main(arguments: list[str]) -> None:
    shield_memory()
    parent = os.getppid()
    hang_up = select.poll()
    hang_up.register(0, 0)  # Linux reports a hang-up unasked. Elsewhere, the change of parent tells.
    signal.signal(signal.SIGCHLD, _report_end)
    try:
        os.posix_spawn(sys.executable, [sys.executable, *arguments], os.environ)
        while os.getppid() == parent and not hang_up.poll(_CHECK_MILLISECONDS):
            pass
    finally:
        if os.getpid() != 1:
            os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])
