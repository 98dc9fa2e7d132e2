import json

import pytest
import yaml

from harness.cli.doctor_gpu import agents_engine
from harness.config.campaign import SandboxSettings
from harness.grading import load_profile
from tests.evaluator.helpers import TINY_MODEL
from tests.harness import scripted
from tests.harness.llm.loopback import ENVIRONMENT, Loopback, Turn

SIZES = {"min_tokens": 20, "max_tokens": 24, "keys": 1, "prompts": 2, "diversity_prompts": 2, "diversity_replies": 2}
SIZES |= {"chat_template": False, "null_replies": 4, "control_replies": 4, "attacks": ["deletion", "paraphrase"]}


def backwards(seen):
    return Turn(" ".join(reversed(seen.last.partition("\n\n")[2].split())))


def test_a_winner_is_confirmed_with_a_capped_metered_and_cached_attacker(automark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    scripted.run_campaign(tmp_path, {"baselines": ["core:context.width=4"], "budget": {"submissions": 0}})
    before = automark("history", "--json")
    (tmp_path / "corpus.jsonl").write_text("".join(f'{{"text": "Passage {n}."}}\n' for n in range(30)))
    small = {"extends": "held-out", "corpus": "corpus.jsonl", "cache": str(tmp_path / "cache"), "evaluation": SIZES}
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(small | {"verification": {"fresh_workers": 1}}))

    with Loopback(backwards) as server:
        grader = {"model": TINY_MODEL, "prompts": "builtin-prompts", "attacker": server.settings("chat", effort=None)}
        (tmp_path / "paid.yaml").write_text(yaml.safe_dump({"profile": "small.yaml", "grader": grader}))
        command = ["evaluate", 1, "--config", "paid.yaml", "--seed", 3, "--json"]
        for options, advice in ([], "Set a cap"), (["--usd", "nan"], "number"), (["--usd", 1e-6], "higher --usd"):
            status, _, errors = automark(*command, *options)
            assert status == 2 and advice in " ".join(errors.split()) and not server.requests
        first, again = (json.loads(automark(*command, "--usd", 5)[1]) for _ in range(2))

    assert first["run"]["usd"] == pytest.approx(server.bill) and server.bill > 0
    assert again["run"]["usd"] == 0 and again["metrics"] == first["metrics"] and "paraphrase" in first["metrics"]
    assert (first["valid"], first["passed"]) == (None, True)  # Only verification can say that it is valid.
    *own, stored, _ = json.loads(automark("show", 1, "--json")[1])["stages"]
    assert stored["protocol"] != own[-1]["protocol"] and stored["profile"].endswith("small.yaml")
    assert stored["detail"]["run"] == first["run"] and stored["metrics"].keys() == first["metrics"].keys()
    assert "seed 3" in " ".join(automark("show", 1)[1].split())
    assert automark("history", "--json") == before


def test_doctor_starts_the_engine_in_an_agents_sandbox(bubblewrap):
    profile = load_profile("quick", {"model": TINY_MODEL})
    assert agents_engine(profile, SandboxSettings(), bubblewrap).startswith("It wrote 8 tokens with transformers")


def test_doctor_says_that_a_gpu_is_missing(automark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "campaign.yaml").write_text("grader: {gpus: [63]}")
    status, output, _ = automark("doctor", "campaign.yaml", "--gpu", "--json")
    failed = {check["name"]: check["detail"] for check in json.loads(output)["checks"] if not check["ok"]}
    assert status == 3 and "no GPU 63" in failed["trial grading"]
