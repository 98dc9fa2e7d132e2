"""What the host does with a workspace: it keeps it within its quota, and reads its journal.

An agent can plant links and pipes there, so nothing here follows a link or waits for a file.
"""

import os
import shutil
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.agents.base import JOURNAL
from harness.cancellation import Cancellation
from schemes.errors import Fault

GIB = 1 << 30
MOST_JOURNAL_BYTES = 100_000
_CHECK_SECONDS, _COUNT_SECONDS = 0.1, 30
_BLOCK, _LEAST_FILE = 512, 4096  # An empty file counts too, as a disk can also run out of those.
_RESERVE = GIB // 2  # Left for the database.


def read_journal(workspace: Path) -> str:
    """The end of the journal, or nothing if that is not an ordinary file."""
    with suppress(OSError), open(workspace / JOURNAL, "rb", opener=_open_itself) as file:
        if stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
            file.seek(max(status.st_size - MOST_JOURNAL_BYTES, 0))
            return file.read(MOST_JOURNAL_BYTES).decode(errors="replace")
    return ""


@contextmanager
def within_quota(workspace: Path, quota: int, cancellation: Cancellation) -> Iterator[None]:
    """Inside the block, `cancellation` fires with a `Fault` if the workspace passes `quota` bytes or fills the disk."""
    over = threading.Event()

    def watch(free_at_count: int, room: int) -> None:
        counted = time.monotonic()
        while not over.wait(_CHECK_SECONDS):
            # Asking the disk is instant, so the files are counted only when they could have grown by enough.
            free = shutil.disk_usage(workspace).free
            if free_at_count - free > room or time.monotonic() - counted > _COUNT_SECONDS:
                free_at_count, room, counted = free, _room(workspace, quota), time.monotonic()
            if free < _RESERVE:  # It also catches what a count misses, such as a deleted file that is still open.
                raise Fault(f"The disk under {workspace} is nearly full. Make room.")

    def watch_and_report(*start: int) -> None:
        try:
            watch(*start)
        except Fault as fault:
            cancellation.fire(fault)

    start = shutil.disk_usage(workspace).free, _room(workspace, quota)
    threading.Thread(target=watch_and_report, args=start, daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _room(workspace: Path, quota: int) -> int:
    if (used := _size(workspace)) > quota:
        raise Fault(
            f"The workspace {workspace} holds {used / GIB:.2f} GiB, and its quota is {quota / GIB:.2f}. "
            "Delete some of it, or raise `sandbox.workspace_gib` in the campaign file."
        )
    return quota - used


def _size(workspace: Path) -> int:
    total, folders = 0, [str(workspace)]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                with suppress(OSError):  # Files come and go meanwhile.
                    total += max(entry.stat(follow_symlinks=False).st_blocks * _BLOCK, _LEAST_FILE)
                    folders += [entry.path] * entry.is_dir(follow_symlinks=False)
    return total


def _open_itself(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
