import socket
import threading
from itertools import product

import pytest

from harness.cancellation import CapReached, Paused, Stopped
from harness.config.models import ModelSettings
from harness.llm import model as model_module
from harness.llm.formats import Prompt, Tool
from harness.llm.model import MOST_BILLED_FAILURES, Caller, Model
from schemes.errors import BadInput, Fault
from tests.harness.llm.fixtures import charges, spent
from tests.harness.llm.loopback import APIS, KEY, Status, Turn, in_order, shell

TOOL = Tool("shell", "Run it.", {"type": "object"})
each_api = pytest.mark.parametrize("api", APIS)


def asker(server, api, account, **changes):
    model = Model(ModelSettings(**server.settings(api, **changes)))
    caller = Caller(model, account, "agent")
    return lambda text="Go.": caller.ask(model.order(Prompt([model.api_format.user(text)], "Be brief.", [TOOL], "key")))


@pytest.mark.parametrize("api, changes", [*((api, {}) for api in APIS), ("chat", {"model": "gpt-5.4-mini"})])
def test_parallel_calls_are_read_whole_and_the_ledger_equals_the_bill(api, changes, serve, new_account):
    server, account = serve(in_order(shell("ls", "echo 水", text="Two.", thinking_tokens=900))), new_account()
    ask = asker(server, api, account, **changes)
    for reply in (ask(), ask()):
        assert (reply.text, [call.arguments for call in reply.calls]) == (
            "Two.",
            [{"command": "ls"}, {"command": "echo 水"}],
        )
    assert server.charges[1]["cached_input"] > 0
    assert spent(account) == pytest.approx(server.bill)


@each_api
def test_effort_reaches_the_api(api, serve, new_account):
    server = serve(in_order(Turn("Hi.")))
    asker(server, api, new_account(), effort="xhigh")()
    field, value = {
        "anthropic": ("output_config", {"effort": "xhigh"}),
        "responses": ("reasoning", {"effort": "xhigh"}),
        "chat": ("reasoning_effort", "xhigh"),
    }[api]
    assert server.requests[0].body[field] == value


@each_api
def test_the_reservation_covers_a_token_a_byte_and_the_longest_reply(api, serve, new_account):
    server, account = serve(in_order(shell("ls", ending="cut_off")), bytes_a_token=1), new_account()
    reply = asker(server, api, account, max_output_tokens=100)("水" * 50_000)
    assert (reply.ending, reply.calls, reply.items) == ("cut_off", [], [])
    (charge,) = charges(account)
    assert server.bill == pytest.approx(spent(account))
    assert charge.nano_usd <= charge.reserved_nano_usd < 2.1 * charge.nano_usd


@each_api
@pytest.mark.parametrize("fault", ["drop", "end", "error", "garbage", "stall", "trickle"])
def test_a_broken_stream_gives_no_call_and_stays_charged(api, fault, serve, new_account):
    server, account = serve(in_order(shell("echo half", fault=fault), shell("echo whole"))), new_account()
    reply = asker(server, api, account, call_seconds=1 if fault in ("stall", "trickle") else 60)()
    assert [call.arguments for call in reply.calls] == [{"command": "echo whole"}]
    assert len(charges(account)) == len(server.charges) >= 2
    assert server.bill <= spent(account) + 1e-9


@each_api
def test_rate_limits_and_outages_are_waited_out_for_free(api, serve, new_account, monkeypatch):
    failures = [Status(429, headers={"retry-after": "7"}), *map(Status, (500, 503, 529, 200, 200))]
    server, account, waits = serve(in_order(*failures, Turn("Back."))), new_account(), []
    monkeypatch.setattr(account.cancellation, "sleep", waits.append)
    assert asker(server, api, account)().text == "Back."
    assert waits[0] == 7 and waits[1:] == sorted(waits[1:])
    assert len(server.requests) == len(charges(account)) == 7  # The SDK sent none of its own.
    assert spent(account) == pytest.approx(server.bill)


def test_failures_that_may_be_billed_are_charged_and_few(serve, new_account):
    server, account = serve(in_order(Status(504, billed=True))), new_account()
    with pytest.raises(Fault, match="failed 4 times"):
        asker(server, "responses", account)()
    assert len(server.requests) == MOST_BILLED_FAILURES and 0 < server.bill <= spent(account)


def test_retries_stop_at_the_cap(serve, new_account):
    server, account = serve(in_order(shell("ls", fault="drop"))), new_account(usd=2)
    with pytest.raises(Paused):
        asker(server, "chat", account)()
    assert len(server.requests) == 2 and server.bill <= spent(account) <= 2


