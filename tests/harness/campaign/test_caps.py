"""What reaching each kind of cap does to a running campaign."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import select

from harness.budget import Cost
from harness.campaign import Operator
from harness.cancellation import Stopped
from harness.cli import build_app
from harness.store import Store
from harness.store.models import Agent, Charge
from schemes.errors import BadInput
from tests.harness.campaign.test_rules import use_all
from tests.harness.llm.loopback import ENVIRONMENT, Loopback, Turn
from tests.harness.scripted import history, report, resume_campaign, run_campaign, submit


def command(folder, *words):
    build_app()([*map(str, words), "--db", str(folder / "results.db")], standalone_mode=False)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        try:
            if condition():
                return
        except BadInput:  # The database is not there yet.
            pass
        time.sleep(0.05)
    pytest.fail("It never happened.")


@contextmanager
def running(folder, settings, script):
    operator = Operator()
    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(run_campaign, folder, settings, script, operator=operator)
        finally:
            operator.cancellation.fire(Stopped())


def pay(context, usd=1.0, tokens=100):
    with context.account.reserve(Cost(usd, tokens), "model") as reservation:
        reservation.settle(Cost(usd, tokens))


def endings(folder):
    with Store(folder / "results.db") as store, store.read() as session:
        return list(session.scalars(select(Agent.ending).order_by(Agent.id)))


@pytest.mark.parametrize("where", ["campaign", "line-up"])
def test_it_pauses_at_the_dollar_cap_and_goes_on_when_that_is_raised(tmp_path, where):
    def script(context):
        for _ in range(3):
            pay(context)
        use_all(context)

    budget = {"budget": {"usd": 2.5, "submissions": 1}}
    with running(tmp_path, budget if where == "campaign" else {"lineups": {"a": budget}}, script) as campaign:
        wait_for(lambda: report(tmp_path)["state"] == "paused")
        paused = report(tmp_path)
        time.sleep(0.6)
        assert (paused["usd"]["spent"], report(tmp_path)["hours"]) == (2, paused["hours"])
        command(tmp_path, "budget", "set", "--usd", 3)
        assert campaign.result(120).state == "finished"
    after = report(tmp_path)
    assert (after["usd"]["spent"], endings(tmp_path)) == (3, ["finished"])
    assert {(change["cap"], change["value"]) for change in after["changes"]} == {("usd", 3)}


def test_lowering_a_cap_takes_effect_at_the_next_call(tmp_path):
    def script(context):
        pay(context)
        command(tmp_path, "budget", "set", "--usd", 0.5)
        pay(context, 0.01)

    assert run_campaign(tmp_path, {"budget": {"usd": 100}}, script).state == "paused"
    assert report(tmp_path)["usd"] == {"limit": 0.5, "spent": 1, "held": 0, "reserved": 0}


@pytest.mark.parametrize("cap", [{"agent_usd": 2}, {"agent_tokens": 250}, {"agent_hours": 0.3 / 3600}])
def test_an_agents_own_cap_ends_it_and_the_next_starts_afresh(tmp_path, cap):
    def script(context):
        pay(context)
        pay(context)
        if "agent_hours" in cap:
            context.cancellation.sleep(120)
        pay(context)

    assert run_campaign(tmp_path, {"budget": cap | {"idle_agents": 2}}, script).state == "finished"
    assert endings(tmp_path) == ["out of budget"] * 2
    assert report(tmp_path)["usd"]["spent"] <= 4


@pytest.mark.parametrize("where", ["campaign", "line-up"])
@pytest.mark.parametrize(("name", "value", "word"), [("tokens", 150, "tokens"), ("hours", 1 / 3600, "time")])
def test_a_wider_cap_on_tokens_or_time_ends_the_run_and_the_same_agent_can_go_on(tmp_path, where, name, value, word):
    def script(context):
        if name == "hours" and context.account.left().seconds < 60:
            context.cancellation.sleep(120)
        pay(context)
        pay(context)
        use_all(context)

    budget = {"budget": {name: value, "submissions": 1}}
    outcome = run_campaign(tmp_path, budget if where == "campaign" else {"lineups": {"a": budget}}, script)
    assert (outcome.state, str(outcome.reason)) == ("finished", f"The {where}'s cap on {word} is reached.")
    assert resume_campaign(tmp_path, script).state == "finished" and not history(tmp_path)
    command(tmp_path, "budget", "set", f"--{name}", 1000)
    resume_campaign(tmp_path, script)
    assert [entry.agent for entry in history(tmp_path)] == [1]


def test_a_finished_lineup_starts_again_when_its_cap_is_raised(tmp_path):
    def script(context):
        if context.facts.lineup == "slow":
            context.cancellation.sleep(120)
        use_all(context)

    with running(tmp_path, {"lineups": {"quick": {"budget": {"submissions": 1}}, "slow": {}}}, script) as campaign:
        wait_for(lambda: report(tmp_path)["lineups"]["quick"]["state"] == "finished")
        command(tmp_path, "budget", "set", "--lineup", "quick", "--submissions", 2)
        wait_for(lambda: len(history(tmp_path)) == 2)
        command(tmp_path, "stop")
        assert campaign.result(120).state == "stopped"
    assert report(tmp_path)["lineups"]["slow"]["submissions"]["limit"] == 3  # Still the profile's.


@pytest.fixture
def paid(monkeypatch):
    """A server, and settings that make it the attacker of a small grading."""
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with Loopback(lambda seen: Turn("Said again.")) as server:
        evaluation = {"keys": 1, "prompts": 2, "attacks": ["paraphrase"]}
        yield server, {"grader": {"attacker": server.settings("chat"), "evaluation": evaluation}}


def test_a_grading_is_held_at_acceptance_and_the_rest_is_given_back(tmp_path, paid):
    server, settings = paid
    held = []

    def script(context):
        submit(context, "rewrites=2 seconds=0.5", wait=False)
        held.append(10 - context.account.left().usd)
        pay(context, context.account.left().usd - 1e-6)  # The agent takes all that it can.

    outcome = run_campaign(tmp_path, settings | {"budget": {"usd": 10, "submissions": 1}}, script)
    assert (outcome.state, history(tmp_path)[0].status) == ("finished", "accepted")
    assert 0 < server.bill < held[0]
    assert report(tmp_path)["usd"] == {
        "limit": 10,
        "held": 0,
        "reserved": 0,
        "spent": pytest.approx(10 - held[0] + server.bill, abs=1e-5),
    }
    with Store(tmp_path / "results.db") as store, store.read() as session:
        assert session.scalars(select(Charge.submission_id).filter_by(purpose="attacker")).all() == [1, 1]


def test_a_submission_whose_grading_cannot_be_paid_is_not_accepted(tmp_path, paid):
    server, settings = paid
    outcome = run_campaign(
        tmp_path, settings | {"budget": {"usd": 0.01}}, lambda context: submit(context, "rewrites=1")
    )
    assert (outcome.state, history(tmp_path), server.requests) == ("paused", [], [])


def test_a_paid_attacker_needs_a_dollar_cap(tmp_path, paid):
    with pytest.raises(BadInput, match="costs money"):
        run_campaign(tmp_path, paid[1])
    assert not list(tmp_path.iterdir())
