import threading

import pytest

from harness.cancellation import Paused
from harness.config.models import ModelSettings
from harness.endpoint import ENDPOINT_VARIABLE
from harness.endpoint.server import Endpoint
from harness.llm.remote import ROUTE, rewrite_through_host
from harness.llm.rewriter import CONCURRENT_CALLS, Rewriter
from schemes.errors import BadInput
from tests.harness.llm.fixtures import charges, spent
from tests.harness.llm.loopback import APIS, Status, Turn, in_order


def rewriter(server, api, account):
    return Rewriter(ModelSettings(**server.settings(api, effort=None)), account)


def shout(seen):
    special = {"empty": Turn(" "), "refused": Turn("No.", ending="refused"), "long": Turn("Half", ending="cut_off")}
    return special.get(seen.last) or Turn(seen.last.upper())


@pytest.mark.parametrize("api", APIS)
def test_answers_keep_their_order_and_a_bad_one_is_none(api, serve, new_account):
    server, account = serve(shout, bytes_a_token=1), new_account()
    rewrite = rewriter(server, api, account)
    assert rewrite(["one", "empty", "refused", "long", "two"]) == ["ONE", None, None, None, "TWO"]
    assert spent(account) == pytest.approx(server.bill)
    assert {charge.purpose for charge in charges(account)} == {"attacker"}
    assert (
        max(charge.reserved_nano_usd for charge in charges(account)) == rewrite.worst_case(1, len("refused")).nano_usd
    )


def test_calls_run_side_by_side(serve, new_account):
    together = threading.Barrier(8, timeout=30)
    server = serve(lambda seen: Turn(f"Caller {together.wait()}"))
    assert len(set(rewriter(server, "chat", new_account())(["same"] * 8))) == 8


def test_parallel_calls_never_pass_the_cap(serve, new_account):
    server, account = serve(shout), new_account(usd=0.5)
    with pytest.raises(Paused):
        rewriter(server, "chat", account)(["long"] * 40)
    assert 0.4 < server.bill <= spent(account) + 1e-9 <= 0.5


def test_a_failure_stops_the_rest(serve, new_account):
    server = serve(in_order(Status(401)))
    with pytest.raises(BadInput, match="LOOPBACK_KEY"):
        rewriter(server, "chat", new_account())(["one"] * 500)
    assert len(server.requests) <= CONCURRENT_CALLS


def test_a_sandbox_reaches_the_attacker_through_the_endpoint(serve, new_account, tmp_path_factory, monkeypatch):
    server, account = serve(shout), new_account()
    with Endpoint(tmp_path_factory.mktemp("e") / "socket") as endpoint:
        endpoint.add_route(ROUTE, rewriter(server, "responses", account).route)
        monkeypatch.setenv(ENDPOINT_VARIABLE, str(endpoint.path))
        assert rewrite_through_host(["one", "empty", "lone \ud800"]) == ["ONE", None, "LONE ?"]
        for wrong in ([{"model": "another"}], ["x" * 60_000]):
            with pytest.raises(BadInput, match="Send"):
                rewrite_through_host(wrong)
    assert spent(account) == pytest.approx(server.bill)
