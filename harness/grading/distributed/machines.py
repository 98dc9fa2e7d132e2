"""Decides where a profile's work runs: in this process, in one process for each GPU, or on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

from evaluator.engines.pool import EnginePool
from harness.grading.code import code_digest
from harness.grading.distributed.cluster import Cluster
from harness.grading.distributed.engines import DistributedEngines, EngineSpec
from harness.grading.distributed.executors import Executor, LocalExecutor
from harness.grading.distributed.pool import Places, Pool, Session
from harness.grading.profile import Profile
from harness.grading.scheme_under_test import SchemeUnderTest, backend_here, worker_count
from sandbox.gpus import card_of
from schemes.errors import BadInput
from schemes.progress import Progress
from verifier.materials import Materials
from verifier.scheduler import LocalScheduler, Role, RunnerPool, Scheduler

_GRADING_CODE = ("schemes", "sandbox", "verifier", "evaluator", "harness/grading")


class Machines:
    """Provides a profile's engines and its scheduler for shards. Nothing starts until it is needed.

    `sandbox` names the back end that confines schemes, which each node must have.
    """

    def __init__(self, profile: Profile, sandbox: str | None, progress: Progress) -> None:
        self._profile, self._sandbox, self._progress = profile, sandbox, progress
        self._pools: list[Pool] = []

    @cached_property
    def engines(self) -> EnginePool:
        profile = self._profile
        if not profile.is_distributed:
            return EnginePool(profile.evaluation, profile.gpus, self._progress)
        return DistributedEngines(self._engine_spec, self._engine_pool, self._progress)

    @contextmanager
    def scheduler(self, scheme: SchemeUnderTest, materials: Materials, here: bool = False) -> Iterator[Scheduler]:
        """With `here`, the work is too small to be worth sending the materials out."""
        if here or not self._profile.ray:
            with LocalScheduler(scheme.open, materials, worker_count(self._profile.workers)) as scheduler:
                yield scheduler
        else:
            with Session(self._shard_pool, RunnerPool(scheme.open, materials)) as session:
                yield _ClusterScheduler(session)

    def count_engines(self) -> int:
        return len(self._engine_places())

    def check(self) -> None:
        """Fail now if a GPU or a node would fail later. Call it once `engines` has found every model."""
        profile = self._profile
        if not profile.ray:
            EnginePool(profile.evaluation, profile.gpus, self._progress).check()
            return
        self._engine_pool.refresh()  # So that they start at the same time.
        if not self._shard_pool.check():
            raise BadInput("No node of the Ray cluster offers a core. Start one with `ray start --address`.")
        if not self._engine_pool.check():
            raise BadInput(
                f"No node has the {profile.evaluation.tensor_parallel} GPUs that `tensor_parallel` asks for."
            )

    def close(self) -> None:
        for pool in self._pools:
            pool.close()

    @cached_property
    def _cluster(self) -> Cluster:
        assert self._profile.ray
        return Cluster(self._profile.ray)

    @cached_property
    def _code(self) -> str:
        return code_digest(*_GRADING_CODE)

    @cached_property
    def _engine_spec(self) -> EngineSpec:
        protocol = self._profile.evaluation
        on_gpus = self._cluster.has_gpus if self._profile.ray else bool(self._profile.gpus)
        return EngineSpec(protocol, tuple(range(protocol.tensor_parallel)) if on_gpus else ())

    @cached_property
    def _shard_pool(self) -> Pool:
        return self._pool(partial(self._cluster.places_for_shards, self._profile.workers), self._greet_node)

    @cached_property
    def _engine_pool(self) -> Pool:
        return self._pool(self._engine_places, self._greet_engine if self._profile.ray else lambda executor: None)

    def _pool(self, find_places: Callable[[], Places], greet: Callable[[Executor], None]) -> Pool:
        self._pools.append(Pool(find_places, greet))
        return self._pools[-1]

    def _greet_node(self, executor: Executor) -> None:
        executor.call(_require_a_like_node, self._code, self._sandbox)

    def _greet_engine(self, executor: Executor) -> None:
        self._greet_node(executor)
        revisions = {name: folder.revision for name, folder in self.engines.folders.items()}
        executor.call(self._engine_spec.require, revisions)

    def _engine_places(self) -> Places:
        profile, settings = self._profile, {}
        if profile.ray:
            return self._cluster.places_for_engines(profile.evaluation.tensor_parallel)
        for group in profile.gpu_groups:
            settings[f"GPU {'+'.join(map(str, group))}"] = {"CUDA_VISIBLE_DEVICES": ",".join(map(card_of, group))}
        if not profile.gpus:
            threads = os.environ.get("OMP_NUM_THREADS") or str(max(worker_count(None) // profile.cpu_engines, 1))
            settings = {f"engine {number + 1}": {"OMP_NUM_THREADS": threads} for number in range(profile.cpu_engines)}
        return {name: partial(LocalExecutor, name, env) for name, env in settings.items()}


class _ClusterScheduler:
    def __init__(self, session: Session) -> None:
        self._session = session

    def map(self, task: Callable[..., Any], shards: Iterable[Any], role: Role) -> Iterator[Any]:
        return self._session.map(partial(RunnerPool.run, task=task, role=role), shards)


def _require_a_like_node(code: str, sandbox: str | None) -> None:
    if code != code_digest(*_GRADING_CODE):
        raise BadInput("It has another version of automark than the grader. Install the same one on every node.")
    if backend := backend_here(sandbox):
        backend.prepare()
