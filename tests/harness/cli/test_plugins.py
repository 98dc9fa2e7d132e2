"""A researcher's own attack and metric, from a real evaluation to everything that reads results."""

import csv
import json

import pytest
import yaml

from harness.agents.llm.briefing import Briefing
from harness.grading import Grader, StageResult
from harness.store import Store
from tests.harness.grading.small import EVALUATION, TINY
from tests.harness.scripted import ScriptedTrials, run_campaign
from tests.harness.viewer.serving import get, serving

FILES = {
    "shout.py": '"""Detected after <b>capitals</b>."""\ndef attack(text, rng): return text.upper()',
    "commas.py": '"""How the use of commas moves."""\ndef measure(text): return 1 + text.count(",")',
}


class Unverifying(Grader):
    trials = ScriptedTrials(None)

    def verify(self, spec):
        return StageResult("passed", **vars(self._scheme(spec).traits))


def test_they_reach_every_reader_with_no_other_change(automark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, code in FILES.items():
        (tmp_path / name).write_text(code)
    own = EVALUATION | {"attacks": [str(tmp_path / "shout.py")], "metrics": [str(tmp_path / "commas.py")]}
    prompts = []
    settings = {"profile": TINY, "baselines": ["aar", "synthid"], "grader": {"evaluation": own}}

    def read_prompts(context):
        prompts.extend(map(Briefing(context).render, ("system.md", "task.md")))

    outcome = run_campaign(tmp_path, settings | {"budget": {"idle_agents": 1}}, read_prompts, Unverifying)
    assert outcome.state == "finished"
    sizes = {"prompts": 3, "diversity_prompts": 2, "diversity_replies": 2}
    study = {"units": ["token"], "changes": {"gaussian": {"detector": "gaussian"}}}
    (tmp_path / "ablation.yaml").write_text(yaml.safe_dump({"evaluation": own | sizes, "studies": {"tiny": study}}))
    shown = {"ablate": automark("ablate", "ablation.yaml")[1], "system": prompts[0], "task": prompts[1]}
    for name in FILES:  # From here on, the database must say what they meant.
        (tmp_path / name).unlink()

    for command in ("leaderboard", "show 1", "show 3", "diff 1 2", "export", "export --json", "history --json"):
        shown[command] = automark(*command.split())[1]
    with Store("results.db") as store, serving(store) as url:
        for page in ("leaderboard/1", "compare/1", "submission/1", "components?component=gaussian"):
            shown[page] = get(f"{url}/{page}")[1]
    for reader, text in shown.items():
        assert "shout" in text.lower() and "commas" in text.lower(), reader
    for reader in ("system", "export --json", "leaderboard/1", "submission/1", "components?component=gaussian"):
        assert "How the use of commas moves." in shown[reader], reader
    assert "after &lt;b&gt;capitals" in shown["leaderboard/1"]

    rows = {int(row["id"]): row for row in csv.DictReader(shown["export"].splitlines())}
    for place in json.loads(automark("leaderboard", "--json")[1]):
        values = {name: result["value"] for name, result in place["metrics"].items()}
        assert place["robustness"]["value"] == values["shout"] == float(rows[place["id"]]["shout"]) < values["clean"]
        built_in = values["perplexity"] + values["self_bleu_2"] + values["self_bleu_3"]
        assert place["quality"]["value"] == pytest.approx(built_in / 3)
