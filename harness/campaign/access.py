"""Proves that an agent could do its work, before anything is paid for."""

import tempfile
from pathlib import Path, PurePosixPath

from harness.agents.base import SOCKET, WORKSPACE
from harness.endpoint import ENDPOINT_VARIABLE
from harness.endpoint.server import Endpoint, Response
from harness.store.folder import socket_place
from sandbox import Backend, Mount
from schemes.errors import Fault

_SECONDS = 120
_ASK = "from harness.endpoint.client import Client; Client.from_environment().ask('/submit', b'')"
_PROBES = {
    "echo > probe": (
        "cannot write in its workspace. Rootless Docker, and Docker with `userns-remap`, run it as a user that does "
        "not own the folder. Set `sandbox.backend: bubblewrap`, or use a Docker engine that runs as root."
    ),
    f'python -c "{_ASK}"': (
        "cannot reach the campaign, so it could never submit. Docker Desktop does not pass a unix socket into a "
        "container. Run automark on Linux, or in a Linux virtual machine that has its own Docker engine."
    ),
}


def prove_access(backend: Backend, label: str, folder: Path) -> None:
    """Start a sandbox as an agent's is started. Its workspace lies in `folder`, so on the same disk as the real one."""
    with (
        tempfile.TemporaryDirectory(dir=folder, prefix=".automark-") as private,
        socket_place(label) as socket,
        Endpoint(socket) as endpoint,
    ):
        endpoint.add_route("/submit", lambda request: Response.json({}))
        (workspace := Path(private, "workspace")).mkdir()
        mounts = [Mount(workspace, WORKSPACE, writable=True), Mount(socket.parent, PurePosixPath(SOCKET).parent)]
        with backend.start(label=label, mounts=mounts, env={ENDPOINT_VARIABLE: SOCKET}, workdir=WORKSPACE) as sandbox:
            for command, problem in _PROBES.items():
                if (result := sandbox.run(command, _SECONDS)).exit_status:
                    last = result.output.strip().rpartition("\n")[2]
                    raise Fault(f"Under {backend.name}, an agent {problem} It met: {last}")
