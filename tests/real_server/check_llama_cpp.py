"""The three API formats against a real server. Not part of the test suite; with `llama-server` on the PATH:

AUTOMARK_TEST_GGUF=SmolLM2-135M-Instruct.gguf pytest tests/real_server/check_llama_cpp.py
"""

import json
import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from harness.agents.base import Ending
from harness.agents.llm.shell_tool import SHELL
from harness.config.models import ModelSettings
from harness.llm.formats import Prompt
from harness.llm.model import Caller, Model
from harness.llm.rewriter import Rewriter
from tests.harness.agents.llm.conftest import loopback_only, new_account, rig  # noqa: F401
from tests.harness.llm.fixtures import charges
from tests.harness.llm.loopback import APIS

# ruff: noqa: F811
CONTEXT = 8_192
TEMPLATE = Path(__file__).with_name("tools.jinja")  # SmolLM2's own has no place for tools.


@pytest.fixture(scope="module")
def url():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c {CONTEXT} -np 1 -t 1 --temp 0 --jinja --log-disable".split()
    files = ["-m", os.environ["AUTOMARK_TEST_GGUF"], "--chat-template-file", TEMPLATE]
    with subprocess.Popen(["llama-server", *files, *options]) as server:
        try:
            while server.poll() is None:
                with suppress(httpx2.ConnectError):
                    if httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture(params=APIS)
def settings(request, url):
    limits = {"context_tokens": CONTEXT, "max_output_tokens": 64}
    return {"api": request.param, "model": "small", "base_url": url, "price": {"input": 1, "output": 2}, **limits}


def assert_settled_within_the_reservations(account):
    assert all(0 < charge.nano_usd < charge.reserved_nano_usd and charge.usage for charge in charges(account))


def test_a_tool_call_and_its_result_make_the_round_trip(settings, new_account):
    model, account = Model(ModelSettings(**settings)), new_account()
    caller, items = Caller(model, account, "agent"), []
    kind = {"type": "message"} if settings["api"] == "responses" else {}
    for word in ("pwd", "date", "whoami"):  # A model this small calls a tool only by imitation.
        call = json.dumps({"name": "shell", "arguments": {"command": word}})
        items += [
            model.api_format.user(f"Run {word}"),
            {"role": "assistant", **kind, "content": f"<tool_call>\n{call}\n</tool_call>"},
        ]
    items.append(model.api_format.user("Run ls"))
    first = caller.ask(model.order(Prompt(items, "You are careful.", [SHELL], "key")))
    assert [call.arguments for call in first.calls] == [{"command": "ls"}]
    items += [*first.items, *(model.api_format.result(call.id, "notes.txt") for call in first.calls)]
    second = caller.ask(model.order(Prompt(items, "You are careful.", [SHELL], "key")))
    assert second.usage.input > first.usage.input and second.usage.cache_read > 0
    assert_settled_within_the_reservations(account)


def test_an_overflow_and_a_cut_off_reply_are_recognised(settings, new_account):
    model = Model(ModelSettings(**settings | {"max_output_tokens": 16}))
    caller = Caller(model, new_account(), "agent")
    prompts = ("word " * 2 * CONTEXT, "Tell me a very long story.")
    endings = [caller.ask(model.order(Prompt([model.api_format.user(text)]))).ending for text in prompts]
    assert endings == ["context_full", "cut_off"]


def test_an_attacker_gets_its_answer(settings, new_account):
    (answer,) = Rewriter(ModelSettings(**settings), new_account())(
        ["Name the capital of France, in one short sentence."]
    )
    assert "Paris" in answer


def test_the_agent_runs_to_an_end(settings, rig):
    agent = rig(agent_tokens=60_000)
    assert agent.run(settings | {"max_output_tokens": 16}) in (Ending.FINISHED, Ending.STUCK)
    assert len(agent.texts("reply")) > 1
    assert_settled_within_the_reservations(agent.account)
