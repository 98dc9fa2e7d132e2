"""Who a sandbox runs as, and which of the host's files it may be given."""

import os
import stat
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from sandbox.plan import LIBRARY, Mount, Role
from schemes.errors import BadInput
from schemes.paths import cache_folder

NOBODY = 65534
PRIVATE_CORPUS = "sotu"
_PACKAGES_PARENT = Path(__file__).parents[1]  # A checkout with the secret, or site-packages with the corpus.
_OWN_PACKAGES = {
    Role.WORKER: ("schemes", "sandbox"),
    Role.AGENT: ("schemes", "sandbox", "verifier", "evaluator", "harness"),
}


def host_is_root() -> bool:
    return os.geteuid() == 0


def sandbox_user() -> tuple[int, int]:
    """The host's own user and group, unless that is root."""
    return (NOBODY, NOBODY) if host_is_root() else (os.geteuid(), os.getegid())


def own_mounts(role: Role) -> list[Mount]:
    return [Mount(_PACKAGES_PARENT / name, LIBRARY / name) for name in _OWN_PACKAGES[role]]


def private_folders() -> list[Path]:
    """No sandbox may see one of these whole."""
    corpus = find_spec(PRIVATE_CORPUS)
    corpus_folders = map(Path, corpus.submodule_search_locations or ()) if corpus else ()
    return [folder.resolve() for folder in (_PACKAGES_PARENT, cache_folder(), Path.home(), *corpus_folders)]


def admit(mounts: Sequence[Mount]) -> None:
    """Refuse a mount that is missing or would show something private, and hand writable ones to the sandbox's user."""
    private = private_folders()
    for mount in mounts:
        source = mount.source.resolve()
        if not source.exists():
            raise BadInput(f"Cannot mount {mount.source} in the sandbox: it does not exist.")
        for path in private:
            if path.is_relative_to(source):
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
