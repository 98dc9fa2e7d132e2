"""Who a sandbox runs as, and which of the host's files it may be given."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from sandbox.plan import Mount
from schemes.errors import BadInput
from schemes.paths import cache_folder

NOBODY = 65534


def host_is_root() -> bool:
    return os.geteuid() == 0


def sandbox_user() -> tuple[int, int]:
    """The host's own user and group, unless that is root."""
    return (NOBODY, NOBODY) if host_is_root() else (os.geteuid(), os.getegid())


def admit(mounts: Sequence[Mount], private: Sequence[Path]) -> None:
    """Refuse a mount that is missing or would show something private, and hand writable ones to the sandbox's user."""
    for mount in mounts:
        source = mount.source.resolve()
        if not source.exists():
            raise BadInput(f"Cannot mount {mount.source} in the sandbox: it does not exist.")
        for path in (cache_folder(), Path.home(), *private):
            if path.resolve().is_relative_to(source):
                raise BadInput(f"Cannot mount {source} in the sandbox: it holds {path}. Mount the parts needed singly.")
        if host_is_root() and not mount.writable and not _sandbox_can_read(source):
            raise BadInput(f"The sandbox never runs as root, so it cannot read {source}. Run `chmod -R a+rX` on it.")
    for mount in mounts:
        if host_is_root() and mount.writable:
            _hand_over(mount.source.resolve())


def _sandbox_can_read(path: Path) -> bool:
    status = path.stat()
    return status.st_uid == NOBODY or bool(status.st_mode & stat.S_IROTH)


def _hand_over(path: Path) -> None:
    """Links are never followed: an earlier agent may have left one that points at a file of the host."""
    os.chown(path, NOBODY, NOBODY)
    for _, folders, files, parent in os.fwalk(path):
        for name in folders + files:
            os.chown(name, NOBODY, NOBODY, dir_fd=parent, follow_symlinks=False)
