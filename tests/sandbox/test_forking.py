"""Workers for schemes without code are forked, and still have limits and an end."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from sandbox import WorkerLimits, Workers
from schemes.contract import Text
from schemes.errors import SchemeFailure
from schemes.spec import read_spec
from tests.sandbox.processes import eventually
from tests.sandbox.samples import KEYS, exercise

HOST = """
import threading, numpy as np
from sandbox import Workers
from schemes import Text
from schemes.spec import read_spec

runner = Workers(None).open(read_spec("core"), None)
threading.Timer(0.3, print, ["busy"], {"flush": True}).start()
runner.detect([Text(np.arange(10**6))], [np.arange(10**6, dtype=np.uint64)])
"""


def children(pid):
    found = subprocess.run(["pgrep", "-P", str(pid), "-f", "fork_server"], capture_output=True, text=True)
    return [int(line) for line in found.stdout.split()]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state[:1] not in ("", "Z")


def test_one_that_takes_too_long_is_ended_and_leaves_no_files(tmp_path, monkeypatch):
    exercise(Workers(None), read_spec("core"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (parent,) = children(os.getpid())
    others = children(parent)
    runner = Workers(None, limits=WorkerLimits(call_seconds=1)).open(read_spec("core"), None)
    (worker,) = set(children(parent)) - set(others)
    assert list(tmp_path.rglob("*.yaml"))
    with pytest.raises(SchemeFailure, match="more than 1 seconds in detect"):
        runner.detect([Text(np.arange(10**6))], [np.arange(10**6, dtype=np.uint64)])
    eventually(lambda: not is_running(worker), patience=10)
    assert not list(tmp_path.iterdir())


def test_its_memory_is_limited():
    keys = np.arange(10**7, dtype=np.uint64)
    with Workers(None, limits=WorkerLimits(memory_bytes=1 << 30)).open(read_spec("core"), None) as runner:
        assert len(runner.detect([Text(np.arange(2))], [keys])[0]) == len(keys)
        with pytest.raises(SchemeFailure) as failure:
            runner.detect([Text(np.arange(2))] * 20, [keys] * 20)
    assert "MemoryError" in failure.value.detail


def test_a_parent_that_was_killed_is_replaced():
    exercise(Workers(None), read_spec("core"))
    (parent,) = children(os.getpid())
    os.kill(parent, signal.SIGKILL)
    eventually(lambda: not is_running(parent))
    assert len(exercise(Workers(None), read_spec("core"))) == len(KEYS)


def test_none_survives_a_killed_host():
    with subprocess.Popen([sys.executable, "-c", HOST], cwd=Path(__file__).parents[2], stdout=subprocess.PIPE) as host:
        try:
            assert host.stdout.readline() == b"busy\n"
            (parent,) = children(host.pid)
            (worker,) = children(parent)
        finally:
            host.kill()
    eventually(lambda: not is_running(parent) and not is_running(worker), patience=10)
