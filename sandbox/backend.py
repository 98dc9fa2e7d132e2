"""What all back ends share. Each adds one thing: how to start a confined Python process with a stream to the host."""

import compileall
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from sandbox.access import admit, own_mounts
from sandbox.kernels import compiled_kernels
from sandbox.plan import KERNELS, LIBRARY, SCRATCH, Limits, Mount, Plan, Role
from sandbox.process import Process
from sandbox.shell import Sandbox
from schemes.paths import CACHE_VARIABLE
from schemes.progress import Progress, silent

_ENV = {
    "HOME": str(SCRATCH),
    "LANG": "C.UTF-8",
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "PYTHONPATH": str(LIBRARY),
    "USER": "sandbox",
    CACHE_VARIABLE: str(SCRATCH / "cache"),
}


class Backend(ABC):
    """One way to confine a process, such as Docker. It starts agents' sandboxes and schemes' workers."""

    name: ClassVar[str]

    def __init__(self) -> None:
        self._preparing = threading.Lock()
        self._kernels: dict[Role, Path] = {}

    @staticmethod
    @abstractmethod
    def why_unavailable() -> str | None:
        """Say why this back end cannot work on this machine, and how to fix that. None if it works."""

    def prepare(self, progress: Progress = silent, agents: bool = False) -> None:
        """Do the slow work now, not at the first start: for workers, and with `agents` for agents' sandboxes too."""
        for role in Role if agents else [Role.WORKER]:
            self._prepare(role, progress)

    def start(
        self,
        *,
        label: str,
        mounts: Sequence[Mount] = (),
        env: Mapping[str, str] | None = None,
        workdir: str = str(SCRATCH),
        network: bool = False,
        gpus: Sequence[int] = (),
        limits: Limits | None = None,
    ) -> Sandbox:
        """Start an agent's sandbox. It has the library, `automark` and `python`, and of the host only `mounts`."""
        arguments = ["-P", "-s", "-m", "sandbox.shell_server"]
        plan = Plan(Role.AGENT, arguments, label, limits or Limits(), mounts, env or {}, workdir, network, gpus)
        return Sandbox(self.launch(plan))

    def launch(self, plan: Plan) -> Process:
        """Start a confined process that has the library and its compiled kernels."""
        kernels = Mount(self._prepare(plan.role, silent), KERNELS)
        return self._spawn_with_library(replace(plan, mounts=[kernels, *plan.mounts]))

    @abstractmethod
    def remove_leftovers(self, label: str) -> None:
        """End every sandbox and worker with this label that a killed host left behind."""

    @abstractmethod
    def _provide(self, role: Role, progress: Progress) -> str:
        """Make the role's dependencies available. Return a name that changes when the workers' environment does."""

    @abstractmethod
    def _spawn(self, plan: Plan) -> Process: ...

    def _prepare(self, role: Role, progress: Progress) -> Path:
        with self._preparing:
            if role not in self._kernels:
                environment = self._provide(role, progress)
                for package in own_mounts(role):  # A read-only sandbox would compile them at every start.
                    compileall.compile_dir(package.source, quiet=2)
                progress("Compiling kernels", 0, 1)
                self._kernels[role] = compiled_kernels(environment, self._spawn_with_library, "automark-kernels")
                progress("Compiling kernels", 1, 1)
            return self._kernels[role]

    def _spawn_with_library(self, plan: Plan) -> Process:
        mounts = [*own_mounts(plan.role), *plan.mounts]
        admit(mounts)
        return self._spawn(replace(plan, mounts=mounts, env={**_ENV, **plan.env}))
