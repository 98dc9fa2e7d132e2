"""`run`, `resume` and `doctor`, as an operator uses them."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from harness import grading
from harness.agents.search import screening
from harness.campaign import access, plan
from sandbox import Mount
from tests.harness.campaign.test_caps import wait_for
from tests.harness.llm.loopback import ENVIRONMENT, Loopback, commands
from tests.harness.scripted import ScriptedGrader, history, report

ROOT = Path(__file__).parents[3]
TINY = {
    "profile": str(ROOT / "tests/harness/grading/tiny.yaml"),
    "grader": {"evaluation": {"attacks": ["deletion", "substitution"]}},
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda settings: (tmp_path / "campaign.yaml").write_text(yaml.safe_dump(settings))


@pytest.fixture
def server(monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with Loopback(commands()) as server:
        yield server


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr(plan, "choose_backend", lambda name: None)


def test_a_whole_campaign_with_the_real_grader_and_no_sandbox(automark, write, no_sandbox, monkeypatch):
    monkeypatch.setattr(screening, "FIRST_LOOK", screening.Effort(0, replies=16, passages=16, groups=2))
    monkeypatch.setattr(screening, "CLOSER_LOOKS", [screening.Effort(2, replies=32, passages=32, groups=4)])
    baselines, grader = ["kgw", "core", "core:detector=gaussian"], TINY["grader"] | {"bank_replies": 32}
    write(TINY | {"baselines": baselines, "grader": grader, "budget": {"submissions": 1}})
    status, shown, messages = automark("run", "campaign.yaml")
    assert status == 0, messages
    assert "✗" in shown and "Robustness" in shown and "Soundness" in messages and "\x1b" not in messages
    baseline, core, gaussian, found = json.loads(automark("history", "--json")[1])
    assert not baseline["planted"] and "planted" in shown and "real " in shown
    assert core["planted"]["robustness"]["value"] > gaussian["planted"]["robustness"]["value"]
    assert all(core["metrics"][name] == gaussian["metrics"][name] for name in ("perplexity", "self_bleu_3"))
    methods = {row["name"]: row["method"] for row in json.loads(automark("leaderboard", "--json")[1])}
    assert (methods["kgw"], methods["core"]) == ("generated", "planted")
    assert automark("export", "site", "--format", "site")[0] == 0
    pages = " ".join(page.read_text() for page in Path("site").rglob("*.html"))
    assert "planted · real" in pages and "Planted robustness" in pages
    assert baseline["status"] == "rejected" and baseline["metrics"]["clean"]["median_neg_log10_p"] > 0
    assert found["agent"] == 1 and found["status"] in ("accepted", "rejected") and found["checks"]
    status, shown, _ = automark("show", baseline["id"])
    assert status == 0 and "FAIL" in shown and "Noise floor" in shown


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda agent: {"profile": "quik"}, "Did you mean 'quick'"),
        (lambda agent: {"sandbox": {"backend": "bubblewrap", "network": "internet"}}, "loopback"),
        (lambda agent: {"baselines": ["synthd"]}, "Did you mean 'synthid'"),
        (lambda agent: {"baselines": ["core:context.widht=1"]}, "Did you mean 'width'"),
        (lambda agent: {"grader": {"model": "./no/such/model"}}, "neither a folder nor a model"),
        (lambda agent: {"grader": {"corpus": "missing.jsonl"}}, "missing.jsonl"),
        (lambda agent: {"budget": {}}, "needs a cap"),
        (lambda agent: {"agent": agent | {"api_key_env": "UNSET_KEY"}}, "Set UNSET_KEY"),
        (lambda agent: {"agent": agent | {"model": "unheard-of", "price": None}}, "price"),
        (lambda agent: {"agent": agent | {"brief": "missing.md"}}, "Cannot read the brief"),
        (lambda agent: {"agent": agent | {"start_from": 3}}, "no database"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_stops_the_run_before_anything_is_spent(automark, write, server, bubblewrap, change, message):
    agent = server.settings("chat")
    write(TINY | {"agent": agent, "budget": {"usd": 5}, "sandbox": {"backend": "bubblewrap"}} | change(agent))
    status, shown, messages = automark("run", "campaign.yaml")
    assert (status, shown, server.requests, os.listdir()) == (2, "", [], ["campaign.yaml"])  # noqa: PTH208
    assert message in messages


def test_foreign_code_is_refused_without_a_sandbox(automark, write, server, no_sandbox):
    code = {"baselines": [str(ROOT / "configs/schemes/race.py")]}
    for settings in (code, {"agent": server.settings("chat"), "budget": {"usd": 5}}):
        write(settings)
        status, _, messages = automark("run", "campaign.yaml")
        assert status == 2 and "sandbox" in messages


def test_a_dry_run_bounds_agents_and_attackers_and_writes_nothing(automark, write, server, bubblewrap, monkeypatch):
    monkeypatch.setattr(grading, "Grader", ScriptedGrader, raising=False)
    grader = {"attacker": server.settings("chat"), "evaluation": {"keys": 1, "prompts": 2, "null_replies": 4}}
    lineups = {"llm": {"agent": server.settings("chat"), "budget": {"usd": 50}}, "control": {}}
    write({"lineups": lineups, "baselines": ["aar"], "budget": {"usd": 500, "submissions": 4}, "grader": grader})
    status, shown, messages = automark("run", "campaign.yaml", "--dry-run", "--json")
    assert (status, server.requests, os.listdir()) == (0, [], ["campaign.yaml"]), messages  # noqa: PTH208
    bounds = json.loads(shown)
    llm, control = bounds["lineups"]["llm"], bounds["lineups"]["control"]
    assert (llm["agents_usd"], llm["usd"], control["agents_usd"]) == (50, 50, 0)
    assert 0 < llm["attackers_usd"] == control["attackers_usd"] == control["usd"]
    assert bounds["most"]["usd"] == pytest.approx(50 + control["usd"] + bounds["setup"]["usd"])
    assert "$50.00" in automark("run", "campaign.yaml", "--dry-run")[1]


@pytest.mark.parametrize(("spoilt", "message"), [("/workspace", "cannot write"), ("/endpoint", "Docker Desktop")])
def test_an_agent_that_could_not_work_is_not_paid_for(
    automark, write, server, bubblewrap, monkeypatch, spoilt, message
):
    """Rootless Docker leaves the workspace read-only, and Docker Desktop leaves a socket's folder without a socket."""

    def mount(source, inside, writable=False):
        broken = str(inside) == spoilt
        return Mount(ROOT / "configs" if broken else source, inside, writable and not broken)

    monkeypatch.setattr(grading, "Grader", ScriptedGrader, raising=False)
    monkeypatch.setattr(access, "Mount", mount)
    write({"agent": server.settings("chat"), "budget": {"usd": 5}, "sandbox": {"backend": "bubblewrap"}})
    status, _, messages = automark("run", "campaign.yaml")
    assert (status, server.requests, os.listdir()) == (3, [], ["campaign.yaml"])  # noqa: PTH208
    assert message in messages


