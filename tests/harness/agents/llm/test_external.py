"""The real Codex CLI and Claude Code, in a sandbox with no network, against the loopback server."""

import json
import os
import shlex

import pytest

from harness.agents.base import Ending
from harness.agents.llm.endings import WRAP_UP_REPLIES
from harness.agents.llm.programs import PROGRAMS
from harness.cancellation import CapReached, Stopped
from schemes.errors import BadInput
from tests.harness.agents.llm.test_builtin import steered_by_a_file, stop_when
from tests.harness.llm.fixtures import charges, spent
from tests.harness.llm.loopback import KEY, Status, Turn, commands, in_order


def bash(line, **turn):
    return Turn(calls=[("Bash", json.dumps({"command": line}))], **turn)


def code_mode(line, **turn):
    call = json.dumps({"cmd": line, "yield_time_ms": 30_000})
    return Turn(calls=[("exec", f"text(await tools.exec_command({call}))")], **turn)


CALLS = {"claude-code": bash, "codex": code_mode}


@pytest.fixture(params=list(PROGRAMS))
def api(request, monkeypatch):
    if not (modules := os.environ.get("AUTOMARK_TEST_NODE_MODULES")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Set AUTOMARK_TEST_NODE_MODULES, as .ci/run does.")
    monkeypatch.setenv("PATH", f"{modules}/.bin{os.pathsep}{os.environ['PATH']}")
    return request.param


def test_the_program_works_through_the_gateway_and_never_sees_the_key(api, backend, serve, rig):
    look = "env > seen; cat /proc/[0-9]*/{environ,cmdline} /tmp/start.sh >> seen; cat /proc/net/dev > networks"
    script = commands("which automark; echo $((6 * 7))", f"bash -c {shlex.quote(look)}", call=CALLS[api])
    server, agent = serve(script, bind_prefix=False, bytes_a_token=1), rig(backend)
    assert agent.run(server.settings(api, effort="xhigh")) == Ending.FINISHED
    first, last = server.requests[0], server.requests[-1]
    assert "What valid means" in first.system and any("You are agent 1" in text for text in first.users)
    assert (first.body.get("reasoning") or first.body["output_config"])["effort"] == "xhigh"
    assert "42" in last.results[0] and "/automark" in last.results[0] and agent.texts("output") == last.results
    assert len(server.requests) == 4 and not server.rejected  # Two commands, "Done.", and again after a nudge.
    assert spent(agent.account) == pytest.approx(server.bill)
    assert all(charge.nano_usd <= charge.reserved_nano_usd < 2e9 for charge in charges(agent.account))
    assert b"GATEWAY_TOKEN" in (agent.workspace / "seen").read_bytes()
    assert not any(KEY.encode() in path.read_bytes() for path in agent.workspace.rglob("*") if path.is_file())
    assert "eth" not in (agent.workspace / "networks").read_text()


def test_a_direction_reaches_the_program_at_work(api, serve, rig):
    def script(seen):
        return Turn("Done.") if any("shorter" in text for text in seen.users) else CALLS[api]("echo once >> steer")

    server, agent = serve(script, bind_prefix=False), rig()
    steered_by_a_file(agent)
    assert agent.run(server.settings(api)) == Ending.FINISHED
    assert (agent.workspace / "steer").read_text() == "once\n" and not server.rejected


def test_a_resumed_program_keeps_its_conversation(api, serve, rig):
    def script(seen):
        """By content, since Claude Code drops an interrupted call from later histories."""
        if not any("first" in result for result in seen.results):
            return CALLS[api]("echo first | tee -a log")
        if not any("started again" in text for text in seen.users):
            return CALLS[api]("sleep 1; touch stop; sleep 99")
        return Turn("Done.") if any("third" in text for text in seen.results) else CALLS[api]("echo third | tee -a log")

    server, agent = serve(script, bind_prefix=False), rig()
    stop_when(agent.workspace / "stop", agent)
    with pytest.raises(Stopped):
        agent.run(server.settings(api))
    assert agent.run(server.settings(api)) == Ending.FINISHED
    assert (agent.workspace / "log").read_text() == "first\nthird\n" and not server.rejected
    paid = len(server.requests)
    assert agent.run(server.settings(api)) == Ending.FINISHED and len(server.requests) == paid


def test_partial_calls_never_run_and_the_cap_ends_the_program(api, serve, rig):
    call = CALLS[api]
    turns = call("touch ran", fault="drop"), Status(429), call("touch ran", ending="cut_off"), call("touch whole")
    server, agent = serve(in_order(*turns, call("true", thinking_tokens=30_000)), bind_prefix=False), rig(agent_usd=4)
    with pytest.raises(CapReached):
        agent.run(server.settings(api))
    assert (agent.workspace / "whole").exists() and not (agent.workspace / "ran").exists()
    assert server.bill <= spent(agent.account) + 1e-9 <= 4


def test_a_program_without_submissions_is_soon_ended(api, serve, rig):
    server = serve(in_order(CALLS[api]("true")), bind_prefix=False)
    assert rig(submissions=0).run(server.settings(api)) == Ending.SUBMITTED
    assert len(server.requests) == WRAP_UP_REPLIES


def test_a_refusal_ends_it_and_a_refused_key_halts_it(api, serve, rig):
    server = serve(in_order(Turn("No.", ending="refused")), bind_prefix=False)
    assert rig().run(server.settings(api)) == Ending.REFUSED
    with pytest.raises(BadInput, match="key was refused"):
        rig().run(server.settings(api, api_key_env=None))


def test_the_program_compacts_after_an_overflow(api, serve, rig):
    work = [CALLS[api](f"echo {step}") for step in range(2)]
    script = in_order(*work, Status(400, "prompt is too long"), Turn("<summary>The gist.</summary>"))
    server = serve(script, bind_prefix=False)
    assert rig().run(server.settings(api)) == Ending.FINISHED
    last = server.requests[-1]
    assert "The gist." in str(last.body) and len(last.results) < len(work) and not server.rejected


def test_a_missing_program_is_named_with_its_fix(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(BadInput, match=r"npm install .* @openai/codex"):
        PROGRAMS["codex"].find()
