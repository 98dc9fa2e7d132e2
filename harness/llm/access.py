"""Where calls go and which key they carry. Only the configuration decides that, never the environment."""

import os
import re
from dataclasses import dataclass, field

from harness.config.models import ModelSettings
from harness.llm.prices import maker
from schemes.errors import BadInput

HOMES = {  # By SDK and maker: the address, and the variable that holds its key.
    ("anthropic", "anthropic"): ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    ("openai", "openai"): ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    ("openai", "google"): ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
}
NO_KEY = "no-key"  # The SDKs insist on one.


@dataclass(frozen=True)
class Access:
    base_url: str
    key_variable: str | None
    key: str = field(repr=False)

    def hide_key(self, text: str) -> str:
        return text.replace(self.key, "[key]")


def find_access(settings: ModelSettings, sdk: str) -> Access:
    url = settings.base_url or _home(settings, sdk)
    if sdk == "anthropic":
        url = url.removesuffix("/v1")  # This SDK adds it.
    variable = settings.api_key_env or dict(HOMES.values()).get(url)
    if variable is None:
        return Access(url, None, NO_KEY)
    key = os.environ.get(variable, "").strip()
    if not key:
        raise BadInput(f"{settings.model} needs an API key. Set {variable}, or name another variable in `api_key_env`.")
    if not re.fullmatch(r"[!-~]+", key):
        raise BadInput(f"{variable} holds spaces or characters that no API key has. Set it to the key alone.")
    return Access(url, variable, key)


def _home(settings: ModelSettings, sdk: str) -> str:
    made_by = maker(settings.model) or ""
    if (sdk, made_by) not in HOMES or (made_by == "google" and settings.api != "chat"):
        raise BadInput(
            f"It is not known who serves {settings.model!r} with `api: {settings.api}`. Set `base_url`, or use "
            "`anthropic` for Claude, `responses` for GPT and `chat` for Gemini."
        )
    url = HOMES[sdk, made_by][0]
    redirection = f"{made_by.upper()}_BASE_URL"
    # To obey it would redirect calls silently. To ignore it would send that server's key to the maker.
    if os.environ.get(redirection, "").rstrip("/") not in ("", url):
        raise BadInput(
            f"{redirection} is set, but only the configuration can redirect calls. "
            "Give `base_url` and `api_key_env` there, or unset the variable."
        )
    return url
