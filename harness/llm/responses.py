"""OpenAI's Responses format, with nothing stored on the server."""

from collections.abc import Sequence
from dataclasses import replace

from harness.llm.formats import (
    REFUSAL,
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

LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
# A project's default tier can cost twice the list price.
FIXED = {"stream": True, "store": False, "service_tier": "default"}


class Responses(ApiFormat):
    sdk = "openai"
    path = "/responses"

    def __init__(self, long_cache: bool = False) -> None:
        """`long_cache` keeps prompts for 12 hours, not 30 minutes. A verdict often takes longer than that."""
        self._long_cache = long_cache

    def body(self, prompt: Prompt, model: str, effort: str | None, output_tokens: int) -> Json:
        return FIXED | present(
            model=model,
            max_output_tokens=output_tokens,
            instructions=prompt.system,
            tools=[{"type": "function", "strict": False, **vars(tool)} for tool in prompt.tools],
            input=list(prompt.items),
            include=prompt.cache_key and ["reasoning.encrypted_content"],
            prompt_cache_key=prompt.cache_key,
            prompt_cache_options=self._long_cache and prompt.cache_key and {"ttl": "12h"},
            reasoning=effort and {"effort": effort},
        )

    def result(self, call_id: str, text: str) -> Json:
        return {"type": "function_call_output", "call_id": call_id, "output": text}

    def read(self, events: Sequence[Json], output_tokens: int) -> Reply:
        last = next((event for event in events if event["type"] in LAST_EVENTS), None)
        if last is None:
            raise Unfinished(*(event.get("message") for event in events if event["type"] == "error"))
        response = last["response"]
        items = response.get("output") or [e["item"] for e in events if e["type"] == "response.output_item.done"]
        parts = [part for item in items if item["type"] == "message" for part in item["content"]]
        calls = [
            Call(item["call_id"], item["name"], _arguments(item))
            for item in items
            if item["type"] in ("function_call", "custom_tool_call")
        ]
        ending = "refused" if any(part["type"] == "refusal" for part in parts) else _ending(last["type"], response)
        text = "\n".join(part.get("text") or part.get("refusal", "") for part in parts)
        usage = openai_usage(response.get("usage"), "input", "output")
        if usage and self._long_cache:
            usage = replace(usage, hour_cache_write=usage.cache_write)
        if ending == "complete" and not calls and usage and usage.output >= output_tokens:
            ending = "cut_off"  # llama.cpp calls such a reply completed.
        return Reply(ending, usage, text, calls, items)


def openai_usage(usage: Json | None, input_name: str, output_name: str) -> Usage | None:
    if not usage or not usage[f"{input_name}_tokens"]:
        return None
    read, details = usage[f"{input_name}_tokens"], usage.get(f"{input_name}_tokens_details") or {}
    # Gemini bills its thinking, but shows it only in the total.
    written = max(usage[f"{output_name}_tokens"], (usage.get("total_tokens") or 0) - read)
    return Usage(read, written, details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0)


def _arguments(item: Json) -> Json | None:
    return parse_arguments(item["arguments"]) if item["type"] == "function_call" else {"input": item["input"]}


def _ending(event: str, response: Json) -> Ending:
    error = response.get("error") or {}
    reason = error.get("code") or (response.get("incomplete_details") or {}).get("reason")
    if REFUSAL.search(str(reason)):
        return "refused"
    if reason == "context_length_exceeded":
        return "context_full"
    if event == "response.failed":
        raise Unfinished(f"{reason}: {error.get('message')}")
    return "cut_off" if "incomplete" in (event.removeprefix("response."), response.get("status")) else "complete"
