"""What the three API formats have in common. Items stay the JSON that was sent, so they go back unchanged."""

import json
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Ending = Literal["complete", "paused", "cut_off", "malformed", "refused", "context_full"]
# In an error's code or message. New codes keep coming, so far each named after a policy, as `bio_policy` is.
REFUSAL = re.compile(r"invalid_prompt|[a-z]_policy|content.(policy|filter)|usage polic", re.I)


@dataclass(frozen=True)
class Usage:
    """The tokens that a call was billed for."""

    input: int  # All of it, cached or not.
    output: int  # With reasoning.
    cache_read: int = 0
    cache_write: int = 0
    hour_cache_write: int = 0  # The part of `cache_write` that is kept for an hour or more, which costs more.

    def __post_init__(self) -> None:
        counts = (self.output, self.cache_read, self.hour_cache_write, self.cache_write - self.hour_cache_write)
        if min(*counts, self.input - self.cache_read - self.cache_write) < 0:
            raise ValueError(f"impossible token counts: {self}")

    @property
    def total(self) -> int:
        return self.input + self.output


@dataclass(frozen=True)
class Tool:
    """A function that the model is offered. `parameters` is a JSON schema."""

    name: str
    description: str
    parameters: Json


@dataclass(frozen=True)
class Call:
    """The model's request to run a tool."""

    id: str
    name: str
    arguments: Json | None  # None if they were not a JSON object.


@dataclass(frozen=True)
class Prompt:
    """What one call asks. `items` is the conversation so far, in the API's own format."""

    items: Sequence[Json]
    system: str = ""
    tools: Sequence[Tool] = ()
    cache_key: str | None = None  # Set when a later prompt will begin with this one.


@dataclass
class Reply:
    """What one call answered, in the same terms for every API."""

    ending: Ending
    usage: Usage | None  # None if the server did not say.
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    items: list[Json] = field(default_factory=list)  # What joins the history.

    def __post_init__(self) -> None:
        if self.ending == "complete" and not (self.calls or self.text.strip()):
            self.ending = "malformed"
        if self.ending == "complete" and any(call.arguments is None for call in self.calls):
            self.ending = "malformed"
        if self.ending != "complete":
            self.calls = []  # Half a command must never run.
        if self.ending not in ("complete", "paused"):
            self.items = []  # Servers reject a history with unfinished blocks in it.


class Unfinished(Exception):
    """The stream ended before the reply did."""


class ApiFormat(ABC):
    """Translates prompts and replies to and from one API's JSON."""

    sdk: Literal["openai", "anthropic"]
    path: str
    efforts: tuple[str, ...] = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

    @abstractmethod
    def body(self, prompt: Prompt, model: str, effort: str | None, output_tokens: int) -> Json:
        """Build the body of a streaming request."""

    @abstractmethod
    def read(self, events: Sequence[Json], output_tokens: int) -> Reply:
        """Put a reply together from its stream. `output_tokens` is the limit that the request set."""

    @abstractmethod
    def result(self, call_id: str, text: str) -> Json:
        """The item that answers a tool call."""

    def user(self, text: str) -> Json:
        """The item for a message from the user."""
        return {"role": "user", "content": text}

    def usage_so_far(self, events: Sequence[Json]) -> Usage | None:
        """What a broken stream said of its input."""
        return None


def parse_arguments(text: str) -> Json | None:
    try:
        arguments = json.loads(text or "{}")
    except ValueError, RecursionError:
        return None
    return arguments if isinstance(arguments, dict) else None


def encode(value: object) -> bytes:
    """JSON as the APIs take it: they reject a lone surrogate, even an escaped one."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def most_tokens(value: object) -> int:
    """Bound the tokens in `value` from above, by its bytes.

    No token is shorter than a byte. Some tokenizers normalise first, which can make a text longer.
    """
    content = encode(value)
    return max(len(content), len(unicodedata.normalize("NFKC", content.decode()).encode()))


def present(**fields: object) -> Json:
    """The fields that have a value. Servers reject nulls and empty lists that they would have done without."""
    return {name: value for name, value in fields.items() if value}
