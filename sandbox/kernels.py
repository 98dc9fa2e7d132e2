"""Gives sandboxes the library's kernels, compiled where no foreign code has run."""

import hashlib
import platform
import shutil
from collections.abc import Callable
from pathlib import Path

from sandbox.plan import KERNELS, Mount, Plan, Role
from sandbox.process import Process
from schemes.paths import CACHE_VARIABLE, cache_folder

_COMPILE_SECONDS = 900
_WARM_UP = """
import os
os.umask(0o022)
from sandbox.inside import Host, wire
from schemes.warmup import warm_up
host = Host()
warm_up()
host.send(wire.Kind.READY)
"""


def compiled_kernels(environment: str, spawn: Callable[[Plan], Process], label: str) -> Path:
    """The folder for this environment, filled if it is new. A stale one only costs time: numba checks each entry."""
    from filelock import FileLock

    from schemes.jit import kernel_folder
    from schemes.warmup import warm_up

    ours = kernel_folder()
    # The host's name stands for its processor, since homes can be shared.
    name = hashlib.sha256(repr([environment, platform.node(), ours.name]).encode()).hexdigest()[:16]
    folder = cache_folder() / "sandbox-kernels" / name
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.parent / "lock"):
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            # The host needs them too. The sandbox then compiles only what its own Python or processor cannot use.
            warm_up()
            _copy_for_all(ours / "schemes", draft / ours.parent.name / ours.name / "schemes", draft)
            mounts, env = [Mount(draft, KERNELS, writable=True)], {CACHE_VARIABLE: str(KERNELS)}
            process = spawn(Plan(Role.WORKER, ["-c", _WARM_UP], label, mounts=mounts, env=env))
            process.await_ready("The sandbox that compiles the kernels", _COMPILE_SECONDS)
            process.close()
            draft.rename(folder)
    return folder


def _copy_for_all(source: Path, target: Path, top: Path) -> None:
    """Every sandbox may have a user of its own. Files that another process is still writing are left out."""
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.tmp.*"))
    for path in top, *top.rglob("*"):
        path.chmod(0o755)
