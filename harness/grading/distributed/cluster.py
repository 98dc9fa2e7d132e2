"""Executors on a Ray cluster. This is the only module that imports Ray, and it never starts a cluster."""

import logging
import os
import pickle
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from harness.grading.distributed.executors import Executor, Lost
from harness.grading.distributed.pool import Places
from harness.grading.scheme_under_test import MOST_WORKERS
from schemes.errors import BadInput, Fault, SchemeFailure

START_SECONDS = 120
_CONNECT_SECONDS = 10
_DYING_SECONDS = 2


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    cores: int
    gpus: int


class Cluster:
    def __init__(self, address: str) -> None:
        if not find_spec("ray"):
            raise BadInput("A cluster needs an extra: pip install 'automark-harness[ray]'.")
        host, _, port = address.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()  # Ray tries for minutes.
        except OSError as error:
            raise Fault(f"No Ray cluster answers at {address}: {error}. Start it with `ray start --head`.") from None
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        import ray

        try:
            ray.init(address, ignore_reinit_error=True, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise Fault(
                f"Cannot join the Ray cluster at {address}: {error} Run automark on one of its nodes, with the same "
                "versions of Python and Ray, and the cluster's RAY_AUTH_MODE and token."
            ) from None
        self.has_gpus = any(node.gpus for node in _nodes())

    def places_for_shards(self, workers: int | None) -> Places:
        """One executor a node, to hold the materials once. It reserves nothing, as engines may hold the cores."""
        return {
            node.name: partial(RayExecutor, node.name, node, workers or min(node.cores, MOST_WORKERS), num_cpus=0)
            for node in _nodes()
            if node.cores
        }

    def places_for_engines(self, gpus_each: int) -> Places:
        """One executor for each group of GPUs, or for each node of a cluster that has none."""
        places = {}
        for node in _nodes():
            for number in range(node.gpus // gpus_each if self.has_gpus else min(node.cores, 1)):
                name = f"engine {number + 1} on {node.name}"
                needs = {"num_cpus": 0, "num_gpus": gpus_each} if self.has_gpus else {"num_cpus": node.cores}
                places[name] = partial(RayExecutor, name, node, 1, **needs)
        return places


class RayExecutor(Executor):
    def __init__(self, name: str, node: Node, slots: int, **needs: int) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self.name, self.slots = name, slots
        place = NodeAffinitySchedulingStrategy(node.id, soft=False)
        self._actor = ray.remote(_Caller).options(scheduling_strategy=place, max_concurrency=slots, **needs).remote()
        self._started = False

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if not self._started:
            self._ask(os.getpid, timeout=START_SECONDS)
            self._started = True
        result, error = self._ask(function, *arguments)
        if isinstance(error, SchemeFailure):
            # A node that is shutting down may kill the scheme's worker first, and that is not the scheme's doing.
            time.sleep(_DYING_SECONDS)
            self._ask(os.getpid)
        if error:
            raise error
        return result

    def close(self) -> None:
        import ray

        ray.kill(self._actor)

    def _ask(self, function: Callable[..., Any], *arguments: Any, timeout: float | None = None) -> Any:
        import ray

        try:
            return pickle.loads(ray.get(self._actor.call.remote(function, *arguments), timeout=timeout))
        except ray.exceptions.RayTaskError as error:
            raise Fault(f"{self.name}: {error}") from None
        except ray.exceptions.GetTimeoutError:
            raise Lost(f"It did not start in {timeout} seconds. Another job may hold its GPUs or cores.") from None
        except ray.exceptions.RayError as error:
            raise Lost(str(error)) from None


class _Caller:
    def call(self, function: Callable[..., Any], *arguments: Any) -> bytes:
        """A result and an error. Left to itself, Ray would wrap and log errors, and pin each array in its own store."""
        try:
            return pickle.dumps((function(*arguments), None))
        except (SchemeFailure, BadInput, Fault) as error:
            return pickle.dumps((None, error))


def _nodes() -> list[Node]:
    import ray

    return [
        Node(
            node["NodeID"],
            f"node {node['NodeName']} ({node['NodeID'][:8]})",
            *(int(node["Resources"].get(resource, 0)) for resource in ("CPU", "GPU")),
        )
        for node in ray.nodes()
        if node["Alive"]
    ]