def test_doctor_names_every_missing_piece_at_once(automark, write, server):
    agent = server.settings("chat", api_key_env="UNSET_KEY")
    write({"agent": agent, "budget": {"usd": 5}, "grader": {"model": "./no/such/model"}})
    Path("results.db").write_text("not a database" * 100)
    status, shown, _ = automark("doctor", "campaign.yaml", "--json")
    missing = {
        each["name"]: each["detail"] for each in json.loads(shown)["checks"] if each["needed"] and not each["ok"]
    }
    assert status == 3 and missing.keys() >= {"database", "models and data", f"agent {agent['model']}"}
    assert "UNSET_KEY" in automark("doctor", "campaign.yaml")[1]


def test_ctrl_c_ends_cleanly_and_resume_finishes(write, tmp_path):
    (tmp_path / "slow.yaml").write_text("context: cascade  # seconds=2")
    write({"baselines": ["slow.yaml"], "budget": {"submissions": 0}})
    command = [sys.executable, "-m", "tests.harness.scripted"]
    options = {"env": os.environ | {"PYTHONPATH": str(ROOT)}, "text": True, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, "run", "campaign.yaml"], start_new_session=True, **options) as process:
        wait_for(lambda: report(tmp_path)["activity"])
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        process.communicate()
    assert (process.returncode, report(tmp_path)["state"]) == (0, "stopped")
    write({"profile": "cpu"})
    resumed = subprocess.run([*command, "resume"], stderr=subprocess.PIPE, check=True, **options)
    assert "campaign.yaml has changed" in resumed.stderr and "slow" in resumed.stdout
    assert [entry.status for entry in history(tmp_path)] == ["accepted"]
