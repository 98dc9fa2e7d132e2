"""Where shards run. A shard is plain data with its own secret, so its result does not depend on who runs it."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Literal, Protocol, Self

from schemes.progress import Progress
from schemes.runner import OpenRunner, Runner
from verifier.materials import Materials

# A runner serves one role, so nothing passes from generation to detection. A `fresh` one serves a single shard.
Role = Literal["generation", "detection", "fresh"]


class Scheduler(Protocol):
    """Runs the shards of a check, on this machine or on many."""

    def map[Shard, Result](
        self, task: Callable[[Runner, Materials, Shard], Result], shards: Iterable[Shard], role: Role
    ) -> Iterator[Result]:
        """Run `task` on each shard. Results come in order, and only a few shards are held at once."""


class RunnerPool:
    """Runs shards on one machine, for any number of threads. Each thread drives runners of its own."""

    def __init__(self, open_runner: OpenRunner, materials: Materials) -> None:
        self._open_runner, self._materials = open_runner, materials
        self._runners: dict[tuple[int, Role], Runner] = {}

    def run[Shard, Result](
        self, shard: Shard, task: Callable[[Runner, Materials, Shard], Result], role: Role
    ) -> Result:
        """Run `task` on one shard, with this thread's runner for the `role`."""
        if role == "fresh":
            with self._open_runner() as runner:
                return task(runner, self._materials, shard)
        slot = threading.get_ident(), role
        if slot not in self._runners:
            self._runners[slot] = self._open_runner()
        return task(self._runners[slot], self._materials, shard)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for runner in self._runners.values():
            runner.close()


class LocalScheduler(RunnerPool):
    """Runs shards on this machine, `size` at a time. Threads suffice, as the work is in workers and kernels."""

    def __init__(self, open_runner: OpenRunner, materials: Materials, size: int) -> None:
        super().__init__(open_runner, materials)
        self._threads, self._size = ThreadPoolExecutor(size, thread_name_prefix="verifier"), size

    def map[Shard, Result](
        self, task: Callable[[Runner, Materials, Shard], Result], shards: Iterable[Shard], role: Role
    ) -> Iterator[Result]:
        return in_order(self._threads, lambda shard: self.run(shard, task, role), shards, 2 * self._size)

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)
        super().__exit__()


def in_order[Shard, Result](
    threads: Executor, run: Callable[[Shard], Result], shards: Iterable[Shard], ahead: int
) -> Iterator[Result]:
    """Yield `run(shard)` for each shard, in order. Unlike `Executor.map`, it holds only `ahead` more at once."""
    pending: deque[Future[Result]] = deque()
    for shard in shards:
        pending.append(threads.submit(run, shard))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def tracked[Result](results: Iterable[Result], task: str, total: int, progress: Progress) -> Iterator[Result]:
    progress(task, 0, total)
    for done, result in enumerate(results, 1):
        yield result
        progress(task, done, total)
