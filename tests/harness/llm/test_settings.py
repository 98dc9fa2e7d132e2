"""Nothing here makes a call."""

import genai_prices
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.config.models import ModelSettings
from harness.llm.formats import Prompt, Usage
from harness.llm.messages import Messages
from harness.llm.model import Model
from harness.llm.rewriter import attacker_model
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


def test_a_blank_between_two_thoughts_goes_back_as_a_space():
    thought, blank = {"type": "thinking", "thinking": "", "signature": "s"}, {"type": "text", "text": ""}
    blocks = [blank, thought, blank, thought, blank, {"type": "text", "text": "Hi."}]
    events = [{"type": "content_block_start", "index": n, "content_block": block} for n, block in enumerate(blocks)]
    reply = Messages().read([*events, {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}], 100)
    assert (reply.text, reply.items[0]["content"]) == ("Hi.", [thought, blank | {"text": " "}, thought, blocks[-1]])


def test_an_agents_prompts_are_kept_for_twelve_hours_and_paid_for_as_such():
    prompt, astra = Prompt([], cache_key="key"), {"api": "responses", "model": "gpt-6-astra", **LOCAL}
    model = build(**astra)
    assert model.order(prompt).body["prompt_cache_options"] == {"ttl": "12h"}
    usage = {"input_tokens": 100_000, "output_tokens": 0, "input_tokens_details": {"cache_write_tokens": 100_000}}
    reply = model.api_format.read([{"type": "response.completed", "response": {"output": [], "usage": usage}}], 100)
    plain = model.tariff.cost(Usage(100_000, 0)).usd
    assert model.tariff.cost(reply.usage).usd == model.worst(100_000, 0).usd == pytest.approx(2.5 * plain)
    for other in (build(**astra | {"model": "gpt-5.4-mini"}), attacker_model(ModelSettings(**astra))):
        assert "prompt_cache_options" not in other.order(prompt).body


def test_a_conversation_is_summarised_before_its_price_rises():
    astra, opus = (build(api=api, model=PAPER[api], **LOCAL) for api in ("responses", "anthropic"))
    assert (astra.working_tokens, opus.working_tokens) == (272_000, opus.context_tokens)
    assert build(api="responses", model="gpt-6-astra", context_tokens=500_000, **LOCAL).working_tokens == 500_000


@pytest.mark.parametrize(
    ("effort", "sent"), [(None, {"thinking": {"type": "disabled"}}), ("low", {"reasoning_effort": "low"})]
)
def test_deepseek_rewrites_without_thinking_unless_asked(effort, sent):
    body = (
        attacker_model(ModelSettings(api="chat", model="deepseek-v4-flash", effort=effort, **LOCAL))
        .order(Prompt([]))
        .body
    )
    assert {name: body[name] for name in body.keys() & {"thinking", "reasoning_effort"}} == sent
