"""Nothing outlives the host, and the limits do not depend on who the host is."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox.access import NOBODY
from schemes.paths import cache_folder
from tests.sandbox.processes import eventually, running

CHECKOUT = Path(__file__).parents[2]
HOST = """
import os, sys, threading
from sandbox import WorkerLimits, Workers, choose_backend
from tests.sandbox.samples import KEYS, TEXT, scheme

name, marker = os.environ["BACKEND"], int(os.environ["MARKER"])
backend = choose_backend(name) if name else None
if backend:
    box = backend.start(label="test-kill")
    box.run(f"setsid sleep {marker} &", 60)
workers = Workers(backend, "test-kill", WorkerLimits(call_seconds=marker), trust=not backend)
runner = workers.open(scheme(detect="while True: pass"), None)
threading.Timer(0.3, print, ["busy"], {"flush": True}).start()
runner.detect([TEXT], [KEYS])
"""


def test_nothing_survives_a_killed_host(any_backend):
    marker = str(random.randrange(10**6, 10**7))  # It shows in the arguments of the job and of the worker.
    env = {**os.environ, "BACKEND": any_backend.name if any_backend else "", "MARKER": marker}
    with subprocess.Popen([sys.executable, "-c", HOST], cwd=CHECKOUT, env=env, stdout=subprocess.PIPE) as host:
        try:
            assert host.stdout.readline() == b"busy\n"
            assert running(marker) >= (3 if any_backend else 2)
        finally:
            host.kill()
    eventually(lambda: not running(marker))


@pytest.mark.skipif(os.geteuid() != 0, reason="The other tests already run as an ordinary user.")
def test_bubblewrap_confines_for_an_ordinary_user_too(bubblewrap, tmp_path):
    cache = tmp_path / "cache"
    for name in "kernels", "sandbox-kernels":
        shutil.copytree(cache_folder() / name, cache / name, ignore=shutil.ignore_patterns("*.tmp.*"))
    subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", cache], check=True)
    # Python and the checkout may lie under root's home, so the user gets a view of the machine with a way to them.
    needed = sorted({Path(sys.base_prefix).resolve(), Path(sys.prefix), CHECKOUT})
    links = {Path(sys.base_prefix)} - set(needed)  # As pyenv may make.
    closed = {parent for path in (*needed, *links) for parent in path.parents if not parent.stat().st_mode & 0o001}
    view = ["bwrap", "--dev-bind", "/", "/", "--perms", "1777", "--tmpfs", "/tmp", "--dir", "/tmp/home"]
    view += [word for parent in sorted(closed) for word in ("--tmpfs", parent)]
    view += [word for path in needed for word in ("--dir", path.parent, "--bind", path, path)]
    view += [word for link in links for word in ("--dir", link.parent, "--symlink", link.resolve(), link)]
    view += ["--bind", cache, cache_folder(), "--chdir", CHECKOUT, "--setenv", "HOME", "/tmp/home"]
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    chosen = "bubblewrap and (limits or worker_sees or survives or mounts)"
    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/sandbox", "-k", chosen]
    done = subprocess.run([*view, *user, *tests], capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout + done.stderr
