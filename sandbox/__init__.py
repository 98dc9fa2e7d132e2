"""Where untrusted code runs: an agent's shell, and the workers that hold submitted schemes."""

from sandbox.backend import Backend
from sandbox.choice import BACKENDS, choose_backend, why_unavailable
from sandbox.plan import Limits, Mount, WorkerLimits
from sandbox.shell import CommandResult, Sandbox, SandboxDied
from sandbox.workers import Workers

__all__ = [
    "BACKENDS",
    "Backend",
    "CommandResult",
    "Limits",
    "Mount",
    "Sandbox",
    "SandboxDied",
    "WorkerLimits",
    "Workers",
    "choose_backend",
    "why_unavailable",
]
