"""Nothing here makes a call."""

import genai_prices
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.config.models import ModelSettings
from harness.llm.formats import Usage
from harness.llm.messages import Messages
from harness.llm.model import Model
from schemes.documents import validate
from schemes.errors import BadInput

LOCAL = {"base_url": "http://127.0.0.1:1/v1"}
PAPER = {"anthropic": "claude-opus-5", "responses": "gpt-6-astra", "chat": "gemini-3.8-flash"}


def build(**fields):
    return Model(validate(ModelSettings, fields, "file"))


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"api": "chat", "model": "mine", **LOCAL}, "No price is known"),
        ({"api": "anthropic", "model": "claude-opus-5"}, "Set ANTHROPIC_API_KEY"),
        ({"api": "codex", "model": "gpt-6-astra"}, "Set OPENAI_API_KEY"),
        ({"api": "chat", "model": "gemini-3.8-flash"}, "Set GEMINI_API_KEY"),
        ({"api": "chat", "model": "deepseek-v4-flash", "api_key_env": "LOOPBACK_KEY"}, "Set `base_url`"),
        ({"api": "responses", "model": "claude-opus-5", "api_key_env": "LOOPBACK_KEY"}, "Set `base_url`"),
        ({"api": "anthropic", "model": "claude-opus-5", "effort": "minimal", **LOCAL}, "must be one of"),
        ({"api": "chat", "model": "gpt-6-astra", "context_tokens": 2000, "max_output_tokens": 1500, **LOCAL}, "half"),
        ({"api": "chat", "model": "m", "api_key_env": "sk-secret"}, "never the key itself"),
        ({"api": "chat", "model": "m", "base_url": "https://me:sk-secret@localhost"}, "leave out"),
        ({"api": "chat", "model": "m", "base_url": "localhost:8000"}, "whole address"),
    ],
)
def test_mistakes_are_named_with_their_fix(fields, message):
    with pytest.raises(BadInput, match=message) as error:
        build(**fields)
    assert "sk-secret" not in str(error.value)


def test_a_key_goes_only_to_its_own_address(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-canary\n")
    astra = {"api": "responses", "model": "gpt-6-astra"}
    assert build(**astra).access.key == "sk-canary"
    assert "canary" not in repr(build(**astra).access) + build(**astra, **LOCAL).access.key
    monkeypatch.setenv("OPENAI_BASE_URL", LOCAL["base_url"])
    with pytest.raises(BadInput, match="OPENAI_BASE_URL is set"):
        build(**astra)


@pytest.mark.parametrize("api", PAPER)
def test_list_prices_agree_with_the_librarys_own_reading(api):
    usage = {"input_tokens": 300_000, "output_tokens": 500, "cache_read_tokens": 1_000}
    listed = genai_prices.calc_price(genai_prices.Usage(**usage), PAPER[api]).total_price
    assert build(api=api, model=PAPER[api], **LOCAL).tariff.cost(Usage(*usage.values())).usd == float(listed) > 0


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(list(PAPER)), st.lists(st.integers(0, 200_000), min_size=5, max_size=5), st.integers(0, 10**5))
def test_no_way_of_billing_passes_the_worst_case(api, counts, slack):
    tariff = build(api=api, model=PAPER[api], **LOCAL).tariff
    fresh, read, brief, hour, output = counts
    usage = Usage(fresh + read + brief + hour, output, read, brief + hour, hour if api == "anthropic" else 0)
    assert tariff.cost(usage).usd <= tariff.worst(usage.input + slack, output).usd


def test_compaction_by_the_server_is_counted():
    iterations = [{"type": kind, "input_tokens": 100, "output_tokens": 7} for kind in ("compaction", "message")]
    event = {"type": "message_delta", "usage": {"input_tokens": 100, "output_tokens": 7, "iterations": iterations}}
    assert Messages().usage_so_far([event]) == Usage(200, 14)
