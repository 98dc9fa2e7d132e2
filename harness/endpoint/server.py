"""Serves one agent. The socket says who is asking, so a request carries no credentials. Every request is hostile."""

import asyncio
import json
import logging
import socket
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

import fastapi

from harness.cancellation import Interrupted
from harness.endpoint.connections import serve_connections, untimed
from schemes.errors import BadInput, Fault

MOST_BODY_BYTES = 72 << 20  # The largest scheme, with its notes.
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """What an agent sent, read whole, so that a route can be an ordinary blocking function."""

    method: str
    path: str  # Without its query.
    headers: Mapping[str, str]  # Names in lower case.
    body: bytes


@dataclass(frozen=True)
class Response:
    """What a route answers."""

    body: bytes
    status: int = HTTPStatus.OK
    media_type: str = "application/json"

    @classmethod
    def json(cls, data: Any, status: int = HTTPStatus.OK) -> Self:
        return cls(json.dumps(data).encode(), status)

    @classmethod
    def error(cls, status: int, message: str) -> Self:
        return cls.json({"error": {"message": message}}, status)


Route = Callable[[Request], Response]


class Endpoint:
    """Answers one agent's HTTP requests on the unix socket at `path`, for the length of a `with` block."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._routes: dict[str, Route] = {}

    def add_route(self, prefix: str, route: Route) -> None:
        """Serve the paths that start with `prefix`. Only the messages of `BadInput` and `Interrupted` get out."""
        self._routes = self._routes | {prefix: route}

    def __enter__(self) -> Self:
        app = fastapi.FastAPI(openapi_url=None, redirect_slashes=False)
        app.add_route("/{path:path}", self._respond, ["GET", "POST"])
        listener = socket.create_server(str(self.path), family=socket.AF_UNIX, backlog=128)
        listener.setblocking(False)
        self.path.chmod(0o666)  # The sandbox may run as another user. The folder above keeps the host's users out.
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()

        def serve() -> None:
            with listener, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(serve_connections(app, listener, self._closing))

        self._thread = threading.Thread(target=serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Drops every connection. It does not wait for a route that is at work."""
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def _respond(self, sent: fastapi.Request) -> fastapi.Response:
        if "transfer-encoding" in sent.headers:
            response = Response.error(HTTPStatus.LENGTH_REQUIRED, "A request needs a Content-Length.")
        elif int(sent.headers.get("content-length", 0)) > MOST_BODY_BYTES:
            response = Response.error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The limit is {MOST_BODY_BYTES >> 20} MiB.")
        else:
            request = Request(sent.method, sent.scope["path"], dict(sent.headers.items()), await sent.body())
            with untimed(sent):
                response = await self._answer_in_a_thread(request)
        return fastapi.Response(response.body, response.status, media_type=response.media_type)

    async def _answer_in_a_thread(self, request: Request) -> Response:
        """A route can block for as long as a campaign is paused, and closing would wait for FastAPI's own threads."""
        answer: Future[Response] = Future()
        answer.set_running_or_notify_cancel()
        threading.Thread(target=lambda: answer.set_result(self._answer(request)), daemon=True).start()
        return await asyncio.wrap_future(answer)

    def _answer(self, request: Request) -> Response:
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
