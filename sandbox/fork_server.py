"""The parent of forked workers. `sandbox.forking` is the host's half."""

import gc
import json
import os
import signal
import socket
import tempfile
import threading
import traceback
from typing import NoReturn

from sandbox import wire, worker
from sandbox.plan import WorkerLimits
from schemes import prf

_SETTINGS_BYTES = 1 << 16


def main() -> None:
    prf.seed_of([0])  # numba imports half of itself with its first kernel.
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # So that workers leave no zombies.
    host = socket.socket(fileno=os.dup(0))
    host.sendall(wire.encode(wire.Kind.READY, ()))
    while ends := socket.recv_fds(host, 1, 2)[1]:
        if not os.fork():
            host.close()
            _work(*ends)
        for end in ends:
            os.close(end)


def _work(stream: int, errors: int) -> NoReturn:
    try:
        for standard, end in enumerate((stream, stream, errors)):
            os.dup2(end, standard)
        limits, tempfile.tempdir = json.loads(os.read(errors, _SETTINGS_BYTES))
        threading.Thread(target=_end_with, args=(errors,), daemon=True).start()
        worker.main(WorkerLimits(**limits), confined=False)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _end_with(errors: int) -> None:
    try:
        os.read(errors, 1)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
