"""The Chat Completions format, which Gemini and most local servers speak."""

from collections.abc import Sequence
from secrets import token_hex

from harness.llm.formats import ApiFormat, Call, Ending, Json, Prompt, Reply, Unfinished, parse_arguments, present
from harness.llm.responses import openai_usage

ENDINGS: dict[str, Ending] = {
    "stop": "complete",
    "tool_calls": "complete",
    "length": "cut_off",
    "content_filter": "refused",
}
TEXT_FIELDS = {"content", "refusal", "reasoning_content", "reasoning"}


class Chat(ApiFormat):
    sdk = "openai"
    path = "/chat/completions"

    def __init__(self, maker: str | None) -> None:
        self._maker = maker

    def body(self, prompt: Prompt, model: str, effort: str | None, output_tokens: int) -> Json:
        system = [{"role": "system", "content": prompt.system}] if prompt.system else []
        # OpenAI's reasoning models reject the old name of the limit, and some other servers ignore the new one.
        own = {"max_completion_tokens": output_tokens, "service_tier": "default"}
        thoughtless = self._maker == "deepseek" and effort == "none"  # It has a switch of its own for that.
        return (own if self._maker == "openai" else {"max_tokens": output_tokens}) | present(
            model=model,
            stream=True,
            stream_options={"include_usage": True},
            tools=[{"type": "function", "function": vars(tool)} for tool in prompt.tools],
            messages=[*system, *prompt.items],
            reasoning_effort=not thoughtless and effort,
            thinking=thoughtless and {"type": "disabled"},
        )

    def result(self, call_id: str, text: str) -> Json:
        return {"role": "tool", "tool_call_id": call_id, "content": text}

    def read(self, events: Sequence[Json], output_tokens: int) -> Reply:
        message: Json = {"role": "assistant", "content": ""}
        calls: list[Json] = []
        by_index: dict[int | None, Json] = {}
        usage = finish = None
        for event in events:
            usage = event.get("usage") or usage
            for choice in event.get("choices") or ():
                finish = choice.get("finish_reason") or finish
                delta = present(**(choice.get("delta") or {}))
                message |= {name: message.get(name, "") + delta[name] for name in delta.keys() & TEXT_FIELDS}
                message |= present(extra_content=delta.get("extra_content"))
                for piece in delta.get("tool_calls", ()):
                    _add_piece(piece, calls, by_index)
        if finish is None:
            raise Unfinished
        return Reply(
            "refused" if "refusal" in message else ENDINGS.get(finish.partition(":")[0], "malformed"),
            openai_usage(usage, "prompt", "completion"),
            message["content"] or message.get("refusal", ""),
            [Call(c["id"], c["function"]["name"], parse_arguments(c["function"]["arguments"])) for c in calls],
            [present(**message, tool_calls=calls)],
        )


def _add_piece(piece: Json, calls: list[Json], by_index: dict[int | None, Json]) -> None:
    """Gemini sends each call whole, and its index does not tell them apart."""
    call, function = by_index.get(piece.get("index")), piece.get("function") or {}
    if call is None or (function.get("name") and piece.get("id") not in (None, call["id"])):
        call = {"id": piece.get("id") or token_hex(8), "type": "function", "function": {"name": "", "arguments": ""}}
        calls.append(call)
        by_index[piece.get("index")] = call
    call["function"]["name"] = function.get("name") or call["function"]["name"]
    call["function"]["arguments"] += function.get("arguments") or ""
    call.update(present(extra_content=piece.get("extra_content")))  # Gemini's thought signature must go back.
