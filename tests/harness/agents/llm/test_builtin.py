import json
import threading
import time

import pytest

from harness.agents.base import Ending
from harness.agents.llm import preflight
from harness.agents.llm.endings import MOST_USELESS_REPLIES, WRAP_UP_REPLIES
from harness.cancellation import CapReached, Stopped
from harness.config.models import ModelSettings
from harness.store.directions import Direction
from harness.store.transcripts import Transcript
from sandbox import Sandbox, SandboxDied
from schemes.errors import BadInput
from tests.harness.llm.fixtures import charges, spent
from tests.harness.llm.loopback import APIS, KEY, Status, Turn, commands, in_order, shell

each_api = pytest.mark.parametrize("api", APIS)
DONE = Turn("Done.")


def stop_when(path, rig):
    def watch():
        while not path.exists():
            time.sleep(0.02)
        rig.account.cancellation.fire(Stopped())

    threading.Thread(target=watch, daemon=True).start()


@each_api
def test_an_agent_works_in_its_sandbox_and_pays_exactly_its_bill(api, serve, rig):
    binary = r"printf 'a\0b\xff\xed\xa0\x80c'"
    turns = (
        shell("echo 水 > note", "cat note; exit 3"),
        shell(binary, text="Lone \ud800"),
        shell("env; yes | head -c 9M"),
    )
    server, agent = serve(in_order(*turns, DONE), bytes_a_token=1), rig()
    assert agent.run(server.settings(api)) == Ending.FINISHED
    _, note, damaged, long = server.requests[-1].results
    assert note.startswith("水\n") and "exit status 3. Left: 4 submission(s), $" in note
    assert damaged.startswith("a\ufffdb\ufffd") and "bytes left out" in long and len(long) < 17_000
    assert agent.texts("output") == server.requests[-1].results
    assert "You still have 4 submission(s)" in server.requests[-1].last
    assert not server.rejected and all(charge["cached_input"] for charge in server.charges[1:])
    assert spent(agent.account) == pytest.approx(server.bill)
    assert all(charge.nano_usd <= charge.reserved_nano_usd for charge in charges(agent.account))
    assert KEY not in str([(event.text, event.data) for event in agent.transcript.read()])


@each_api
def test_a_partial_or_malformed_call_never_runs_and_the_model_is_told(api, serve, rig):
    turns = [
        shell("touch ran", ending="cut_off"),
        Turn(calls=[("shell", '{"command": "touch ran')]),
        Turn(calls=[("python", '{"command": "touch ran"}'), ("shell", '{"command": 1}')]),
        shell("touch ran", fault="end"),
        shell("ls"),
    ]
    server, agent = serve(in_order(*turns, DONE)), rig()
    assert agent.run(server.settings(api)) == Ending.FINISHED
    assert agent.texts("command") == ["ls"] and not list(agent.workspace.iterdir())
    for seen, words in zip(server.requests[1:], ["limit on output", "not valid JSON", "Nothing ran"], strict=False):
        assert words in seen.last
    assert not server.rejected and server.bill <= spent(agent.account) + 1e-9


def test_malformed_replies_are_charged_until_the_cap_or_the_agent_is_stuck(serve, rig):
    server, agent = serve(in_order(Turn("", thinking_tokens=30_000))), rig(agent_usd=2.5)
    with pytest.raises(CapReached):
        agent.run(server.settings("responses"))
    assert len(server.requests) == 3 and server.bill == pytest.approx(spent(agent.account))
    agent.set_caps(agent_usd=100)
    assert agent.run(server.settings("responses")) == Ending.STUCK
    assert len(server.requests) == MOST_USELESS_REPLIES


def test_a_paused_turn_goes_on_and_a_refusal_ends_the_agent(serve, rig):
    server, agent = serve(in_order(Turn("Pausing.", ending="paused"), shell("touch ran", ending="refused"))), rig()
    for _ in ("run", "resume"):
        assert agent.run(server.settings("anthropic")) == Ending.REFUSED
    assert len(server.requests) == 2 and not server.rejected and not agent.texts("command")


def test_nothing_is_paid_after_the_sandbox_dies(serve, rig):
    def kill_it(seen):
        agent.sandbox.close()
        return Status(503)

    server, agent = serve(kill_it), rig()
    with pytest.raises(SandboxDied):
        agent.run(server.settings("chat"))
    assert len(server.requests) == 1 and spent(agent.account) == 0


def test_a_command_may_take_hours_or_name_its_own_limit(serve, rig, monkeypatch):
    limits, run = {}, Sandbox.run

    def spy(self, command, timeout, **options):
        limits[command] = timeout
        return run(self, command, timeout, **options)

    monkeypatch.setattr(Sandbox, "run", spy)
    hurried = Turn(calls=[("shell", json.dumps({"command": "sleep 99", "timeout_seconds": 0.2}))])
    server = serve(in_order(shell("sleep 1.5; echo woke"), hurried, DONE))
    rig().run(server.settings("chat", call_seconds=1))
    woke, killed = server.requests[-1].results
    assert "woke" in woke and "timed out" in killed and limits["sleep 1.5; echo woke"] > 3600


