import ctypes
import multiprocessing
import os
import select
import signal
import subprocess
import sys
from contextlib import closing, nullcontext
from functools import partial

import pytest

from harness.grading.distributed.executors import LocalExecutor
from harness.grading.distributed.pool import MOST_LOSSES, Pool, Session
from schemes.errors import BadInput, Fault, SchemeFailure


def pool_of(*names, greet=lambda executor: None):
    return closing(Pool(lambda: {name: partial(LocalExecutor, name, {"EXECUTOR": name}) for name in names}, greet))


def square(doomed, number):
    if os.environ["EXECUTOR"] == doomed:
        os.kill(os.getpid(), signal.SIGKILL)
    if number < 0:
        raise SchemeFailure("Negative.", "A traceback.")
    return number**2, os.environ["EXECUTOR"]


def test_work_is_shared_and_kept_in_order_and_outlives_an_executor(caplog):
    with pool_of("a", "b") as pool:
        assert pool.check() == ["a", "b"]
        for doomed, survivors in (None, {"a", "b"}), ("b", {"a"}):
            with Session(pool, nullcontext(doomed)) as session:
                squares, executors = zip(*session.map(square, range(40)), strict=True)
                assert squares == tuple(number**2 for number in range(40)) and set(executors) == survivors
                with pytest.raises(SchemeFailure) as failure:
                    list(session.map(square, [-1]))
                assert failure.value.detail == "A traceback."
    assert caplog.messages == ["Lost b. Its work is done again elsewhere."]


def test_a_piece_that_kills_every_executor_is_our_fault():
    lost = pytest.raises(Fault, match=f"lost {MOST_LOSSES} times")
    with pool_of("a") as pool, Session(pool, nullcontext("a")) as session, lost:
        list(session.map(square, [1]))


def test_an_executor_that_fails_its_greeting_is_named_and_gets_no_work():
    def greet(executor):
        raise BadInput("It has no sandbox.")

    with pool_of("a", greet=greet) as pool:
        with pytest.raises(Fault, match="a: It has no sandbox"):
            pool.check()
        with Session(pool, nullcontext()) as session, pytest.raises(Fault, match=r"Nothing is left.*no sandbox"):
            list(session.map(square, [1]))


def start_a_child():
    child = multiprocessing.get_context("spawn").Process(target=signal.pause)
    child.start()
    return child.pid


def test_an_executor_closes_although_its_engine_has_processes_of_its_own():
    executor = LocalExecutor("a", {})
    child = executor.call(start_a_child)
    executor.close()
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


PIDFD_OPEN = 434  # Not every build of Python has `os.pidfd_open`.


@pytest.mark.skipif(sys.platform != "linux", reason="It waits on a process that is no child.")
def test_an_executor_ends_with_a_killed_grader():
    code = "import os; from harness.grading.distributed.executors import *; executor = LocalExecutor('a', {})"
    code += "; print(executor.call(os.getpid), flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as grader:
        executor = ctypes.CDLL(None).syscall(PIDFD_OPEN, int(grader.stdout.readline()), 0)
        assert not select.select([executor], [], [], 0)[0]
        grader.kill()
        assert select.select([executor], [], [], 60)[0]
        os.close(executor)
