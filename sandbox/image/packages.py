"""Fetches the image's dependencies with the host's pip.

So the user's index, proxy, certificates and wheelhouse all apply, and none of them ends up in the image.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Mapping
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.utils import canonicalize_name

from sandbox.library import resolve
from schemes.errors import Fault

_GLIBC_MINORS = range(34, 4, -1)  # pip takes only the platforms that it is given by name.


def install_for_linux(versions: Mapping[str, str], inherited: Collection[str], machine: str, folder: Path) -> None:
    """Install the host's exact versions, so CPU torch stays CPU torch, and whatever only Linux needs besides."""
    markers = {"sys_platform": "linux", "platform_system": "Linux", "platform_machine": machine}
    asked = set(inherited)
    wanted = {name: f"{name}=={version}" for name, version in versions.items()}
    while new := [requirement for name, requirement in wanted.items() if name not in asked]:
        # pip skips a folder that exists, but distributions can share one, as NVIDIA's do.
        with TemporaryDirectory(dir=folder.parent) as staging:
            pip_install(new, machine, Path(staging, "lib"))
            shutil.copytree(Path(staging, "lib"), folder, copy_function=os.replace, dirs_exist_ok=True)
        asked.update(wanted)
        _, missing = resolve(versions, metadata.distributions(path=[str(folder)]), markers)
        wanted = {canonicalize_name(each.name): f"{each.name}{each.specifier}" for each in missing}


def pip_install(requirements: list[str], machine: str, folder: Path) -> None:
    platforms = [*(f"manylinux_2_{minor}" for minor in _GLIBC_MINORS), "manylinux2014", "linux"]
    options = ["--quiet", "--no-deps", "--no-compile", "--no-user", "--only-binary=:all:", f"--target={folder}"]
    options += [f"--platform={platform}_{machine}" for platform in platforms]
    command = [sys.executable, "-m", "pip", "install", *options, *requirements]
    done = subprocess.run(command, capture_output=True, errors="replace", umask=0o022)
    if done.returncode:
        raise Fault(
            "pip could not fetch the image's dependencies at the versions installed here. If one came from another "
            f"index or a folder, name it in PIP_EXTRA_INDEX_URL or PIP_FIND_LINKS.\n{done.stderr[-2000:]}"
        )
