"""Opens a fresh worker for a scheme, confined unless that is not needed."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePath

from sandbox.backend import Backend
from sandbox.forking import ForkedWorker
from sandbox.plan import LIBRARY, ONE_THREAD, Limits, Plan, Role, WorkerLimits
from sandbox.process import ChildProcess, Process
from sandbox.remote_runner import RemoteRunner
from schemes.errors import BadInput
from schemes.runner import Runner
from schemes.spec import SchemeSpec

# Imports make no garbage, and looking for some would take a tenth of the start.
_START = "import gc, runpy; gc.disable(); runpy.run_module('sandbox.worker', run_name='__main__')"
_OWN_PROCESSES = 2  # The guard, and the worker's main thread.


@dataclass(frozen=True)
class Workers:
    """Any thread may call `open`. Only code is confined, and with `trust` not even that."""

    backend: Backend | None
    label: str = "automark"
    limits: WorkerLimits = field(default_factory=WorkerLimits)
    trust: bool = False
    secret: bytes = field(default=b"", repr=False)  # The hashing secret that keys work under. See `schemes.keys`.

    def packages(self) -> list[str]:
        """What a scheme can count on importing, besides the standard library."""
        return ["numba", "numpy", "schemes", "scipy"]

    def check(self, spec: SchemeSpec) -> None:
        """Raise `BadInput` if this scheme may not run here."""
        if spec.has_code and self.backend is None and not self.trust:
            raise BadInput(
                f"{spec.name} holds Python code, and this machine has no sandbox to run it in. Install Docker or "
                "bubblewrap (`automark doctor` says how), or pass --trust to run your own code unconfined."
            )

    def open(self, spec: SchemeSpec, vocabulary: Sequence[str] | None = None) -> Runner:
        self.check(spec)
        process = self._start(spec)
        process.await_ready("A worker")
        return RemoteRunner(process, self.limits, spec, vocabulary, self.secret)

    def _start(self, spec: SchemeSpec) -> Process:
        if not spec.has_code:
            return ForkedWorker(self.limits)
        return self._start_plain() if self.trust or self.backend is None else self._start_confined(self.backend)

    def _start_confined(self, backend: Backend) -> Process:
        own = self.limits
        limits = Limits(own.memory_bytes + own.scratch_bytes, own.processes + _OWN_PROCESSES, own.scratch_bytes)
        arguments = self._arguments(LIBRARY / "sandbox", "confined")
        return backend.launch(Plan(Role.WORKER, arguments, self.label, limits, env=ONE_THREAD))

    def _start_plain(self) -> Process:
        command = [sys.executable, *self._arguments(Path(__file__).parent, "plain")]
        return ChildProcess(command, {**os.environ, **ONE_THREAD}, own_scratch=True)

    def _arguments(self, package: PurePath, mode: str) -> list[str]:
        guard = ["-I", "-S", str(package / "guard.py")]
        return [*guard, "-P", "-u", "-c", _START, json.dumps(asdict(self.limits)), mode]