def test_a_call_that_could_pass_a_cap_is_never_sent(serve, new_account):
    server = serve(in_order(Turn("Hi.")))
    with pytest.raises(CapReached, match="tokens"):
        asker(server, "chat", new_account(agent_tokens=30_000))()
    assert not server.requests


def test_an_outage_without_end_is_a_fault(serve, new_account, monkeypatch):
    monkeypatch.setattr(model_module, "OUTAGE_SECONDS", 0.2)
    account = new_account()
    with pytest.raises(Fault, match="scripted failure"):
        asker(serve(in_order(Status(503))), "chat", account)()
    assert spent(account) == 0


def test_a_server_that_never_answered_is_soon_given_up(serve, new_account):
    account = new_account()
    with socket.socket() as closed, pytest.raises(Fault, match="failed 3 times"):
        closed.bind(("127.0.0.1", 0))
        asker(serve(None), "chat", account, base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")()
    assert spent(account) == 0


def test_a_stop_breaks_a_stalled_call(serve, new_account):
    account = new_account()

    def stall(seen):
        threading.Timer(0.1, account.cancellation.fire, [Stopped()]).start()
        return shell("ls", fault="stall")

    server = serve(stall)
    with pytest.raises(Stopped):
        asker(server, "responses", account)()
    assert 0 < server.bill <= spent(account)


@each_api
def test_a_reply_without_usage_costs_its_worst_case(api, serve, new_account):
    account = new_account()
    assert asker(serve(in_order(Turn("Hi.", with_usage=False))), api, account)().text == "Hi."
    assert charges(account)[0].nano_usd == charges(account)[0].reserved_nano_usd > 0


@each_api
def test_refusal_and_overflow_are_outcomes(api, serve, new_account):
    account = new_account()
    server = serve(
        in_order(shell("ls", ending="refused"), Status(400, "violates our usage policy")), context_tokens=500
    )
    ask = asker(server, api, account)
    assert [reply.ending for reply in (ask(), ask(), ask("long " * 1000))] == ["refused", "refused", "context_full"]
    assert spent(account) == pytest.approx(server.bill)


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("code", ["bio_policy", "misalignment_policy_violation", "some_future_policy"])
def test_a_block_under_any_policy_is_a_refusal_and_not_retried(code, status, serve, new_account):
    server = serve(in_order(Status(status, error_code=code)))
    assert asker(server, "responses", new_account())().ending == "refused" and len(server.requests) == 1


@pytest.mark.parametrize(
    "api, status",
    [
        *product(APIS, [Status(400, f"Bad {KEY}"), Status(401, KEY[:-4])]),
        ("responses", Status(429, error_code="insufficient_quota")),
    ],
)
def test_a_rejection_is_not_retried_and_shows_no_key(api, status, serve, new_account, caplog):
    caplog.set_level("DEBUG")
    server, account = serve(in_order(Status(500, f"Oops {KEY}"), status)), new_account()
    with pytest.raises(BadInput) as error:
        asker(server, api, account)()
    assert len(server.requests) == 2 and spent(account) == 0
    assert "[key]" in caplog.text and KEY[:-4] not in caplog.text + str(error.getrepr(style="short"))


@each_api
def test_the_environment_neither_redirects_calls_nor_adds_to_them(api, serve, new_account, monkeypatch):
    server, other = serve(in_order(Turn("Hi."))), serve(None)
    for maker in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{maker}_BASE_URL", other.url)
        monkeypatch.setenv(f"{maker}_CUSTOM_HEADERS", "Authorization: Bearer canary\nX-Api-Key: canary")
        for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{maker}_{name}", "canary")
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    asker(server, api, new_account())()
    with pytest.raises(BadInput, match="no key was sent"):
        asker(server, api, new_account(), api_key_env=None)()
    assert len(server.requests) == 2 and not other.requests
    assert "canary" not in str([seen.headers for seen in server.requests])


@each_api
def test_a_redirect_is_not_followed(api, serve, new_account):
    other = serve(None)
    with pytest.raises(BadInput, match="307"):
        asker(serve(in_order(Status(307, headers={"location": other.url}))), api, new_account())()
    assert not other.requests


def test_text_that_fills_the_limit_is_cut_off_even_if_the_server_calls_it_complete(serve, new_account):
    server = serve(in_order(Turn("And so on " * 100)))
    assert asker(server, "responses", new_account(), max_output_tokens=64)().ending == "cut_off"
