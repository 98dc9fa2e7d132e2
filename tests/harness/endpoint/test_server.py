import socket
import tempfile
import threading
from pathlib import Path

import pytest

from harness.endpoint.client import Client
from harness.endpoint.server import MOST_CONNECTIONS, Endpoint, Response
from schemes.errors import BadInput, Fault


@pytest.fixture
def endpoint():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Endpoint(Path(folder, "socket")) as endpoint:
        endpoint.add_route("/length", lambda request: Response.json(len(request.body)))
        yield endpoint


def connect(endpoint, message=b""):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(endpoint.path))
    connection.sendall(message)
    return connection


@pytest.mark.parametrize(
    ("head", "status"),
    [
        (b"POST /length HTTP/1.1\r\nContent-Length: 99999999999", 413),
        (b"POST /length HTTP/1.1\r\nContent-Length: " + b"9" * 5000, 413),
        (b"POST /length HTTP/1.1\r\nContent-Length: -1", 411),
        (b"POST /length HTTP/1.1\r\nTransfer-Encoding: chunked", 411),
        (b"POST /length HTTP/1.1\r\nContent-Length: 5", 400),
        (b"GET /../secret HTTP/1.1", 404),
        (b"\x1b[2J /length HTTP/1.1", 501),
    ],
    ids=range(7),
)
def test_a_bad_request_is_refused_quietly_and_the_next_is_served(endpoint, capfd, head, status):
    with connect(endpoint, head + b"\r\n\r\n") as connection:
        connection.shutdown(socket.SHUT_WR)
        assert int(connection.recv(100).split()[1]) == status
    assert Client(endpoint.path).ask("/length", b"abc") == 3
    assert capfd.readouterr().err == ""


def test_only_messages_meant_for_the_agent_get_out(endpoint):
    def fail(request):
        raise (BadInput if request.path.endswith("own") else KeyError)("the message")

    endpoint.add_route("/fail", fail)
    with pytest.raises(BadInput, match="the message"):
        Client(endpoint.path).ask("/fail/own")
    with pytest.raises(Fault) as caught:
        Client(endpoint.path).ask("/fail/ours")
    assert "the message" not in str(caught.value)


def test_a_stream_is_closed_when_its_client_leaves(endpoint):
    closed = threading.Event()

    def chunks():
        try:
            while True:
                yield b"data"
        finally:
            closed.set()

    endpoint.add_route("/stream", lambda request: Response(chunks()))
    with connect(endpoint, b"GET /stream HTTP/1.1\r\n\r\n") as connection:
        assert connection.recv(100)
    assert closed.wait(60)


def test_idle_connections_hold_few_threads_and_do_not_delay_closing():
    before = threading.active_count()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Endpoint(Path(folder, "socket")) as endpoint:
        idle = [connect(endpoint) for _ in range(4 * MOST_CONNECTIONS)]
        threading.Event().wait(0.2)
        assert threading.active_count() <= before + 1 + MOST_CONNECTIONS
    for connection in idle:
        connection.close()
