"""An executor is a long-lived process of the grader's own, on this machine or another, that runs functions for it."""

import multiprocessing
import os
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing.util import Finalize
from typing import Any


class Lost(Exception):
    """An executor died or cannot be reached. What it was doing can be done again elsewhere."""


class Executor(ABC):
    """A process that runs functions for the grader."""

    name: str
    slots: int  # How many calls it takes at once.

    @abstractmethod
    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Raises what the function raises, or `Lost`. Everything travels by pickle, and none of it is a scheme's."""

    @abstractmethod
    def close(self) -> None: ...


class LocalExecutor(Executor):
    """An executor on this machine, with `env` added to its environment."""

    slots = 1

    def __init__(self, name: str, env: Mapping[str, str]) -> None:
        self.name = name
        # CUDA does not survive a fork.
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _settle_in, (env,))

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            running = self._process.submit(function, *arguments)
        except RuntimeError:
            raise Lost("Its process has ended.") from None
        try:
            return running.result()
        except BrokenExecutor:
            raise Lost("Its process was killed, perhaps for lack of memory.") from None

    def close(self) -> None:
        self._process.shutdown(cancel_futures=True)


def _settle_in(env: Mapping[str, str]) -> None:
    os.environ.update(env)
    os.dup2(2, 1)  # The grader's standard output may be JSON.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the grader to act on.
    # On its way out a process waits for its children, and vLLM's would wait for it in turn.
    Finalize(None, _end_children, exitpriority=0)
    threading.Thread(target=_end_with_the_grader, daemon=True).start()


def _end_with_the_grader() -> None:
    """A killed grader must not leave a model on its GPU."""
    grader = multiprocessing.parent_process()
    assert grader
    grader.join()
    _end_children()
    os._exit(1)


def _end_children() -> None:
    for child in multiprocessing.active_children():
        child.terminate()
