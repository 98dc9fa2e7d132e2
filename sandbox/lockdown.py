"""Limits that a worker puts on itself, for good, before it loads a scheme.

Resource limits bind one process. They bind the whole worker because a seccomp filter leaves it no way to make a
second process, or to hold memory outside its address space.
"""

import ctypes
import errno
import math
import platform
import resource
import struct
import sys

from sandbox.plan import WorkerLimits

_OPEN_FILES = 128
_START_CPU_SECONDS = 60
_MOST_CPU_SECONDS = 1 << 32  # The kernel counts nanoseconds in 64 bits.

# System calls, by their numbers on (x86-64, arm64).
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # column, audit architecture
_CLONE = (56, 220)
_CLONE3 = 435
_DENIED = {
    # Other processes and namespaces.
    "fork": (57, None),
    "vfork": (58, None),
    "unshare": (272, 97),
    "setns": (308, 268),
    "ptrace": (101, 117),
    # Memory outside the address space.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "vmsplice": (278, 75),
    "io_uring_setup": (425, 425),
    "bpf": (321, 280),
    # State that another worker could see.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "flock": (73, 32),
    "inotify_add_watch": (254, 27),
    "fanotify_init": (300, 262),
    "perf_event_open": (298, 241),
}
_CLONE_THREAD = 0x10000
_FIRST_X32_CALL = 0x40000000

# Classic BPF, over the fields of `struct seccomp_data`.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2


def limit_resources(limits: WorkerLimits) -> None:
    _lower(resource.RLIMIT_CORE, 0)
    # The host times calls; this stops threads that compute between them.
    _lower(resource.RLIMIT_CPU, min(2 * math.ceil(limits.total_seconds) + _START_CPU_SECONDS, _MOST_CPU_SECONDS))
    if sys.platform == "linux":  # macOS refuses this limit.
        _lower(resource.RLIMIT_AS, limits.memory_bytes)


def forbid_escapes() -> None:
    """Call this while there is only one thread: later ones inherit the filter."""
    _lower(resource.RLIMIT_NOFILE, _OPEN_FILES)
    if platform.machine() not in _MACHINES:
        raise OSError(f"Confined workers need an x86-64 or arm64 processor, not {platform.machine()}.")
    steps = _filter(*_MACHINES[platform.machine()])
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), program):
        raise OSError(ctypes.get_errno(), "The kernel refused the worker's seccomp filter.")


def _filter(column: int, architecture: int) -> list[tuple[int, int, int, int]]:
    """Each step is (operation, steps to skip if true, steps to skip if false, operand)."""
    allow, deny = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _FAIL_WITH | errno.EPERM)
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), deny]
    steps += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), deny]
    for numbers in _DENIED.values():
        if (number := numbers[column]) is not None:
            steps += [(_IF_EQUAL, 0, 1, number), deny]
    # A filter cannot read the flags of clone3. Told that it is missing, the C library starts threads with clone.
    steps += [(_IF_EQUAL, 0, 1, _CLONE3), (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)]
    steps += [(_IF_EQUAL, 0, 3, _CLONE[column]), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_ANY_BIT, 1, 0, _CLONE_THREAD)]
    return [*steps, deny, allow]


def _lower(which: int, limit: int) -> None:
    hard = resource.getrlimit(which)[1]
    limit = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
    resource.setrlimit(which, (limit, limit))
