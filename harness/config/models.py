"""What a configuration file says about a model behind an API."""

import re
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from schemes.documents import Settings

DirectApi = Literal["anthropic", "responses", "chat"]  # We make the calls ourselves, in this format.
ModelApi = Literal[DirectApi, "claude-code", "codex"]  # The last two are programs that make calls through our gateway.
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Price(Settings):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)  # By default, no discount.
    cache_write: float | None = Field(None, ge=0)  # By default, the makers' usual surcharge on `input`.


class ModelSettings(Settings):
    """Which model to call, where, and at what price."""

    api: ModelApi  # The format of the calls, or the program that makes them.
    model: str = Field(min_length=1)  # The model's name, as its API knows it.
    effort: Effort | None = None  # How much the model reasons. By default the API decides.
    base_url: str | None = None  # The server's address. By default that of the model's maker.
    api_key_env: str | None = None  # The environment variable that holds the key.
    price: Price | None = None  # For a model whose price is not in the price list, or differs from it.
    max_output_tokens: int | None = Field(None, ge=16)  # The longest reply to one call, with its reasoning.
    context_tokens: int | None = Field(None, ge=1024)  # The size of the model's context window.
    call_seconds: float = Field(1800, gt=0, le=86_400)  # A call that takes longer is given up.

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        """The configuration is stored with the results, so it must hold no secret."""
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give a whole address, such as http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query or parts.fragment:
            raise ValueError("leave out user names, passwords and queries; name the key's variable in api_key_env")
        return url.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the name of an environment variable, in capitals, and never the key itself")
        return name
