"""A campaign of LLM agents from the command line, with the real model, sandbox, verifier and evaluator."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from sandbox import why_unavailable
from tests.harness.agents.llm.rig import example_scheme
from tests.harness.llm.loopback import KEY, Turn, commands

TINY = Path(__file__).parents[2] / "grading" / "tiny.yaml"


def research(seen):
    if "You are agent 2" in seen.users[0]:
        return commands("cat JOURNAL.md /history/*/NOTES.md /history/2/scheme/scheme.py; automark history --json")(seen)
    greedy = example_scheme(seen.system).replace("request.key), probs)", "request.key), probs**4)")
    return commands(
        f"mkdir race; printf %s {shlex.quote(greedy)} > race/scheme.py; echo Bold. > race/NOTES.md\n"
        "echo 'A race is unbiased.' > race/VALIDITY.md; automark submit race",
        "sed -i 's/probs\\*\\*4/probs/' race/scheme.py; echo Mended. > race/NOTES.md; automark verify race --json",
        "automark evaluate race --json",
        "automark submit race && echo 'Do not sharpen.' > JOURNAL.md",
    )(seen)


def test_a_scheme_is_written_rejected_mended_accepted_and_read_by_the_next_agent(serve, backend_named, tmp_path):
    backend = backend_named("bubblewrap" if why_unavailable("docker") else "docker")
    server, attacker = (
        serve(research),
        serve(lambda seen: Turn(" ".join(reversed(seen.last.partition("\n")[2].split())))),
    )
    config = {
        "profile": str(TINY),
        "baselines": [],
        "agent": server.settings("anthropic"),
        "budget": {"usd": 20, "submissions": 3, "first_agent_submissions": 2, "idle_agents": 1},
        "sandbox": {"backend": backend.name},
        "grader": {"attacker": attacker.settings("responses"), "evaluation": {"attacks": ["deletion", "paraphrase"]}},
    }
    (tmp_path / "campaign.yaml").write_text(yaml.safe_dump(config))

    def automark(*arguments):
        done = subprocess.run([sys.executable, "-m", "harness.cli", *arguments], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    automark("run", "campaign.yaml")
    first, second = ([s for s in server.requests if f"You are agent {n}" in s.users[0]][-1] for n in (1, 2))
    rejected, verified, evaluated, accepted = first.results
    assert "rejected" in rejected and "exit status 1. Left: 1 submission" in rejected
    assert '"valid": true' in verified and '"paraphrase"' in evaluated and "exit status 0" in evaluated
    assert "accepted" in accepted and "last submission" in accepted
    assert "2: race, by agent 1, accepted, robustness " in second.users[0]
    assert all(
        words in second.results[0] for words in ("Do not sharpen.", "Bold.", "Mended.", "class Race", "deletion")
    )
    history = json.loads(automark("history", "--json"))
    assert [(entry["agent"], entry["status"]) for entry in history] == [(1, "rejected"), (1, "accepted")]
    assert json.loads(automark("budget", "--json"))["usd"]["spent"] == pytest.approx(server.bill + attacker.bill)
    assert not server.rejected and attacker.requests
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
