"""Serves one model to a program in a sandbox, through the same ledger and transcript as the built-in agent."""

import threading
from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus
from typing import Any

from harness.budget import Account
from harness.cancellation import Interrupted
from harness.endpoint.server import Request, Response
from harness.llm.formats import Json, Reply, encode
from harness.llm.model import NONSENSE, Caller, Model
from harness.llm.responses import Responses
from harness.llm.screening import screen, sealed_blocks
from harness.llm.transport import CallFailed
from harness.store.transcripts import Transcript
from sandbox.output import Output
from schemes.errors import BadInput, Fault

ROUTE = "/llm/gateway"
FRAME_EVENTS = {
    *("message_start", "message_delta", "message_stop"),
    *("response.created", "response.completed", "response.incomplete", "response.failed"),
}


class Gateway:
    """Passes a sandboxed program's calls on to its model, after checking them and reserving their cost.

    A reply is passed on only when it is whole and recorded, so a program never runs half a tool call.
    Whatever would end the built-in agent fires the account's cancellation.
    """

    def __init__(self, model: Model, account: Account, transcript: Transcript, guard: Callable[[], object]) -> None:
        self._model, self._account, self._transcript = model, account, transcript
        self._caller = Caller(model, account, "agent", guard)
        self._lock = threading.Lock()
        self._sealed: dict[str, int] = {}
        self._unanswered: set[str] = set()
        self.replies: list[Json] = []
        self.last_rejection = ""
        for event in transcript.read():
            self._note(event.kind, event.data)

    @property
    def true_window(self) -> int | None:
        """The longest conversation that the API took, in tokens, once it has refused one as too long."""
        overflowed = any(reply["ending"] == "context_full" for reply in self.replies)
        return max(reply["tokens"] for reply in self.replies) if overflowed else None

    def route(self, request: Request) -> Response:
        """Answer one of the program's calls. The endpoint serves this at `ROUTE`."""
        path = f"{ROUTE}/v1/{self._model.api_format.path.rpartition('/')[2]}"
        if (request.method, request.path) != ("POST", path):
            return _error(HTTPStatus.NOT_FOUND, f"The gateway serves only POST {path}.")
        try:
            order = screen(self._model, request.body, request.headers, self._sealed)
            self._record_results(order.body)
        except (BadInput, RecursionError, *NONSENSE) as error:
            return self._reject(str(error) if isinstance(error, BadInput) else "The request is malformed.")
        try:
            reply, events = self._caller.send(order, self._record_reply)
        except CallFailed as failure:
            if failure.reply:
                self._record_reply(failure.reply, None)
            if failure.overflow and isinstance(self._model.api_format, Responses):  # The only form that Codex knows.
                cause = {"code": "context_length_exceeded", "message": failure.message}
                return _stream([{"type": "response.failed", "response": {"error": cause}}])
            return self._reject(failure.message)
        except (Interrupted, BadInput, Fault) as reason:
            self._account.cancellation.fire(reason)
            return _error(HTTPStatus.FORBIDDEN, "The agent's run is over.")
        return _stream(events if reply.ending in ("complete", "paused") else _without_content(events))

    def _reject(self, message: str) -> Response:
        self.last_rejection = message
        return _error(HTTPStatus.BAD_REQUEST, message)

    def _record_reply(self, reply: Reply, charge: int | None) -> None:
        data = {
            "ending": reply.ending,
            "tokens": reply.usage.total if reply.usage else 0,
            "calls": [call.id for call in reply.calls],
            "sealed": dict.fromkeys(sealed_blocks(reply.items), reply.usage.output) if reply.usage else {},
            "wrap_up": not self._account.left().submissions,
        }
        with self._lock:
            self._append("reply", reply.text, data, charge)
            for call in reply.calls:
                self._transcript.append("command", f"{call.name} {encode(call.arguments).decode()}")

    def _record_results(self, body: Json) -> None:
        """Only answers to calls that the model made, so a program cannot flood the store."""
        with self._lock:
            for call_id, content in _results(body):
                if call_id in self._unanswered:
                    output = Output()
                    parts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
                    output.add("\n".join(parts).encode(errors="replace"))
                    self._append("output", output.text(), {"id": call_id})

    def _append(self, kind: str, text: str, data: Json, charge: int | None = None) -> None:
        self._transcript.append(kind, text, data, charge)
        self._note(kind, data)

    def _note(self, kind: str, data: Json) -> None:
        if kind == "reply":
            self.replies.append(data)
            self._sealed.update(data["sealed"])
            self._unanswered.update(data["calls"])
        elif kind == "output":
            self._unanswered.discard(data["id"])


def _results(body: Json) -> Iterator[tuple[str, Any]]:
    for item in _objects(body.get("messages") or body.get("input")):
        if "call_id" in item and "output" in item:
            yield item["call_id"], item["output"]
        for block in _objects(item.get("content")):
            if "tool_use_id" in block:
                yield block["tool_use_id"], block.get("content", "")


def _objects(value: object) -> list[Json]:
    return value if isinstance(value, list) else []


def _without_content(events: list[Json]) -> Iterator[Json]:
    for event in events:
        if event["type"] in FRAME_EVENTS:
            yield event | ({"response": event["response"] | {"output": []}} if "response" in event else {})


def _stream(events: Iterable[Json]) -> Response:
    frames = (b"event: %s\ndata: %s\n\n" % (event["type"].encode(), encode(event)) for event in events)
    return Response(b"".join(frames), media_type="text/event-stream")


def _error(status: int, message: str) -> Response:
    return Response.json({"type": "error", "error": {"type": "invalid_request_error", "message": message}}, status)
