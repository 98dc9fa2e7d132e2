"""Requests as a program in a sandbox could write them by hand."""

import json
import socket
import threading
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.config.models import ModelSettings
from harness.endpoint.server import Endpoint, Request, Response
from harness.llm.forwarder import Forwarder
from harness.llm.gateway import ROUTE, Gateway
from harness.llm.model import Model
from harness.llm.screening import screen
from harness.store.transcripts import Transcript
from schemes.errors import BadInput
from tests.harness.llm.fixtures import charges, spent
from tests.harness.llm.loopback import KEY, MODELS, Status, Turn, in_order

HELLO = [{"role": "user", "content": "Hello."}]
WINDOW = 1_000_000


def model_of(server, api):
    return Model(ModelSettings(**server.settings(api, effort="low", max_output_tokens=500)))


def body_for(api, **changes):
    own = {"input": HELLO} if api == "codex" else {"messages": HELLO, "max_tokens": 100}
    return json.dumps({"model": MODELS[api], "stream": True, **own, **changes}).encode()


def gateway_to(server, api, account):
    gateway = Gateway(model_of(server, api), account, Transcript(account.store, account.agent_id), lambda: None)

    def post(body=None, path="/v1/responses" if api == "codex" else "/v1/messages", headers=(), **changes):
        return gateway.route(Request("POST", ROUTE + path, dict(headers), body or body_for(api, **changes)))

    return post


def saying(*blocks):
    return [{"role": "user", "content": list(blocks)}]


REFUSED = {
    "claude-code": [
        {"model": "claude-another"},
        {"stream": False},
        {"speed": "fast"},
        {"fallbacks": [{"model": "claude-another"}]},
        {"mcp_servers": [{"name": "tools"}]},
        {"container": "c"},
        {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
        {"context_management": {"edits": [{"type": "compact_20260112"}]}},
        {"messages": saying({"type": "document", "source": {"type": "file", "file_id": "f"}})},
        {"messages": saying({"type": "tool_result", "content": [{"type": "image", "source": {"type": "url"}}]})},
        {"output_config": "high"},
        {"path": "/v1/messages/batches"},
        {"path": "/v1/messages/../files"},
        {"path": "/v1/responses"},
        {"body": b"[" * 100_000},
        {"body": b"\xff"},
    ],
    "codex": [
        {"model": "gpt-another"},
        {"previous_response_id": "resp_1"},
        {"background": True},
        {"reasoning": {"mode": "pro"}},
        {"prompt_cache_options": {"ttl": "12h"}},
        {"tools": [{"type": "web_search"}]},
        {"tools": [{"type": "tool_search", "execution": "server"}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}]},
        {"input": [{"type": "configuration_update"}]},
        {"input": [{"id": "msg_stored"}]},
        {"input": saying({"type": "input_image", "image_url": "http://127.0.0.1/picture.png"})},
        {"input": saying({"type": "input_image", "file_id": "f"})},
        {"input": json.loads('[{"type": "message", "content": ' * 100 + "[]" + "}]" * 100)},
        {"path": "/v1/responses/compact"},
    ],
}


@pytest.mark.parametrize("api", REFUSED)
def test_what_could_cost_more_or_reach_further_is_never_sent(api, serve, new_account):
    server, account = serve(in_order(Turn("Hi."))), new_account()
    post = gateway_to(server, api, account)
    for changes in REFUSED[api]:
        assert post(**changes).status in (400, 404), changes
    assert not server.requests and not charges(account)
    assert post().status == 200 and spent(account) == pytest.approx(server.bill)


@pytest.mark.parametrize("limit", [10**9, -1, None, "many", 1e400, True])
def test_output_tier_and_effort_are_the_operators(limit, serve, new_account):
    server = serve(in_order(Turn("Hi.")))
    wishes = {"service_tier": "priority", "store": True, "reasoning": {"effort": "max"}, "max_output_tokens": limit}
    gateway_to(server, "codex", new_account())(**wishes)
    sent = server.requests[0].body
    assert [sent[name] for name in wishes] == ["default", False, {"effort": "low"}, 500]


def test_only_harmless_headers_pass_and_no_key_comes_back(serve, new_account):
    server = serve(in_order(Status(400, f"Bad {KEY}")))
    headers = {"anthropic-beta": "fast-mode-2026-02-01,effort-2025-11-24", "anthropic-version": "2023-06-01"}
    answer = gateway_to(server, "claude-code", new_account())(headers=headers | {"authorization": "own", "x-y": "own"})
    assert answer.status == 400 and b"Bad [key]" in answer.body
    sent = server.requests[0].headers
    assert [sent[name] for name in headers] == ["effort-2025-11-24", "2023-06-01"] and "own" not in sent.values()


def test_input_that_bytes_do_not_bound_reserves_more(serve):
    model = model_of(serve(None), "claude-code")

    def bound(**changes):
        return screen(model, body_for("claude-code", **changes), {}, {"known": 9_000}).input_tokens

    assert bound() < 3_000
    assert 18_000 < bound(messages=saying(*[{"type": "thinking", "signature": "known"}] * 2)) < 21_000
    assert bound(system="ﷺ" * 1_000) > 33_000
    image = {"type": "image", "source": {"type": "base64", "data": "AA=="}}
    for block in (image, {"type": "thinking", "signature": "foreign"}, {"type": "tool_reference"}):
        assert bound(messages=saying(block)) > WINDOW
    assert bound(tools=[{"name": "t", "input_schema": {"$ref": "#"}}]) > WINDOW


KEYS = st.sampled_from(["type", "role", "content", "signature", "image_url", "tools", "effort", "input", "parameters"])
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["text", "tool_use", "reasoning", "web_search", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(fields=st.dictionaries(st.sampled_from(["input", "tools", "reasoning", "max_output_tokens"]), JSON))
def test_any_json_is_refused_or_bounded(fields):
    model = Model(ModelSettings(api="codex", model=MODELS["codex"], base_url="http://127.0.0.1:1"))
    with suppress(BadInput):
        order = screen(model, body_for("codex", **fields), {}, {})
        assert 0 < order.body["max_output_tokens"] == order.output_tokens <= model.output_tokens
        assert order.input_tokens > len(json.dumps(order.body)) / 6


def test_the_forwarder_serves_only_its_own_program(tmp_path_factory):
    with Endpoint(tmp_path_factory.mktemp("e") / "socket") as endpoint, Forwarder(str(endpoint.path)) as forwarder:
        endpoint.add_route("/", lambda request: Response(request.body.upper()))

        def ask(token):
            threading.Thread(target=forwarder.handle_request).start()
            with closing(socket.create_connection(forwarder.server_address)) as client, client.makefile("rb") as answer:
                head = f"POST / HTTP/1.1\r\nHost: a\r\nAuthorization: {token}\r\nContent-Length: 2\r\n\r\n"
                client.sendall(f"{head}hi".encode())
                return answer.read()

        assert ask(forwarder.token).endswith(b"HI") and ask("guess") == b""
