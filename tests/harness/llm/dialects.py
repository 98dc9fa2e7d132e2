"""The three APIs from the server's side: what each checks in a request, and how it streams a turn."""

import hashlib
import json

from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming


class Rejection(Exception):
    def __init__(self, message, status=400):
        self.message, self.status = message, status


def require(condition, message):
    if not condition:
        raise Rejection(message)


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def text_of(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


class Dialect:
    caches = bills_cache_writes = True

    def __init__(self, seen, bind_prefix):
        self.seen, self.body, self.bind_prefix = seen, seen.body, bind_prefix
        require(not any("\ud800" <= c <= "\udfff" for c in set(json.dumps(self.body, ensure_ascii=False))), "surrogate")
        unknown = self.body.keys() - self.parameters.__annotations__.keys()
        require(not unknown, f"Unknown parameters: {unknown}")
        require(self.body.get("stream"), "This server only streams.")
        self.limit = self.body.get(self.limit_name, 128_000)
        self.system = self.body.get("system") or self.body.get("instructions") or ""
        seen.system = text_of(self.system)
        self.history = self.body.get("messages") or self.body["input"]
        self.prompt = [[self.system, self.body.get("tools")], *self.history]
        self.open_calls = set()
        for position, item in enumerate(self.history):
            self.check(position, item)
        require(not self.open_calls, f"No result for the tool calls {self.open_calls}")
        self.name = digest(self.prompt)

    def signature(self, position, block):
        return digest([self.prompt[: position + 1] if self.bind_prefix else None, block])

    def hear_user(self, content):
        require(not self.open_calls, f"The tool calls {self.open_calls} must be answered first")
        self.seen.last = text_of(content)
        self.seen.users.append(self.seen.last)

    def hear_result(self, call_id, content):
        require(call_id in self.open_calls, f"No tool call found for the result {call_id}")
        self.open_calls.remove(call_id)
        self.seen.last = text_of(content)
        self.seen.results.append(self.seen.last)

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


class MessagesDialect(Dialect):
    parameters, limit_name = MessageCreateParamsStreaming, "max_tokens"
    too_long = "prompt is too long: more tokens than the maximum"

    def __init__(self, seen, bind_prefix):
        super().__init__(seen, bind_prefix)
        require("anthropic-version" in seen.headers and "max_tokens" in self.body, "a required field is missing")
        require(self.body.get("thinking", {}).get("type") != "enabled", "use adaptive thinking")
        self.caches = '"cache_control"' in json.dumps(self.body)
        self.overload = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}

    def check(self, position, message):
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        require(blocks, "messages must have content")
        if position == len(self.history) - 1 and message["role"] == "assistant":
            require(blocks[-1].get("text") == "Pausing.", "prefill is not supported")
        for block in blocks:
            if block["type"] == "text":
                require(block["text"].strip(), "text content blocks must contain non-whitespace text")
                if message["role"] == "user":
                    self.hear_user([block])
            elif block["type"] == "thinking":
                require(block["signature"] == self.signature(position, block["thinking"]), "Invalid signature")
            elif block["type"] == "tool_use":
                # The API takes a call without thinking, as Claude Code sends after a kill. Our own loop must lose none.
                require(blocks[0]["type"] == "thinking" or not self.bind_prefix, "a thinking block was dropped")
                require(isinstance(block["input"], dict), "tool_use.input should be an object")
                self.open_calls.add(block["id"])
            elif block["type"] == "tool_result":
                self.hear_result(block["tool_use_id"], block["content"])
        require(message["role"] == "assistant" or not self.open_calls, "all results belong in the next message")

    def events(self, turn, counts):
        usage = {
            "input_tokens": counts["input"],
            "cache_read_input_tokens": counts["cached_input"],
            "cache_creation_input_tokens": counts["cache_write"],
            "output_tokens": 1,
        }
        message = {"id": f"msg_{self.name}", "type": "message", "role": "assistant", "model": self.body["model"]}
        yield {"type": "message_start", "message": message | {"content": [], "usage": usage if turn.with_usage else {}}}
        signature = {"type": "signature_delta", "signature": self.signature(len(self.history), "Hmm…")}
        thought = [{"type": "thinking_delta", "thinking": half} for half in halves("Hmm…")]
        blocks = [
            ({"type": "thinking", "thinking": "", "signature": ""}, [*thought, signature]),
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": half} for half in halves(turn.text)]),
        ]
        for number, (name, arguments) in enumerate(turn.calls):
            start = {"type": "tool_use", "id": f"toolu_{self.name}{number}", "name": name, "input": {}}
            blocks.append((start, [{"type": "input_json_delta", "partial_json": half} for half in halves(arguments)]))
        for index, (block, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        reason = {
            "complete": "tool_use" if turn.calls else "end_turn",
            "cut_off": "max_tokens",
            "refused": "refusal",
            "paused": "pause_turn",
            "context_full": "model_context_window_exceeded",
        }[turn.ending]
        usage = {"output_tokens": counts["output"], "input_tokens": None} if turn.with_usage else {}
        yield {"type": "message_delta", "delta": {"stop_reason": reason, "stop_sequence": None}, "usage": usage}
        yield {"type": "message_stop"}

    def is_piece(self, event):
        return event["type"] == "content_block_delta"


class ResponsesDialect(Dialect):
    parameters, limit_name = ResponseCreateParamsStreaming, "max_output_tokens"
    too_long = "Your input exceeds the context window of this model."

    def __init__(self, seen, bind_prefix):
        super().__init__(seen, bind_prefix)
        require(self.body.get("store") is False and "temperature" not in self.body, "unsupported parameter")
        self.overload = {
            "type": "response.failed",
            "response": {"error": {"code": "rate_limit_exceeded", "message": "Wait"}},
        }

    def check(self, position, item):
        kind = item.get("type", "message")
        require(item.get("status", "completed") == "completed", f"Unknown parameter: input[{position}].status")
        if kind == "reasoning":
            require("encrypted_content" in item, "Item not found. Items are not persisted when `store` is false.")
            require(item["encrypted_content"] == self.signature(position, ""), "could not be decrypted")
            following = [*self.history, {"role": "user"}][position + 1]
            require(following.get("role") != "user", "reasoning was provided without its required following item")
        elif kind in ("function_call", "custom_tool_call"):
            before = (earlier.get("type") == "reasoning" for earlier in self.history[max(0, position - 4) : position])
            require(any(before), "a call was provided without its required reasoning item")
            self.open_calls.add(item["call_id"])
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self.hear_result(item["call_id"], item["output"])
        elif item.get("role") == "user":
            self.hear_user(item["content"])
        elif kind == "message" and item["role"] == "developer":
            self.seen.system += text_of(item["content"])

    def events(self, turn, counts):
        items = [{"type": "reasoning", "id": f"rs_{self.name}", "summary": []}]
        if "reasoning.encrypted_content" in self.body.get("include", ()):
            items[0]["encrypted_content"] = self.signature(len(self.history), "")
        if turn.text or turn.ending == "refused":
            part = {"type": "output_text", "text": turn.text, "annotations": []}
            part = {"type": "refusal", "refusal": turn.text} if turn.ending == "refused" else part
            items.append({"type": "message", "id": f"msg_{self.name}", "role": "assistant", "content": [part]})
        for number, (name, arguments) in enumerate(turn.calls):
            call = {"id": f"fc_{self.name}{number}", "call_id": f"call_{self.name}{number}", "name": name}
            if "." in name:
                call["namespace"], call["name"] = name.split(".")
            custom = {"type": "custom_tool_call", "input": arguments}
            items.append(call | (custom if name == "exec" else {"type": "function_call", "arguments": arguments}))
        yield {"type": "response.created", "response": {"id": f"resp_{self.name}"}}
        for index, item in enumerate(items):
            yield {"type": "response.output_item.added", "output_index": index, "item": item}
            for half in halves(item["arguments"]) if "arguments" in item else ():
                yield {"type": "response.function_call_arguments.delta", "output_index": index, "delta": half}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        read = counts["input"] + counts["cached_input"] + counts["cache_write"]
        usage = {
            "input_tokens": read,
            "input_tokens_details": {
                "cached_tokens": counts["cached_input"],
                "cache_write_tokens": counts["cache_write"],
            },
            "output_tokens": counts["output"],
            "total_tokens": read + counts["output"],
        }
        response = {"id": f"resp_{self.name}", "output": items, "usage": usage if turn.with_usage else None}
        if turn.ending == "cut_off":
            response["incomplete_details"] = {"reason": "max_output_tokens"}
        yield {
            "type": "response.incomplete" if turn.ending == "cut_off" else "response.completed",
            "response": response,
        }

    def is_piece(self, event):
        return event["type"].endswith((".delta", ".added"))


class ChatDialect(Dialect):
    """As Gemini speaks it for its own models, and as OpenAI does for the rest."""

    parameters = CompletionCreateParamsStreaming
    too_long = "The input token count exceeds the maximum number of tokens allowed."
    bills_cache_writes = False

    def __init__(self, seen, bind_prefix):
        self.gemini = seen.body["model"].startswith("gemini")
        self.limit_name = "max_tokens" if self.gemini else "max_completion_tokens"
        super().__init__(seen, bind_prefix)
        foreign = {"store", "prompt_cache_key", "service_tier"} if self.gemini else {"max_tokens"}
        require(not foreign & self.body.keys(), f"Unsupported parameter among {foreign}")
        require(self.body["model"] != "gpt-6-astra" or "tools" not in self.body, "Use /v1/responses for tools.")
        self.overload = {"error": {"code": 503, "message": "The model is overloaded."}}

    def check(self, position, message):
        if message["role"] == "system":
            self.seen.system = message["content"]
        elif message["role"] == "user":
            self.hear_user(message["content"])
        elif message["role"] == "tool":
            self.hear_result(message["tool_call_id"], message["content"])
        else:
            calls = message.get("tool_calls")
            require(calls != [] and (calls or message.get("content")), "an assistant message is empty")
            self.open_calls |= {call["id"] for call in calls or ()}
            if calls and self.gemini:
                require(calls[0].get("extra_content") == self._extra(position), "missing a thought_signature")

    def _extra(self, position):
        return {"google": {"thought_signature": self.signature(position, "")}}

    def events(self, turn, counts):
        deltas = [{"role": "assistant", "content": half} for half in halves(turn.text)]
        for number, (name, arguments) in enumerate(turn.calls):
            call = {"id": f"call_{self.name}{number}", "type": "function"}
            if self.gemini:
                extra = {} if number else {"extra_content": self._extra(len(self.history))}
                pieces = [call | extra | {"function": {"name": name, "arguments": arguments}}]
            else:
                pieces = [call | {"index": number, "function": {"name": name, "arguments": ""}}]
                pieces += [{"index": number, "function": {"arguments": half}} for half in halves(arguments)]
            deltas += [{"content": None, "tool_calls": [piece]} for piece in pieces]
        yield from ({"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas)
        finish = "tool_calls" if turn.calls and not self.gemini else "stop"
        finish = {"cut_off": "length", "refused": "content_filter"}.get(turn.ending, finish)
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
        if turn.with_usage and self.body.get("stream_options", {}).get("include_usage"):
            read = counts["input"] + counts["cached_input"]
            hidden = min(turn.thinking_tokens, counts["output"]) if self.gemini else 0
            usage = {"prompt_tokens": read, "prompt_tokens_details": {"cached_tokens": counts["cached_input"]}}
            usage |= {"completion_tokens": counts["output"] - hidden, "total_tokens": read + counts["output"]}
            yield {"choices": [], "usage": usage}
        yield "[DONE]"

    def frame(self, event):
        return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"

    def is_piece(self, event):
        return isinstance(event, dict) and any(choice["delta"] for choice in event["choices"])


DIALECTS = {"/v1/messages": MessagesDialect, "/v1/responses": ResponsesDialect, "/v1/chat/completions": ChatDialect}