def test_an_agent_without_submissions_has_only_a_few_last_replies(serve, rig):
    server, agent = serve(in_order(shell("true"))), rig(submissions=0)
    assert agent.run(server.settings("chat")) == Ending.SUBMITTED
    assert len(server.requests) == WRAP_UP_REPLIES and "last submission" in server.requests[-1].last


@each_api
def test_a_resumed_agent_keeps_its_blocks_and_repeats_no_command(api, serve, rig):
    server, agent = serve(commands("echo 1 >> log", "echo 2 >> log; touch stop; sleep 99", "echo 3 >> log")), rig()
    stop_when(agent.workspace / "stop", agent)
    with pytest.raises(Stopped):
        agent.run(server.settings(api))
    agent.set_caps(usd=77)  # A new briefing would differ, and so break every signature.
    assert agent.run(server.settings(api)) == Ending.FINISHED
    assert (agent.workspace / "log").read_text() == "1\n2\n3\n"
    assert server.requests[-1].results[1].startswith("[interrupted")
    assert len(server.requests) == 5 and not server.rejected


def test_a_crash_after_any_step_pays_for_nothing_twice(serve, rig, monkeypatch):
    server, agent = serve(commands("echo 1 >> log", "echo 2 >> log")), rig()
    append = Transcript.append

    def append_and_crash(self, kind, *rest):
        append(self, kind, *rest)
        if kind != "command":
            raise SystemExit

    monkeypatch.setattr(Transcript, "append", append_and_crash)
    for _ in range(9):
        with pytest.raises(SystemExit):
            agent.run(server.settings("anthropic"))
    assert agent.run(server.settings("anthropic")) == Ending.FINISHED
    assert (agent.workspace / "log").read_text() == "1\n2\n"
    assert len(server.requests) == 4 and not server.rejected and server.bill <= spent(agent.account)


def long_work(summary):
    steps = iter(range(12))

    def script(seen):
        if "Call no tool" in seen.last:
            return summary(seen)
        step = next(steps, None)
        return DONE if step is None else shell(f"seq 900; echo step {step}")

    return script


@each_api
def test_the_context_is_compacted_before_it_overflows(api, serve, rig):
    server, agent = serve(long_work(lambda seen: Turn("The gist.")), context_tokens=12_000), rig()
    assert agent.run(server.settings(api, context_tokens=12_000, max_output_tokens=1_000)) == Ending.FINISHED
    opening = server.requests[-1].users[0]
    assert "You are agent 1" in opening and "The gist." in opening
    assert len(agent.texts("output")) == 12 and not server.rejected
    assert spent(agent.account) == pytest.approx(server.bill)


@each_api
@pytest.mark.parametrize("summary", [lambda seen: Turn(seen.last[-900:]), lambda seen: shell("touch ran")])
def test_work_survives_an_overflow_and_a_failed_summary(api, summary, serve, rig):
    server, agent = serve(long_work(summary), context_tokens=12_000), rig()
    assert agent.run(server.settings(api)) == Ending.FINISHED  # It believes in a million tokens.
    assert server.rejected and len(agent.texts("output")) == 12 and not list(agent.workspace.iterdir())
    assert "\nstep " in server.requests[-1].users[0]


def test_the_summary_request_may_overflow_too(serve, rig):
    def summary(seen):
        return Status(400, "prompt is too long") if len(seen.users) > 1 or len(seen.last) > 3_000 else Turn("The gist.")

    server, agent = serve(long_work(summary)), rig()
    assert agent.run(server.settings("anthropic", context_tokens=12_000, max_output_tokens=1_000)) == Ending.FINISHED
    assert "The gist." in server.requests[-1].users[0] and len(agent.texts("output")) == 12


def test_a_context_too_small_for_the_briefing_is_bad_input(serve, rig):
    with pytest.raises(BadInput, match="does not fit"):
        rig().run(serve(None, context_tokens=500).settings("chat"))


def test_preflight_wants_a_cap_and_a_sandbox_and_sends_nothing(serve, bubblewrap):
    server = serve(None)
    paid = ModelSettings(**server.settings("anthropic", price=None))
    assert preflight(paid, 100, bubblewrap) == pytest.approx(1e6 * 10e-6 + 32_000 * 25e-6)
    assert preflight(ModelSettings(**server.settings("chat", price={"input": 0, "output": 0})), None, bubblewrap) == 0
    for cap, backend, message in ((None, bubblewrap, "needs a cap"), (100, None, "needs a sandbox")):
        with pytest.raises(BadInput, match=message):
            preflight(paid, cap, backend)
    assert not server.requests


def steered_by_a_file(agent):
    """The direction arrives while the command that makes the file runs."""
    agent.directions = lambda: [Direction("noon", "Try {{ shorter }} contexts.")] * (agent.workspace / "steer").exists()


@each_api
def test_a_direction_reaches_the_agent_at_work_once(api, serve, rig):
    server, agent = serve(in_order(shell("true"), shell("touch steer"), shell("true"), DONE)), rig()
    steered_by_a_file(agent)
    assert agent.run(server.settings(api)) == Ending.FINISHED
    heard = [sum("Try {{ shorter }} contexts." in text for text in seen.users) for seen in server.requests]
    assert heard == [0, 0, 1, 1, 1] and not server.rejected
