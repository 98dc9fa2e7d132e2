"""Serves one agent. The socket says who is asking, so a request carries no credentials. Every request is hostile."""

import json
import logging
import socketserver
import threading
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Self

from harness.cancellation import Interrupted
from schemes.errors import BadInput, Fault

MOST_BODY_BYTES = 72 << 20  # The largest scheme, with its notes.
MOST_CONNECTIONS = 16  # Further ones wait their turn.
IDLE_SECONDS = 60
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # With its query, if any.
    headers: Mapping[str, str]  # Names in lower case.
    body: bytes


@dataclass(frozen=True)
class Response:
    body: bytes | Generator[bytes, None, None]  # A generator is streamed, and closed if the client leaves.
    status: int = HTTPStatus.OK
    headers: Mapping[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})

    @classmethod
    def json(cls, data: Any, status: int = HTTPStatus.OK) -> Self:
        return cls(json.dumps(data).encode(), status)

    @classmethod
    def error(cls, status: int, message: str) -> Self:
        return cls.json({"error": {"message": message}}, status)


Route = Callable[[Request], Response]


class Endpoint(socketserver.ThreadingUnixStreamServer):
    """Serves inside a `with` block."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, socket: Path) -> None:
        super().__init__(str(socket), _Handler)
        self.path = socket
        socket.chmod(0o666)  # The sandbox may run as another user. The folder above keeps the host's users out.
        self._routes: dict[str, Route] = {}
        self._slots = threading.Semaphore(MOST_CONNECTIONS)
        self._closing = False

    def add_route(self, prefix: str, route: Route) -> None:
        """Serve the paths that start with `prefix`. Only the messages of `BadInput` and `Interrupted` get out."""
        self._routes = self._routes | {prefix: route}

    def answer(self, request: Request) -> Response:
        prefix = max((prefix for prefix in self._routes if request.path.startswith(prefix)), key=len, default=None)
        if prefix is None:
            return Response.error(HTTPStatus.NOT_FOUND, "The endpoint has no such route.")
        try:
            return self._routes[prefix](request)
        except BadInput as error:
            return Response.error(HTTPStatus.BAD_REQUEST, str(error))
        except Interrupted as error:
            return Response.error(HTTPStatus.FORBIDDEN, str(error))
        except Exception as error:
            log.warning("A request of an agent's failed: %s", error, exc_info=not isinstance(error, Fault))
            return Response.error(HTTPStatus.INTERNAL_SERVER_ERROR, "A fault on the host. It used none of your budget.")

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self.shutdown()
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        while not self._closing:
            if self._slots.acquire(timeout=0.05):
                return True
        return False

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError, Interrupted):  # The client left, or its stream was cut short on purpose.
                super().finish_request(request, client_address)
        finally:
            self._slots.release()


class _Handler(BaseHTTPRequestHandler):
    """HTTP/1.0: one request a connection, and a streamed body ends when the connection does."""

    server: Endpoint
    timeout = IDLE_SECONDS

    def _serve(self) -> None:
        response = self._answer()
        if isinstance(response.body, bytes):
            self._send_head(response.status, {**response.headers, "Content-Length": str(len(response.body))})
            self.wfile.write(response.body)
            return
        with closing(response.body) as chunks:
            self._send_head(response.status, response.headers)
            for chunk in chunks:
                self.wfile.write(chunk)

    do_GET = do_POST = _serve

    def _answer(self) -> Response:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            return Response.error(HTTPStatus.LENGTH_REQUIRED, "A request needs a Content-Length.")
        if len(length) > 12 or int(length) > MOST_BODY_BYTES:
            return Response.error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The limit is {MOST_BODY_BYTES >> 20} MiB.")
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            return Response.error(HTTPStatus.BAD_REQUEST, "The request was cut short.")
        headers = {name.lower(): value for name, value in self.headers.items()}
        return self.server.answer(Request(self.command, self.path, headers, body))

    def _send_head(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """An agent's bytes must not reach the operator's terminal."""
