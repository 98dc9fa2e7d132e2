"""Anthropic's Messages format."""

from collections import defaultdict
from collections.abc import Sequence

from harness.llm.formats import (
    ApiFormat,
    Call,
    Ending,
    Json,
    Prompt,
    Reply,
    Unfinished,
    Usage,
    parse_arguments,
    present,
)

# Research commands often outlast the default five minutes, after which the whole history would be paid for again.
CACHE = {"type": "ephemeral", "ttl": "1h"}
ENDINGS: dict[str, Ending] = {
    "end_turn": "complete",
    "tool_use": "complete",
    "stop_sequence": "complete",
    "pause_turn": "paused",
    "max_tokens": "cut_off",
    "refusal": "refused",
    "model_context_window_exceeded": "context_full",
}


class Messages(ApiFormat):
    sdk = "anthropic"
    path = "/v1/messages"
    efforts = ("low", "medium", "high", "xhigh", "max")

    def body(self, prompt: Prompt, model: str, effort: str | None, output_tokens: int) -> Json:
        tools = [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in prompt.tools]
        return present(
            model=model,
            stream=True,
            max_tokens=output_tokens,
            system=prompt.system,
            tools=tools,
            messages=_join_user_turns(prompt.items),
            cache_control=prompt.cache_key and CACHE,
            thinking=effort and {"type": "adaptive"},
            output_config=effort and {"effort": effort},
        )

    def user(self, text: str) -> Json:
        return {"role": "user", "content": [{"type": "text", "text": text}]}

    def result(self, call_id: str, text: str) -> Json:
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": text}]}

    def read(self, events: Sequence[Json], output_tokens: int) -> Reply:
        blocks: dict[int, Json] = {}
        arguments: dict[int, str] = defaultdict(str)
        stop_reason = None
        for event in events:
            if event["type"] == "content_block_start":
                blocks[event["index"]] = dict(event["content_block"])
            elif event["type"] == "content_block_delta":
                block, delta = blocks[event["index"]], event["delta"]
                arguments[event["index"]] += delta.get("partial_json", "")
                for part in delta.keys() & {"text", "thinking", "signature"}:
                    block[part] = (block.get(part) or "") + delta[part]
            elif event["type"] == "message_delta":
                stop_reason = event["delta"].get("stop_reason")
        if stop_reason is None:
            raise Unfinished
        for index, text in arguments.items():
            if text:
                blocks[index]["input"] = parse_arguments(text)
        content = _as_accepted(list(blocks.values()))
        return Reply(
            ENDINGS.get(stop_reason, "malformed"),
            self.usage_so_far(events),
            "\n".join(block["text"] for block in content if block["type"] == "text" and block["text"].strip()),
            [Call(b["id"], b["name"], b.get("input", {})) for b in content if b["type"] == "tool_use"],
            [{"role": "assistant", "content": content}] if content else [],
        )

    def usage_so_far(self, events: Sequence[Json]) -> Usage | None:
        counts: Json = {}
        for event in events:  # Counts are cumulative, and a later event leaves out those that it does not know.
            counts |= present(**(event.get("message", event).get("usage") or {}))
        if not counts:
            return None
        # The totals leave out compaction by the server, which shows only among the iterations.
        parts = [counts, *(part for part in counts.get("iterations", ()) if part["type"] == "compaction")]
        fresh, output, read, written = (
            sum(part.get(f"{name}_tokens") or 0 for part in parts)
            for name in ("input", "output", "cache_read_input", "cache_creation_input")
        )
        brief = sum((part.get("cache_creation") or {}).get("ephemeral_5m_input_tokens", 0) for part in parts)
        return Usage(fresh + read + written, output, read, written, written - brief)


def _as_accepted(blocks: list[Json]) -> list[Json]:
    """The API writes blank text blocks, and rejects them in a request.

    But to drop one that parts two thinking blocks would count as changing those, so it goes back as a space.
    """
    thoughts = [place for place, block in enumerate(blocks) if block["type"].endswith("thinking")] or [0]
    return [
        block if block["type"] != "text" or block["text"] else block | {"text": " "}
        for place, block in enumerate(blocks)
        if block["type"] != "text" or block["text"].strip() or thoughts[0] < place < thoughts[-1]
    ]


def _join_user_turns(items: Sequence[Json]) -> list[Json]:
    """The results of parallel calls belong in one message."""
    messages: list[Json] = []
    for item in items:
        if messages and messages[-1]["role"] == item["role"] == "user":
            messages[-1] = {"role": "user", "content": messages[-1]["content"] + item["content"]}
        else:
            messages.append(item)
    return messages
