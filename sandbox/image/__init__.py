"""Builds the images: a small one for workers, and on top of it one for agents, with what the host cannot lend."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from docker import DockerClient
from docker.errors import APIError, BuildError, ImageNotFound

from sandbox.image.packages import install_for_linux
from sandbox.library import distributions, lent_distributions
from sandbox.plan import Role
from schemes.errors import Fault
from schemes.progress import Progress

BASE_VARIABLE = "AUTOMARK_BASE_IMAGE"
DOCKERFILE = Path(__file__).parent / "Dockerfile"
_PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


def image_tag(role: Role) -> str:
    """Named after what it holds. The base is left out, so that an image built on any base is found again."""
    content = repr([DOCKERFILE.read_text(), _PYTHON_VERSION, sorted(_versions(role).items())])
    return f"automark-{role.value}:{hashlib.sha256(content.encode()).hexdigest()[:16]}"


def ensure_image(client: DockerClient, role: Role, progress: Progress) -> str:
    """Return the image's id, after building it if it is missing."""
    try:
        return str(client.images.get(image_tag(role)).id)
    except ImageNotFound:
        return build_image(client, role, progress)


def build_image(client: DockerClient, role: Role, progress: Progress, base: str | None = None) -> str:
    """Return the new image's id. The agents' image needs the workers' one."""
    if role == Role.WORKER:
        base, inherited = base or os.environ.get(BASE_VARIABLE) or f"python:{_PYTHON_VERSION}-slim", set()
    else:
        base, inherited = image_tag(Role.WORKER), {*_versions(Role.WORKER), *lent_distributions(role)}
    install = partial(install_for_linux, _versions(role), inherited)
    return build_on(client, base, _PYTHON_VERSION, install, image_tag(role), progress)


def build_on(
    client: DockerClient, base: str, python: str, install: Callable[[str, Path], None], tag: str, progress: Progress
) -> str:
    """`install` gets the base's processor, and the folder to put the dependencies in."""
    task = f"Building the image {tag.partition(':')[0]}"
    progress(task, 0, 3)
    architecture = _fetch(client, base, python)
    progress(task, 1, 3)
    with TemporaryDirectory(prefix="automark-image-") as context:
        (library := Path(context, "lib")).mkdir()
        library.chmod(0o755)
        install(architecture, library)
        shutil.copy(DOCKERFILE, context)
        progress(task, 2, 3)
        arguments = {"BASE": base, "PYTHON_VERSION": python}
        try:
            image, _ = client.images.build(
                path=context, tag=tag, buildargs=arguments, network_mode="none", rm=True, forcerm=True
            )
        except BuildError as error:
            log = "".join(str(line.get("stream", "")) for line in error.build_log if isinstance(line, dict))
            raise Fault(f"Building on {base} failed. `automark image build --base` takes another.\n{log}") from error
    progress(task, 3, 3)
    return str(image.id)


def _versions(role: Role) -> dict[str, str]:
    return {name: each.version for name, each in distributions(role).items() if name not in lent_distributions(role)}


def _fetch(client: DockerClient, base: str, python: str) -> str:
    """Pull the base if it is not here, and return its processor's name."""
    try:
        try:
            image = client.images.get(base)
        except ImageNotFound:
            image = client.images.pull(base)
    except APIError as error:
        raise Fault(
            f"Cannot pull the base image {base} ({error.explanation}). Name a local image with bash and Python "
            f"{python} in `automark image build --base IMAGE` or {BASE_VARIABLE}, or use bubblewrap."
        ) from error
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(image.attrs["Architecture"], image.attrs["Architecture"])
