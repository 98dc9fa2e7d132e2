"""Hands a socket's connections to uvicorn, under limits that suit a hostile client.

Uvicorn's own server accepts any number of connections and lets a silent one stay for ever. An agent could then use up
the campaign's file descriptors.
"""

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fastapi import FastAPI, Request
from uvicorn import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

MOST_CONNECTIONS = 16  # Further ones wait their turn.
TRANSFER_SECONDS = 60.0  # For a client to send its request, and again to take the answer.


async def serve_connections(app: FastAPI, listener: socket.socket, closing: asyncio.Event) -> None:
    """Answer one request on each connection, until `closing` is set."""
    asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)  # It would quote the client.
    config = Config(app, log_config=None, ws="none", lifespan="off", proxy_headers=False)
    accepting = asyncio.Lock()
    async with asyncio.TaskGroup() as group:
        slots = [group.create_task(_serve_in_turn(config, listener, accepting)) for _ in range(MOST_CONNECTIONS)]
        await closing.wait()
        for slot in slots:
            slot.cancel()


@contextmanager
def untimed(request: Request) -> Iterator[None]:
    """Stop the client's clock while we work on its request, and then start it afresh."""
    deadline: asyncio.Timeout = request.state.deadline
    deadline.reschedule(None)
    try:
        yield
    finally:
        deadline.reschedule(asyncio.get_running_loop().time() + TRANSFER_SECONDS)


async def _serve_in_turn(config: Config, listener: socket.socket, accepting: asyncio.Lock) -> None:
    while True:
        with suppress(OSError):  # `TimeoutError` is one.
            async with accepting:  # An event loop lets only one task wait on a socket.
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
            await _serve(config, client)
        await asyncio.sleep(0)  # A failing `accept` must not keep the other tasks from running.


async def _serve(config: Config, client: socket.socket) -> None:
    state = ServerState()
    state.default_headers = [(b"connection", b"close")]
    async with asyncio.timeout(TRANSFER_SECONDS) as deadline:
        connection = _Connection(config, state, deadline)
        transport, _ = await asyncio.get_running_loop().connect_accepted_socket(lambda: connection, client)
        try:
            await connection.closed.wait()
            await asyncio.gather(*state.tasks)  # A client that leaves still holds its slot until its work is done.
        finally:
            transport.abort()


class _Connection(H11Protocol):
    def __init__(self, config: Config, state: ServerState, deadline: asyncio.Timeout) -> None:
        super().__init__(config, state, {"deadline": deadline})
        self.closed = asyncio.Event()
        # An agent must not be able to write to the operator's terminal.
        self.logger = self.access_logger = logging.Logger("silent", logging.CRITICAL + 1)

    def connection_lost(self, error: Exception | None) -> None:
        self.closed.set()
        super().connection_lost(error)
