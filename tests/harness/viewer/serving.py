"""The real server on a free loopback port, and Chromium to look at it."""

import threading
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from harness.viewer.server import listen, make_server

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def serving(store):
    """Gives the address, with no slash at its end."""
    with listen(0) as listener:
        server = make_server(store)
        thread = threading.Thread(target=server.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def get(url, **request):
    """The status, the text and the headers."""
    try:
        response = build_opener(ProxyHandler({})).open(Request(url, **request), timeout=60)
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode(), response.headers
