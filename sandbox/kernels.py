"""Compiles the library's kernels once, in a sandbox that holds no foreign code, for all later ones to read."""

import hashlib
import platform
import shutil
from collections.abc import Callable
from pathlib import Path

import schemes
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

    folder = cache_folder() / "sandbox-kernels" / _fingerprint(environment)
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            draft.chmod(0o755)
            mounts, env = [Mount(draft, KERNELS, writable=True)], {CACHE_VARIABLE: str(KERNELS)}
            process = spawn(Plan(Role.WORKER, ["-c", _WARM_UP], label, mounts=mounts, env=env))
            process.await_ready("The sandbox that compiles the kernels", _COMPILE_SECONDS)
            process.close()
            draft.rename(folder)
    return folder


def _fingerprint(environment: str) -> str:
    """What numba's own keys depend on. The host's name stands for its processor, since homes can be shared."""
    sources = sorted(Path(schemes.__file__).parent.rglob("*.py"))
    kernels = [path for path in sources if path.stem == "warmup" or b"schemes.jit" in path.read_bytes()]
    stamps = [(path.name, path.stat().st_mtime_ns, path.stat().st_size) for path in kernels]
    return hashlib.sha256(repr([environment, platform.node(), stamps]).encode()).hexdigest()[:16]
