"""Runs inside a sandbox: offers the host's gateway on loopback, to a program that cannot use a unix socket.

`python -m harness.llm.forwarder SOCKET ROUTE SCRIPT` runs the bash script with GATEWAY_URL and GATEWAY_TOKEN set.
"""

import os
import secrets
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress

MOST_HEAD_BYTES = 1 << 16


class Forwarder(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, endpoint: str) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.endpoint = endpoint
        # With the internet on, bubblewrap shares the host's loopback, where others must not spend this agent's budget.
        self.token = secrets.token_hex(16)


class _Relay(socketserver.StreamRequestHandler):
    server: Forwarder

    def handle(self) -> None:
        with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as host:
            head, length = b"", 0
            while (line := self.rfile.readline(MOST_HEAD_BYTES - len(head))).strip():
                head += line
                if line.lower().startswith(b"content-length:"):
                    length = int(line.partition(b":")[2])
            if self.server.token.encode() in head:
                body = self.rfile.read(length)
                host.connect(self.server.endpoint)
                host.sendall(head + b"\r\n" + body)
                with host.makefile("rb") as answer:
                    shutil.copyfileobj(answer, self.wfile)


def main(endpoint: str, route: str, script: str) -> int:
    forwarder = Forwarder(endpoint)
    threading.Thread(target=forwarder.serve_forever, daemon=True).start()
    gateway = {
        "GATEWAY_URL": f"http://127.0.0.1:{forwarder.server_address[1]}{route}",
        "GATEWAY_TOKEN": forwarder.token,
    }
    return subprocess.call(["bash", script], env=os.environ | gateway)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
