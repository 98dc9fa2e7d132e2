"""Turns a sandboxed program's request into one whose cost has a bound. What is not known to be safe is refused."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from harness.llm.formats import Json, most_tokens, present
from harness.llm.messages import Messages
from harness.llm.model import TOOL_TEMPLATE_TOKENS, Model, Order
from harness.llm.responses import FIXED
from schemes.errors import BadInput

MOST_REQUEST_BYTES = 32 << 20
MOST_DEPTH = 64


def _words(text: str) -> set[str]:
    return set(text.split())


DROPPED = _words("metadata client_metadata service_tier store stream_options prompt_cache_retention")
MESSAGES_FIELDS = _words(
    "model stream messages system tools tool_choice max_tokens thinking output_config cache_control context_management "
    "stop_sequences temperature top_k top_p"
)
RESPONSES_FIELDS = _words(
    "model stream input instructions tools tool_choice parallel_tool_calls max_output_tokens reasoning text include "
    "prompt_cache_key temperature top_p"
)
REASONING_FIELDS = _words("effort summary context")  # The others buy longer or dearer reasoning.
# Every `type` in a request. Tools that the provider runs are missing: they cost extra, and reach the internet.
TYPES = _words(
    "text thinking redacted_thinking tool_use tool_result custom ephemeral adaptive enabled disabled auto any tool "
    "none json_schema clear_thinking_20251015 base64 message input_text output_text refusal reasoning summary_text "
    "reasoning_text function function_call function_call_output custom_tool_call custom_tool_call_output grammar "
    "namespace additional_tools agent_message encrypted_content"
)
UNSEEN_TYPES = _words("image document input_image tool_reference")  # Their bytes say nothing about their tokens.
CLIENT_TYPES = _words("tool_search tool_search_call tool_search_output")  # Allowed if the program runs them itself.
REFERENCES = _words("file_id file_url url")
SCHEMAS = _words("input_schema parameters output_schema schema")
SEALED = ("signature", "encrypted_content")
HEADERS = {  # Those that are passed on, and the values that they may hold.
    "anthropic-version": r"[0-9-]+",
    "anthropic-beta": (
        r"(claude-code|interleaved-thinking|context-management|thinking-token-count|effort|mid-conversation-[a-z-]+"
        r"|advanced-tool-use|structured-outputs|extended-cache-ttl|fine-grained-tool-streaming|redact-thinking)-[0-9-]+"
    ),
    "x-openai-internal-codex-responses-lite": "true",
}


def screen(model: Model, content: bytes, headers: Mapping[str, str], sealed: Mapping[str, int]) -> Order:
    """`sealed` bounds the tokens inside each encrypted block that this model has written."""
    is_messages = isinstance(model.api_format, Messages)
    body = {name: value for name, value in _parse(content).items() if name not in DROPPED}
    _require_known(body, MESSAGES_FIELDS if is_messages else RESPONSES_FIELDS)
    if body.get("model") != model.name or body.get("stream") is not True:
        raise BadInput(f"The gateway serves only {model.name}, and only as a stream.")
    limit_name = "max_tokens" if is_messages else "max_output_tokens"
    limit = body.get(limit_name)
    body[limit_name] = limit if type(limit) is int and 0 < limit < model.output_tokens else model.output_tokens
    (_pin_messages if is_messages else _pin_responses)(body, model.settings.effort)
    window = max(model.context_tokens, model.tariff.context_window or 0)
    hidden = sum(_hidden_tokens(part, sealed, window) for part in _parts(body, 0))
    return Order(body, most_tokens(body) + hidden + TOOL_TEMPLATE_TOKENS, body[limit_name], _headers(headers))


def sealed_blocks(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for member in value:
            yield from sealed_blocks(member)
    elif isinstance(value, dict):
        yield from _sealed_in(value)
        yield from sealed_blocks(value.get("content"))


def _parse(content: bytes) -> Json:
    try:
        body = json.loads(content) if len(content) <= MOST_REQUEST_BYTES else None
    except ValueError, RecursionError:
        body = None
    if not isinstance(body, dict):
        raise BadInput(f"A request must be a JSON object of at most {MOST_REQUEST_BYTES >> 20} MiB.")
    return body


def _require_known(fields: Any, known: set[str]) -> None:
    if not isinstance(fields, dict) or fields.keys() - known:
        strange = sorted(fields.keys() - known) if isinstance(fields, dict) else fields
        raise BadInput(f"The gateway does not allow {str(strange)[:200]}.")


def _pin_messages(body: Json, effort: str | None) -> None:
    config = body.get("output_config") or {}
    _require_known(config, {"effort", "format"})
    if effort and body.get("thinking") != {"type": "disabled"}:
        body["output_config"] = config | {"effort": effort}


def _pin_responses(body: Json, effort: str | None) -> None:
    reasoning = body.get("reasoning") or {}
    _require_known(reasoning, REASONING_FIELDS)
    body |= FIXED | ({"reasoning": reasoning | {"effort": effort}} if effort else {})
    items = body.get("input")
    # An item with an id alone stands for one that is stored on the server.
    if isinstance(items, list) and not all(isinstance(i, dict) and (i.get("type") or i.get("role")) for i in items):
        raise BadInput("Each input item needs a type or a role.")


def _parts(value: Any, depth: int) -> Iterator[Json]:
    """Every object that the API interprets. Schemas and the arguments of tool calls are free text to it."""
    if depth > MOST_DEPTH:
        raise BadInput(f"A request may nest {MOST_DEPTH} levels.")
    if isinstance(value, list):
        for member in value:
            yield from _parts(member, depth + 1)
    elif isinstance(value, dict):
        yield value
        free = {"tool_use": "input", "tool_search_call": "arguments"}.get(str(value.get("type")))
        yield from _parts([member for name, member in value.items() if name not in SCHEMAS and name != free], depth)


def _hidden_tokens(part: Json, sealed: Mapping[str, int], window: int) -> int:
    """How many tokens this object can stand for beyond its bytes. What cannot be seen could fill the window."""
    kind = str(part.get("type") or "text")
    if kind not in TYPES | UNSEEN_TYPES and not (kind in CLIENT_TYPES and part.get("execution") == "client"):
        raise BadInput(f"The gateway does not allow the type {kind[:100]!r}.")
    if any(part.get(name) for name in REFERENCES) or not str(part.get("image_url", "data:")).startswith("data:"):
        raise BadInput("The gateway does not allow references to files or addresses.")
    expands = any('"$ref"' in json.dumps(part.get(name)) for name in SCHEMAS)
    blocks = list(_sealed_in(part))
    if kind in UNSEEN_TYPES or expands or (kind == "reasoning" and not blocks):
        return window
    return sum(sealed.get(block, window) for block in blocks)


def _sealed_in(part: Json) -> Iterator[str]:
    names = ("data",) if part.get("type") == "redacted_thinking" else SEALED
    return (str(part[name]) for name in names if part.get(name))


def _headers(headers: Mapping[str, str]) -> dict[str, str]:
    kept = {
        name: ",".join(value for value in headers.get(name, "").split(",") if re.fullmatch(pattern, value))
        for name, pattern in HEADERS.items()
    }
    return present(**kept)
