import os
import socket
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.endpoint import connections
from harness.endpoint.client import Client
from harness.endpoint.connections import MOST_CONNECTIONS
from harness.endpoint.server import Endpoint, Response
from schemes.errors import BadInput, Fault


@pytest.fixture
def endpoint():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Endpoint(Path(folder, "socket")) as endpoint:
        endpoint.add_route("/length", lambda request: Response.json(len(request.body)))
        yield endpoint


def connect(endpoint, message=b""):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(endpoint.path))
    connection.settimeout(60)
    connection.sendall(message)
    return connection


def head(start, *headers):
    return b"\r\n".join([start + b" HTTP/1.1", b"Host: endpoint", *headers, b"", b""])


def read_all(connection):
    with connection, connection.makefile("rb") as answer:
        return answer.read()


@pytest.mark.parametrize(
    ("message", "status"),
    [
        (head(b"POST /length", b"Content-Length: 99999999999"), 413),
        (head(b"POST /length", b"Content-Length: " + b"9" * 5000), 400),
        (head(b"POST /length", b"Content-Length: -1"), 400),
        (head(b"POST /length", b"Transfer-Encoding: chunked"), 411),
        (head(b"POST /length", b"Transfer-Encoding: chunked", b"Content-Length: 1"), 411),
        (head(b"GET /../secret"), 404),
        (head(b"GET /docs"), 404),
        (head(b"DELETE /length"), 405),
        (head(b"\x1b[2J /length"), 400),
        (b"GET /length HTTP/1.1\r\nEndless: " + b"a" * 70_000, 400),
    ],
    ids=range(10),
)
def test_a_bad_request_is_refused_quietly_and_the_next_is_served(endpoint, capfd, caplog, message, status):
    assert int(read_all(connect(endpoint, message)).split()[1]) == status
    assert Client(endpoint.path).ask("/length", b"abc") == 3
    assert capfd.readouterr().err == caplog.text == ""


PIECES = [head(b"GET /length"), head(b"POST /length", b"Content-Length: 4", b"Expect: 100-continue"), b"\r\n"]
PIECES += [head(b"GET /%0a%ff", b"Connection: upgrade", b"Upgrade: websocket"), head(b"HEAD /"), head(b"CONNECT a:1")]


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=8), max_size=4))
def test_no_bytes_reach_the_log_or_stop_the_server(endpoint, caplog, pieces):
    connect(endpoint, b"".join(pieces)).close()
    assert Client(endpoint.path).ask("/length", b"abc") == 3
    assert caplog.text == ""


def test_a_request_that_is_cut_short_reaches_no_route(endpoint):
    seen = []
    endpoint.add_route("/note", lambda request: seen.append(request) or Response(b"0"))
    connection = connect(endpoint, head(b"POST /note", b"Content-Length: 5") + b"abc")
    connection.shutdown(socket.SHUT_WR)
    assert read_all(connection) == b""
    Client(endpoint.path).ask("/note?query", b"whole")
    assert [(request.path, request.body) for request in seen] == [("/note", b"whole")]


def test_only_messages_meant_for_the_agent_get_out(endpoint):
    def fail(request):
        raise (BadInput if request.path.endswith("own") else KeyError)("the message")

    endpoint.add_route("/fail", fail)
    with pytest.raises(BadInput, match="the message"):
        Client(endpoint.path).ask("/fail/own")
    with pytest.raises(Fault) as caught:
        Client(endpoint.path).ask("/fail/ours")
    assert "the message" not in str(caught.value)


@pytest.mark.parametrize(
    "message",
    [b"", b"GET /len", head(b"POST /length", b"Content-Length: 5"), head(b"GET /large")],
    ids=["silent", "half a head", "no body", "never reads"],
)
def test_stalled_clients_lose_their_slots_and_a_slow_route_does_not(endpoint, monkeypatch, message):
    monkeypatch.setattr(connections, "TRANSFER_SECONDS", 0.5)
    endpoint.add_route("/large", lambda request: Response(bytes(4 << 20)))
    endpoint.add_route("/slow", lambda request: Response.json(threading.Event().wait(0.7)))
    stalled = [connect(endpoint, message) for _ in range(MOST_CONNECTIONS)]
    assert read_all(connect(endpoint, head(b"GET /slow"))).endswith(b"false")
    for connection in stalled:
        connection.close()


def test_clients_that_leave_cannot_pile_up_work_or_delay_closing():
    started, release, finished = threading.Semaphore(0), threading.Event(), threading.Event()

    def work(request):
        started.release()
        release.wait(60)
        finished.set()
        return Response(b"0")

    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Endpoint(Path(folder, "socket")) as endpoint:
        endpoint.add_route("/work", work)
        for _ in range(MOST_CONNECTIONS):
            with connect(endpoint, head(b"GET /work")):
                assert started.acquire(timeout=60)
        with connect(endpoint, head(b"GET /work")):
            assert not started.acquire(timeout=0.3)
    assert not finished.is_set()
    release.set()


def test_idle_connections_hold_few_descriptors_and_none_after_closing():
    def descriptors():
        return len(os.listdir("/dev/fd"))  # noqa: PTH208

    before = descriptors()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Endpoint(Path(folder, "socket")) as endpoint:
        serving = descriptors()
        idle = [connect(endpoint) for _ in range(4 * MOST_CONNECTIONS)]
        threading.Event().wait(0.2)
        assert descriptors() <= serving + len(idle) + MOST_CONNECTIONS
    for connection in idle:
        connection.close()
    assert descriptors() <= before
