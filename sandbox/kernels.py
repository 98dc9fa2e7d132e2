"""Gives sandboxes the library's kernels, from a cache that none of them can write to."""

import hashlib
import platform
import shutil
from collections.abc import Callable
from pathlib import Path

from sandbox.plan import KERNELS, Mount, Plan, Role
from sandbox.process import Process
from schemes.compiled import compile_kernels, kernel_folder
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

    ours = kernel_folder()
    # The host's name stands for its processor, since homes can be shared.
    name = hashlib.sha256(repr([environment, platform.node(), ours.name]).encode()).hexdigest()[:16]
    folder = cache_folder() / "sandbox-kernels" / name
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            # The host needs them too. The sandbox then compiles only what its own Python or processor cannot use.
            compile_kernels()
            _copy_for_all(ours, draft / ours.parent.name / ours.name, draft)
            mounts, env = [Mount(draft, KERNELS, writable=True)], {CACHE_VARIABLE: str(KERNELS)}
            process = spawn(Plan(Role.WORKER, ["-c", _WARM_UP], label, mounts=mounts, env=env))
            process.await_ready("The sandbox that compiles the kernels", _COMPILE_SECONDS)
            process.close()
            draft.rename(folder)
    return folder


def _copy_for_all(source: Path, target: Path, top: Path) -> None:
    """Every sandbox may have a user of its own. The grader's kernels stay behind, as do half-written files."""
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("evaluator", "verifier", "lock", "*.tmp.*"))
    for path in top, *top.rglob("*"):
        path.chmod(0o755)
