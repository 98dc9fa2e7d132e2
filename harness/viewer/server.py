"""Serves the pages on loopback. It has no route that writes."""

import gc
import os
import socket
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from harness.store import Store
from harness.viewer.address import HOME, Address
from harness.viewer.charts import STATIC
from harness.viewer.rendering import Renderer, policy
from schemes.errors import BadInput, Fault

LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": f"{policy(static=False)}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def build_app(store: Store) -> FastAPI:
    renderer = Renderer(store)
    store.follow_the_name()

    def warm_up() -> None:
        with suppress(BadInput, Fault), store.read() as session:  # A page will meet the same, and say it.
            renderer.warm_up(session)
        gc.freeze()  # A full collection would otherwise walk every result, and stall a page.

    threading.Thread(target=warm_up, name="warm-up", daemon=True).start()
    app = FastAPI(openapi_url=None)
    app.mount("/static", StaticFiles(directory=STATIC))
    # Another site can point a name of its own at 127.0.0.1, and its script could then read these pages.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"], www_redirect=False)

    @app.middleware("http")
    async def add_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    def problem(status: HTTPStatus, message: object) -> Response:
        return HTMLResponse(renderer.problem(status.phrase, str(message)), status)

    @app.api_route("/{path:path}", methods=["GET", "HEAD"])
    def page(request: Request, path: str) -> Response:
        name, _, id = path.rstrip("/").partition("/")
        options = {option: value for option, value in request.query_params.items() if value}
        try:
            address = Address.model_validate(options | {"name": name or HOME, "id": id or None})
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ")
            return problem(HTTPStatus.BAD_REQUEST, f"The address has a bad `{first['loc'][0]}`: {reason}.")
        try:
            with store.read() as session:
                return HTMLResponse(renderer.page(session, address)[0])
        except BadInput as error:
            return problem(HTTPStatus.NOT_FOUND, error)
        except Fault as error:
            return problem(HTTPStatus.SERVICE_UNAVAILABLE, error)

    return app


def listen(port: int) -> socket.socket:
    """Port 0 takes any that is free."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise BadInput(f"Cannot listen on port {port}: {reason}. Give another --port, or 0 for any.") from None


def make_server(store: Store) -> uvicorn.Server:
    """Call its `run` with the socket from `listen`."""
    return uvicorn.Server(uvicorn.Config(build_app(store), log_level="warning", lifespan="off", ws="none"))


def serve(store: Store, port: int, announce: Callable[[str], None]) -> None:
    """Run the viewer until it is interrupted. `announce` gets its address once it listens."""
    with listen(port) as listener:
        sys.setswitchinterval(0.0005)  # While the results are being read, a page would wait 5 ms after each query.
        server = make_server(store)
        announce(f"http://{LOOPBACK}:{listener.getsockname()[1]}/")
        server.run([listener])
