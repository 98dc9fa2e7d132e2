"""Confines a process in a container, through the Docker SDK."""

import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import docker
from docker.errors import APIError, DockerException
from docker.models.containers import Container
from docker.types import DeviceRequest, LogConfig, Ulimit
from docker.types import Mount as Bind

from sandbox import wire
from sandbox.access import sandbox_user
from sandbox.backend import Backend
from sandbox.gpus import card_of
from sandbox.image import build_image, ensure_image, image_tag
from sandbox.image.gpu import build_gpu_image, find_gpu_image, gpu_image_tag
from sandbox.library import distribution_mounts
from sandbox.plan import SCRATCH, Plan, Role
from sandbox.process import CHUNK_BYTES, Process
from schemes.errors import Fault
from schemes.progress import Progress

LABEL = "automark.label"
_API_SECONDS = 600  # Committing a layer with torch in it takes minutes on a slow disk.
_PING_SECONDS = 10
_FRAME = struct.Struct(">BxxxI")  # Docker puts this before each piece of output: which stream, how many bytes.
_STDOUT = 1


class Docker(Backend):
    """Confines each process in a container of a local Docker engine."""

    name = "docker"

    def __init__(self) -> None:
        super().__init__()
        with blaming_docker("answer"):
            self.client = docker.from_env(timeout=_API_SECONDS)
        self._images: dict[Role, str] = {}

    @staticmethod
    def why_unavailable() -> str | None:
        try:
            with closing(docker.from_env(timeout=_PING_SECONDS)) as client:
                client.ping()
                local = client.api.base_url == "http+docker://localhost"
        except (DockerException, OSError) as error:
            if "Permission denied" in str(error):
                return "You may not use the Docker engine. Join the group `docker`, and log in again."
            return "No Docker engine answers. Install and start Docker, or set DOCKER_HOST to its socket."
        return None if local else "Mounts need a Docker engine on this machine. Set DOCKER_HOST to a unix:// socket."

    def build_images(self, progress: Progress, base: str | None = None) -> list[str]:
        """Build both images anew, and return their tags."""
        with blaming_docker("build the image"):
            for role in Role:
                build_image(self.client, role, progress, base)
        return [image_tag(role) for role in Role]

    def build_gpu_image(self, progress: Progress, base: str | None = None) -> str:
        """Build the image that agents with GPUs get from now on, and return its tag."""
        with blaming_docker("build the image"):
            build_gpu_image(self.client, progress, base)
        return gpu_image_tag()

    def remove_leftovers(self, label: str) -> None:
        with blaming_docker("remove old containers"):
            for container in self.client.containers.list(all=True, sparse=True, filters={"label": f"{LABEL}={label}"}):
                _remove(container)

    def _provide(self, role: Role, progress: Progress) -> str:
        with blaming_docker("build the image"):
            for each in {Role.WORKER: None, role: None}:
                self._images[each] = ensure_image(self.client, each, progress)
        return self._images[Role.WORKER]

    def _spawn(self, plan: Plan) -> Process:
        with blaming_docker("start a container"):
            if not (image := find_gpu_image(self.client) if plan.gpus else None):
                image, lent = self._images[plan.role], distribution_mounts(plan.role, only_lent=True)
                plan = replace(plan, mounts=[*lent, *plan.mounts])
            container = self.client.containers.create(image, **container_options(plan))
            try:
                return _ContainerProcess(self.client, container)
            except BaseException:
                _remove(container)
                raise


def container_options(plan: Plan) -> dict[str, Any]:
    scratch = f"rw,exec,nosuid,nodev,mode=1777,size={plan.limits.scratch_bytes}"
    binds = [Bind(each.inside, str(each.source.resolve()), "bind", read_only=not each.writable) for each in plan.mounts]
    gpus = [DeviceRequest(device_ids=list(map(card_of, plan.gpus)), capabilities=[["gpu"]])] if plan.gpus else []
    return {
        "entrypoint": ["python3"],
        "command": list(plan.arguments),
        "environment": dict(plan.env),
        "working_dir": plan.workdir,
        "hostname": "sandbox",
        "labels": {LABEL: plan.label},
        "user": "{}:{}".format(*sandbox_user()),
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "network_mode": "bridge" if plan.network else "none",
        "ipc_mode": "private" if plan.role == Role.AGENT else "none",  # A worker gets no /dev/shm.
        "read_only": True,
        "mounts": binds,
        "tmpfs": {str(SCRATCH): scratch},
        "shm_size": plan.limits.scratch_bytes,
        "mem_limit": plan.limits.memory_bytes,
        "memswap_limit": plan.limits.memory_bytes,
        "pids_limit": plan.limits.processes,
        "ulimits": [
            Ulimit(name=name, soft=most, hard=most) for name, most in (("core", 0), ("fsize", plan.limits.file_bytes))
        ],
        "device_requests": gpus,
        "log_config": LogConfig(type="none"),  # A log would keep private text, and could fill the disk.
        # Attached and not detached, so Docker closes the container's input when the host's socket closes.
        "stdin_open": True,
        "detach": False,
        "auto_remove": True,
    }


class _ContainerProcess(Process):
    def __init__(self, client: docker.DockerClient, container: Container) -> None:
        # Attached before the start: the SDK loses output that arrives with the HTTP headers.
        attachment: Any = container.attach_socket(params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        with closing(attachment._response):  # The SDK offers no public way to the bare socket.
            super().__init__(attachment._sock.dup())
            attachment._sock.close()
        self._client = client
        self._frame_left = 0
        self._on_close.callback(_remove, container)
        container.start()

    def check_machine(self) -> None:
        with blaming_docker("answer"):
            self._client.ping()

    def _read_into(self, buffer: memoryview, deadline: float) -> int:
        fill = wire.filler(lambda part: self._until(deadline).recv_into(part))
        while not self._frame_left:
            fill(memoryview(header := bytearray(_FRAME.size)))
            stream, size = _FRAME.unpack(header)
            if stream == _STDOUT:
                self._frame_left = size
                continue
            for done in range(0, size, CHUNK_BYTES):
                fill(memoryview(chunk := bytearray(min(size - done, CHUNK_BYTES))))
                self.output.add(bytes(chunk))
        count = self._until(deadline).recv_into(buffer[: self._frame_left])
        self._frame_left -= count
        return count


@contextmanager
def blaming_docker(task: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        cause = error.explanation if isinstance(error, APIError) else error
        raise Fault(f"Docker failed to {task}: {cause}") from error


def _remove(container: Container) -> None:
    """It may be gone already, or on its way out, or the engine may be."""
    with suppress(APIError, OSError):
        container.remove(force=True)
