"""What a confined process may see and use. Each back end turns a `Plan` into its own terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path, PurePosixPath

from schemes.errors import BadInput

LIBRARY = PurePosixPath("/opt/automark/lib")
KERNELS = PurePosixPath("/opt/automark/kernels")
SCRATCH = PurePosixPath("/tmp")
_THREAD_POOLS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM")
ONE_THREAD = {f"{pool}_THREADS": "1" for pool in _THREAD_POOLS}  # The host runs one worker on each core.


class Role(Enum):
    WORKER = "worker"
    AGENT = "agent"


@dataclass(frozen=True)
class Mount:
    """Shows a file or folder of the host inside a sandbox.

    Under a root host the sandbox is another user, who must be able to read it.
    """

    source: Path
    target: str | PurePosixPath | None = None  # By default, the same path as on the host.
    writable: bool = False

    @property
    def inside(self) -> str:
        return str(self.target or self.source.absolute())


@dataclass(frozen=True)
class Limits:
    """What an agent's sandbox may use."""

    memory_bytes: int = 16 << 30
    processes: int = 2048  # Threads count too.
    scratch_bytes: int = 4 << 30  # The size of /tmp.
    file_bytes: int = 1 << 40  # The size of any one file.

    def __post_init__(self) -> None:
        _require_positive(self)


@dataclass(frozen=True)
class WorkerLimits:
    """What one worker, the process that runs a scheme's code, may use."""

    call_seconds: float = 120.0  # For each call; loading the scheme is one.
    total_seconds: float = 3600.0  # For the sum of one worker's calls.
    memory_bytes: int = 4 << 30  # Address space, of which the libraries take about 0.4 GiB.
    processes: int = 16  # Threads, since a confined worker cannot fork.
    scratch_bytes: int = 256 << 20

    def __post_init__(self) -> None:
        _require_positive(self)


@dataclass(frozen=True)
class Plan:
    role: Role
    arguments: Sequence[str]  # For Python.
    label: str
    limits: Limits = field(default_factory=Limits)
    mounts: Sequence[Mount] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    workdir: str = str(SCRATCH)
    network: bool = False
    gpus: Sequence[int] = ()


def _require_positive(limits: Limits | WorkerLimits) -> None:
    # To Docker and to tmpfs, zero means no limit.
    for name, value in vars(limits).items():
        if not 0 < value < 1 << 62:
            raise BadInput(f"The sandbox limit {name} must be a finite number above 0, not {value}.")
