"""The image for agents with GPUs. CUDA and vLLM come as wheels, at pins of their own; the driver is the host's."""

import hashlib
from pathlib import Path

from docker import DockerClient
from docker.errors import ImageNotFound

from sandbox.image import DOCKERFILE, build_on
from sandbox.image.packages import pip_install
from sandbox.plan import LIBRARY
from schemes.progress import Progress

PINS = Path(__file__).parent / "gpu-pins.txt"
_PYTHON_VERSION = "3.14"  # The pins were resolved for it.
_BASE = f"python:{_PYTHON_VERSION}"  # Not the slim one: Triton needs a C compiler when it runs.


def gpu_image_tag() -> str:
    return f"automark-gpu:{hashlib.sha256(DOCKERFILE.read_bytes() + PINS.read_bytes()).hexdigest()[:16]}"


def find_gpu_image(client: DockerClient) -> str | None:
    """Its id. It takes many gigabytes, so it is built only on request."""
    try:
        return str(client.images.get(gpu_image_tag()).id)
    except ImageNotFound:
        return None


def build_gpu_image(client: DockerClient, progress: Progress, base: str | None = None) -> str:
    def install(machine: str, folder: Path) -> None:
        pip_install(["pip", f"--requirement={PINS}", f"--python-version={_PYTHON_VERSION}"], machine, folder)
        # Some of NVIDIA's wheels rely on .pth files, which Python does not read from PYTHONPATH.
        (hook := folder / "sitecustomize.py").write_text(f"import site\nsite.addsitedir({str(LIBRARY)!r})\n")
        hook.chmod(0o644)

    return build_on(client, base or _BASE, _PYTHON_VERSION, install, gpu_image_tag(), progress)
