"""Confines a process in namespaces, with the host's own Python and system folders, read-only."""

import random
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sandbox.access import NOBODY, host_is_root, private_folders
from sandbox.backend import Backend
from sandbox.gpus import device_file
from sandbox.library import distribution_mounts, distributions
from sandbox.plan import SCRATCH, Plan, Role
from sandbox.process import ChildProcess, Process
from schemes.progress import Progress

# Never a whole prefix, nor /etc: /usr/src may hold the checkout, and /etc holds credentials.
_PREFIX_PARTS = ("bin", "sbin", "lib", "lib64", "libexec", "include", "share")
_SYSTEM_FILES = ("/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/ssl/certs")
_NETWORK_FILES = ("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/pki/ca-trust", "/etc/pki/tls/certs")
_SHARED_GPU_DEVICES = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")
_UNASSIGNED_USERS = range(60_600, 61_100)
_PYTHON = Path(sys.executable).resolve()


class Bubblewrap(Backend):
    name = "bubblewrap"

    @staticmethod
    def why_unavailable() -> str | None:
        if sys.platform != "linux":
            return "bubblewrap runs only on Linux. Use Docker."
        if not shutil.which("bwrap"):
            return "bubblewrap is not installed. Install it, for example with `apt-get install bubblewrap`."
        trial = subprocess.run(
            _command(Plan(Role.WORKER, ["-S", "-c", ""], "trial")), capture_output=True, errors="replace", env={}
        )
        if trial.returncode == 0:
            return None
        return (
            f"bubblewrap cannot make a sandbox here ({trial.stderr.strip()}). It needs version 0.7 or later, "
            "util-linux, and leave to make user namespaces (on Ubuntu, an AppArmor profile for bwrap). Or use Docker."
        )

    def remove_leftovers(self, label: str) -> None:
        """There are none: process 1 of each sandbox ends when its stream closes, and takes the rest with it."""

    def _provide(self, role: Role, progress: Progress) -> str:
        versions = sorted((name, each.version) for name, each in distributions(Role.WORKER).items())
        return repr([self.name, str(_PYTHON), sys.version, versions])

    def _spawn(self, plan: Plan) -> Process:
        return ChildProcess(_command(replace(plan, mounts=[*distribution_mounts(plan.role), *plan.mounts])), plan.env)


def _command(plan: Plan) -> list[str]:
    command = [shutil.which("bwrap") or "bwrap", "--as-pid-1", "--hostname", "sandbox", "--cap-drop", "ALL"]
    command += ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    command += [] if plan.network else ["--unshare-net"]
    command += ["--proc", "/proc", "--dev", "/dev", *_gpu_options(plan.gpus)]
    for folder in [str(SCRATCH), *(["/dev/shm"] if plan.role == Role.AGENT else [])]:
        command += ["--perms", "1777", "--size", str(plan.limits.scratch_bytes), "--tmpfs", folder]
    command += _system_options(plan.network)
    for mount in sorted(plan.mounts, key=lambda mount: mount.inside):
        command += _place("--bind" if mount.writable else "--ro-bind", mount.source, mount.inside)
    command += ["--remount-ro", "/dev", "--remount-ro", "/", *_user_options(plan)]
    command += ["/usr/bin/prlimit", f"--nproc={plan.limits.processes}", f"--data={plan.limits.memory_bytes}"]
    command += [f"--fsize={plan.limits.file_bytes}"]
    return [*command, "/usr/bin/env", f"--chdir={plan.workdir}", str(_PYTHON), *plan.arguments]


def _user_options(plan: Plan) -> list[str]:
    if not host_is_root():
        return ["--unshare-user", "--"]
    # In a user namespace, root would still own the host's files and be exempt from the limit on processes. That
    # limit counts by user, so a sandbox that owns no files takes a user of its own.
    user = NOBODY if any(mount.writable for mount in plan.mounts) else random.SystemRandom().choice(_UNASSIGNED_USERS)
    kept = [word for name in ("SETUID", "SETGID", "SETPCAP") for word in ("--cap-add", f"CAP_{name}")]
    change = [f"--reuid={user}", f"--regid={user}", "--clear-groups", "--inh-caps=-all", "--bounding-set=-all"]
    return [*kept, "--", "/usr/bin/setpriv", *change]


def _system_options(network: bool) -> Iterator[str]:
    prefixes = dict.fromkeys([Path("/usr"), Path("/"), Path(sys.base_prefix).resolve()])
    parts = [prefix / part for prefix in prefixes for part in _PREFIX_PARTS if (prefix / part).exists()]
    for part in parts:
        yield from _place("--symlink", part.readlink(), part) if part.is_symlink() else _place("--ro-bind", part, part)
    for path in (str(_PYTHON), *_SYSTEM_FILES, *(_NETWORK_FILES if network else ())):
        yield from _place("--ro-bind-try", path, path)
    # The mounted folders may hold private ones: site-packages does, when there is no virtual environment.
    installed = [Path(each).resolve() for each in site.getsitepackages([sys.prefix, *map(str, prefixes)])]
    for hidden in sorted({*installed, *private_folders()}, reverse=True):
        if hidden.is_dir() and any(part in hidden.parents for part in parts):
            yield from ("--tmpfs", str(hidden), "--remount-ro", str(hidden))


def _place(option: str, source: Path | str, target: Path | str) -> list[str]:
    """Left to itself, bubblewrap would make the parent folder for root's eyes only."""
    return ["--dir", str(Path(target).parent), option, str(source), str(target)]


def _gpu_options(gpus: Sequence[int]) -> Iterator[str]:
    for device in map(str, map(device_file, gpus)):
        yield from ("--dev-bind", device, device)
    if gpus:
        yield from (word for device in _SHARED_GPU_DEVICES for word in ("--dev-bind-try", device, device))
        yield from ("--ro-bind", "/sys", "/sys")
