"""An agent's whole task, with the real SDK, sandbox, model and grader: from a new component to the report."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import yaml

from tests.harness.cli.test_compare import DETECTOR
from tests.harness.llm.loopback import Turn, shell

TINY = Path(__file__).parents[2] / "grading" / "tiny.yaml"
DIRECTION = "Read more than the opening."
NOTES = "Only the opening is scored, where #1 reads it all."
STEPS = [
    f"mkdir idea; printf %s {shlex.quote(DETECTOR)} > idea/opening.py\n"
    "echo '{context: {type: fixed, width: 4}, detector: opening, multiplier: 20}' > idea/scheme.yaml\n"
    "automark compare default idea; ls .cache/automark",
    "sed -i 's/detector: opening/detector: {type: opening, tokens: 999}/' idea/scheme.yaml\n"
    f"echo '{NOTES}' > idea/NOTES.md\n"
    "echo 'It is a race.' > idea/VALIDITY.md; echo 'Openings are too short.' > JOURNAL.md; automark submit idea",
]


def test_a_new_detector_is_compared_steered_submitted_and_reported(serve, bubblewrap, tmp_path):
    def automark(*arguments):
        done = subprocess.run([sys.executable, "-m", "harness.cli", *arguments], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    def research(seen):
        if not seen.results:
            automark("steer", DIRECTION)
        return shell(STEPS[len(seen.results)]) if len(seen.results) < len(STEPS) else Turn("The whole reply is best.")

    server = serve(research)
    config = {
        "profile": str(TINY),
        "baselines": ["core:context.width=4,multiplier=20"],
        "agent": server.settings("chat"),
        "budget": {"usd": 20, "submissions": 1},
        "sandbox": {"backend": "bubblewrap"},
        "grader": {"rematch_schemes": 2, "evaluation": {"attacks": ["deletion"]}},
    }
    (tmp_path / "campaign.yaml").write_text(yaml.safe_dump(config))
    automark("run", "campaign.yaml")

    compared, submitted = server.requests[-1].results
    assert "idea is less robust than default" in compared and "32 planted replies" in compared
    assert "Planting:" not in compared and "\nbank\n" not in compared  # No progress lines, and no bank of its own.
    assert DIRECTION in server.requests[1].users[-1] and "accepted" in submitted
    page = json.loads(automark("report", "--json"))["markdown"]
    assert "32 generated replies to 32 prompts, all new to the campaign" in page and "which could be luck" in page
    expected = "### #2 idea", "It builds on #1 core", NOTES, DIRECTION, "The whole reply is best.", "Openings are too"
    assert [words for words in expected if words not in page] == []
