"""One attempt at one streamed call, through the maker's SDK."""

import importlib
import queue
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import httpx2

from harness.llm.access import Access
from harness.llm.formats import REFUSAL, ApiFormat, Json, Reply, encode

CONNECT_SECONDS = 20
POLL_SECONDS = 0.2
MOST_MESSAGE_CHARACTERS = 1_000
# The SDKs add headers from the environment, which may hold another server's credentials.
KEPT_HEADERS = re.compile(r"host|accept|content-.*|user-agent|anthropic-(version|beta)|x-openai-internal-.*")
OVERFLOW = re.compile(
    r"context[_ ](length|window|size)|prompt is too long|input token count|request_too_large|context limit", re.I
)
BUSY = re.compile(r"rate.limit|overloaded|slow.down", re.I)


@dataclass(eq=False)
class CallFailed(Exception):
    message: str
    status: int | None = None  # None without an answer; 200 for a failure inside a stream.
    sent: bool = True
    retry_after: float = 0.0

    @property
    def overflow(self) -> bool:
        return self.status == 413 or (self.status in (200, 400) and bool(OVERFLOW.search(self.message)))

    @property
    def reply(self) -> Reply | None:
        """The failure as a reply, if it is the API's way of saying "too long" or "I will not"."""
        if self.overflow:
            return Reply("context_full", None, self.message)
        refused = self.status in (200, 400) and REFUSAL.search(self.message)
        return Reply("refused", None, self.message) if refused else None

    @property
    def maybe_billed(self) -> bool:
        """An API does not bill its own errors, but a proxy can give up on a model that goes on working."""
        return self.sent and self.status in (None, 200, 408, 502, 504, 520, 524) and not self.overflow

    @property
    def transient(self) -> bool:
        passing = self.status in (None, 200, 408, 409, 429) or (self.status or 0) >= 500
        return passing and not (self.reply or "insufficient_quota" in self.message)


class Transport:
    def __init__(self, api_format: ApiFormat, access: Access, seconds: float) -> None:
        self._api_format, self._access, self._seconds = api_format, access, seconds
        self._sdk_lock = threading.Lock()

    def stream(self, body: Json, headers: Mapping[str, str], check: Callable[[], None]) -> Iterator[Json]:
        """Yield the reply's events. A thread reads them, so that `check` and the deadline work during a stall."""
        sdk, client = self.connect()
        events: queue.SimpleQueue[Json | Exception | None] = queue.SimpleQueue()
        abandoned = threading.Event()

        def read() -> None:
            options = {"headers": {**headers, "content-type": "application/json"}}
            try:
                with client.post(
                    self._api_format.path,
                    content=encode(body),
                    options=options,
                    cast_to=object,
                    stream=True,
                    stream_cls=sdk.Stream[object],
                ) as stream:
                    for event in stream:
                        if abandoned.is_set():
                            break
                        events.put(event)
                events.put(None)
            except Exception as error:
                events.put(error)

        threading.Thread(target=read, daemon=True).start()
        deadline = time.monotonic() + self._seconds
        try:
            while time.monotonic() < deadline:
                check()
                try:
                    event = events.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    continue
                if event is None:
                    return
                if isinstance(event, Exception):
                    raise self._failure(event) from None  # Its text and its request may hold the key.
                yield event
            raise CallFailed(f"no whole reply came in {self._seconds:g} seconds (`call_seconds`)")
        finally:
            abandoned.set()

    def connect(self) -> tuple[Any, Any]:
        """Load the SDK and make its client, once. Nothing is sent."""
        with self._sdk_lock:
            return self._sdk

    @cached_property
    def _sdk(self) -> tuple[Any, Any]:
        sdk = importlib.import_module(self._api_format.sdk)  # Each takes about a second to import.
        local = urlsplit(self._access.base_url).hostname in ("localhost", "127.0.0.1", "::1")
        http = httpx2.Client(follow_redirects=False, trust_env=not local, event_hooks={"request": [self._sign]})
        client = (sdk.Anthropic if self._api_format.sdk == "anthropic" else sdk.OpenAI)(
            api_key=self._access.key,
            base_url=self._access.base_url,
            max_retries=0,  # Each attempt needs a reservation of its own.
            timeout=httpx2.Timeout(self._seconds + 1, connect=CONNECT_SECONDS),
            http_client=http,
        )
        return sdk, client

    def _sign(self, request: httpx2.Request) -> None:
        kept = {name: value for name, value in request.headers.items() if KEPT_HEADERS.fullmatch(name)}
        request.headers = httpx2.Headers({**kept, "authorization": f"Bearer {self._access.key}"})

    def _failure(self, error: Exception) -> CallFailed:
        cause = error.__cause__ or error
        words = (getattr(error, "code", None), str(cause) or type(cause).__name__)
        message = self._access.hide_key(": ".join(map(str, filter(None, words))))[:MOST_MESSAGE_CHARACTERS]
        response = getattr(error, "response", None)
        if response is None:
            unsent = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
            return CallFailed(message, 200 if getattr(error, "body", None) else None, sent=not unsent)
        if response.status_code == 401:
            message = "the key was refused"  # The server's own words quote part of it.
        wait = response.headers.get("retry-after", "")
        return CallFailed(message, response.status_code, retry_after=float(wait) if wait.isdecimal() else 0.0)
