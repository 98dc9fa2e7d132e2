"""Where the kernels' machine code is cached. Finding it loads no numba."""

import hashlib
from functools import cache
from pathlib import Path

from schemes.errors import Fault, SchemeFailure
from schemes.paths import cache_folder
from schemes.progress import Progress, silent


@cache
def kernel_folder() -> Path:
    """Named after all the sources, since numba keeps stale code when a function in another file changes."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        if b"schemes.jit" in (content := source.read_bytes()):
            digest.update(content)
    return cache_folder() / "kernels" / digest.hexdigest()[:16]


def compile_kernels(progress: Progress = silent) -> None:
    """Fill the folder, once. Otherwise many workers would each compile the same, within their time limit."""
    if (done := kernel_folder() / "complete").exists():
        return
    from filelock import FileLock

    from schemes.warmup import warm_up

    done.parent.mkdir(parents=True, exist_ok=True)
    progress("Compiling kernels", 0, 1)
    with FileLock(done.with_name("lock")):
        try:
            if not done.exists():  # Another process may have held the lock.
                warm_up()
        except SchemeFailure as failure:  # The schemes are ours, so the machine is at fault.
            raise Fault(f"Cannot compile the kernels into {done.parent}: {failure.__cause__}") from failure
        done.touch()
    progress("Compiling kernels", 1, 1)
