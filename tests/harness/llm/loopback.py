"""A scripted model API on loopback that keeps its own bill, and rejects what the real APIs reject.

A script is a function of the conversation in the request, so it needs no state and survives the client's death:

    with Loopback(commands("automark submit scheme.py")) as server:
        agent = server.settings("anthropic")  # The `agent:` block; the environment needs ENVIRONMENT.
        ...
        assert server.bill <= ledger and not server.rejected
"""

import json
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

from tests.harness.llm.dialects import DIALECTS, Rejection, digest

KEY = "sk-loopback-0123456789"
ENVIRONMENT = {"LOOPBACK_KEY": KEY}
PRICE = {"input": 5, "output": 25, "cached_input": 0.5, "cache_write": 10}
MODELS = {
    "anthropic": "claude-opus-5",
    "responses": "gpt-6-astra",
    "chat": "gemini-3.8-flash",
    "claude-code": "claude-opus-5",
    "codex": "gpt-6-astra",
}
APIS = ["anthropic", "responses", "chat"]


@dataclass
class Turn:
    text: str = ""
    calls: list = field(default_factory=list)  # Each is (tool name, arguments as they are sent).
    ending: str = "complete"  # Or cut_off, refused, paused, context_full.
    thinking_tokens: int = 20
    fault: str | None = None  # Inside the last call's arguments: drop, end, stall, trickle, error or garbage.
    with_usage: bool = True


@dataclass
class Status:
    code: int  # With 200, a failure after the stream has opened: an overload, or one of Responses' error codes.
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    billed: bool = False
    error_code: str | None = None


@dataclass
class Seen:
    """A request, in the same terms for every format."""

    path: str
    headers: dict
    body: dict
    system: str = ""
    users: list = field(default_factory=list)
    results: list = field(default_factory=list)  # Of tool calls.
    last: str = ""  # The latest of either.


def shell(*lines, **turn):
    return Turn(calls=[("shell", json.dumps({"command": line})) for line in lines], **turn)


def commands(*lines, call=shell):
    """Run these one a turn, then say so."""
    return lambda seen: call(lines[len(seen.results)]) if len(seen.results) < len(lines) else Turn("Done.")


def in_order(*turns):
    """One of these for each request, whatever it holds. The last repeats."""
    left = list(turns)
    return lambda seen: left.pop(0) if len(left) > 1 else left[0]


def failed(code):
    return {"type": "response.failed", "response": {"error": {"code": code, "message": "Blocked."}, "output": []}}


class Loopback(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script, context_tokens=1_000_000, bytes_a_token=4, bind_prefix=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.context_tokens, self.bytes_a_token = script, context_tokens, bytes_a_token
        self.bind_prefix = bind_prefix  # Whether a signature also covers everything before its block.
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.rejected, self.charges = [], [], []
        self.closing = threading.Event()
        self._cache = set()

    @property
    def bill(self):
        return sum(charge["usd"] for charge in self.charges)

    def settings(self, api, **changes):
        base = {"api": api, "model": MODELS[api], "base_url": f"{self.url}/v1", "api_key_env": "LOOPBACK_KEY"}
        return base | {"price": PRICE, "effort": "high"} | changes

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def count(self, value):
        return (
            len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace"))
            // self.bytes_a_token
        )

    def charge(self, dialect, turn):
        """Billed in full before the first byte goes out, which is the worst that a provider could do."""
        prefixes = [dialect.prompt[: end + 1] for end in range(len(dialect.prompt))] if dialect.caches else []
        total = self.count(dialect.prompt)
        read = max((self.count(prefix) for prefix in prefixes if digest(prefix) in self._cache), default=0)
        self._cache.update(map(digest, prefixes[-1:]))
        written = total - read if dialect.caches and dialect.bills_cache_writes else 0
        output = (
            turn.thinking_tokens + self.count([turn.text, turn.calls]) + 400 * len(turn.calls) // self.bytes_a_token
        )
        output = dialect.limit if turn.ending == "cut_off" or turn.fault else min(output, dialect.limit)
        counts = {"input": total - read - written, "output": output, "cached_input": read, "cache_write": written}
        self.charges.append(counts | {"usd": sum(PRICE[kind] * count for kind, count in counts.items()) / 1e6})
        return counts


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        with suppress(ConnectionError):
            length = int(self.headers["content-length"])
            content = self.rfile.read(length)
            if len(content) < length:
                return
            try:
                self._answer(content)
            except Rejection as rejection:
                self.server.rejected.append(rejection.message)
                self._refuse(Status(rejection.status, rejection.message))

    def _answer(self, content):
        server = self.server
        seen = Seen(self.path, {name.lower(): value for name, value in self.headers.items()}, json.loads(content))
        server.requests.append(seen)
        if seen.headers.get("authorization") != f"Bearer {KEY}":
            raise Rejection(f"Incorrect API key provided: {seen.headers.get('authorization')}", 401)
        if self.path not in DIALECTS:
            raise Rejection(f"Invalid URL (POST {self.path})", 404)
        dialect = DIALECTS[self.path](seen, server.bind_prefix)
        if server.count(dialect.prompt) > server.context_tokens:
            raise Rejection(dialect.too_long)
        turn = server.script(seen)
        if isinstance(turn, Status) and turn.code == 200:
            opening = islice(dialect.events(Turn(), defaultdict(lambda: 100)), self.path != "/v1/chat/completions")
            self._stream(dialect, Turn(), [*opening, failed(turn.error_code) if turn.error_code else dialect.overload])
        elif isinstance(turn, Status):
            if turn.billed:
                server.charge(dialect, Turn(ending="cut_off"))
            self._refuse(turn)
        else:
            self._stream(dialect, turn, list(dialect.events(turn, server.charge(dialect, turn))))

    def _stream(self, dialect, turn, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.send_header("connection", "close")
        self.end_headers()
        if turn.fault:
            events = events[: max(index for index, event in enumerate(events) if dialect.is_piece(event))]
        for event in events + ([dialect.overload] if turn.fault == "error" else []):
            self._chunk(dialect.frame(event))
        if turn.fault == "garbage":
            self._chunk("event: message_delta\ndata: {not json\n\n")
        while turn.fault in ("stall", "trickle") and not self.server.closing.wait(0.05):
            if turn.fault == "trickle":
                self._chunk(": still here\n\n")
        if turn.fault != "drop":
            self._chunk("")

    def _chunk(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))

    def _refuse(self, status):
        error = {"type": "invalid_request_error" if status.code == 400 else "api_error", "message": status.message}
        content = json.dumps({"type": "error", "error": error | {"code": status.error_code}}).encode()
        self.send_response(status.code)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(content),
            **status.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
