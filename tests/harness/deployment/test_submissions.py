import os
import traceback
from pathlib import Path

import pytest
import torch

from harness.deployment import Deployment
from harness.store import Store
from harness.store.specs import add_submission
from schemes import BadInput, SchemeFailure, Text
from schemes.keys import split_key
from schemes.spec import SchemeSpec
from tests.harness.accounts import open_account
from tests.harness.deployment.terminal import UNMARKED, automark
from tests.schemes.adapters.engines import ADAPTERS

EXAMPLE = Path(__file__).parents[3] / "configs" / "schemes" / "race.py"
TELLTALE = b"import os\nos.environ['SCHEME_RAN_HERE'] = 'yes'\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Holds a database whose first submission is an agent's code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCHEME_RAN_HERE", "no")
    monkeypatch.setenv("AUTOMARK_KEY_FILE", str(tmp_path / "key"))
    with Store("results.db", create=True) as store:
        campaign = open_account(store).campaign_id
        with store.write() as session:
            spec = SchemeSpec("winner", {"scheme.py": TELLTALE + EXAMPLE.read_bytes()})
            add_submission(session, spec, campaign_id=campaign)
    return tmp_path


def test_a_submission_marks_and_detects_by_its_id_without_running_here(bubblewrap, monkeypatch):
    monkeypatch.setattr("harness.deployment.deployment.choose_backend", lambda: bubblewrap)
    assert automark("keygen", "--scheme", 1).status == 0
    deployment = Deployment.read("key")
    watermark = deployment.watermark()
    replies = [adapter(watermark, torch.zeros(50), 40, 1.0, 50, [1]) for adapter in ADAPTERS.values()]
    with deployment.open_runner() as runner:
        assert all(runner.explain(Text(reply), split_key(deployment.key).short).p_value < 1e-12 for reply in replies)
    assert automark("detect", "--json", "--alpha", 1e-9, stdin=UNMARKED.encode()).texts[0]["verdict"] == "not detected"
    assert os.environ["SCHEME_RAN_HERE"] == "no"


def test_with_no_sandbox_only_trusted_code_runs(monkeypatch):
    monkeypatch.setattr("harness.deployment.deployment.choose_backend", lambda: None)
    refused = automark("keygen", "--scheme", 1)
    assert (refused.status, os.environ["SCHEME_RAN_HERE"]) == (2, "no")
    assert "--trust" in refused.err
    assert automark("keygen", "--scheme", 1, "--trust").status == 0
    assert os.environ["SCHEME_RAN_HERE"] == "yes"
    with pytest.raises(BadInput, match="no sandbox"):
        Deployment.read("key").watermark()


def test_a_recorded_file_is_found_from_elsewhere_and_a_change_to_it_is_reported(folder, monkeypatch):
    (file := folder / "mine.py").write_bytes(EXAMPLE.read_bytes())
    assert automark("keygen", "--scheme", "mine.py:multiplier=2", "--trust").status == 0
    monkeypatch.chdir(folder.parent)
    assert Deployment.read(folder / "key").warnings == ()
    file.write_bytes(TELLTALE + EXAMPLE.read_bytes())
    assert "differs" in Deployment.read(folder / "key").warnings[0]


def test_a_scheme_that_crashes_does_not_show_the_key(folder):
    (folder / "key").write_text(key := "12345678901234567890")
    careless = "    def sample(self, request, *_): {}[request.key]\n    def detect(self, _, keys): {}[keys.item()]\n"
    (folder / "careless.py").write_text(f"import schemes\nclass Careless(schemes.Scheme):\n{careless}")
    result = automark("detect", "--scheme", "careless.py", "--trust", stdin=b"A text.")
    watermark = Deployment.read("key", "careless.py").watermark(trust=True)
    logs = [result.err]
    for adapter in ADAPTERS.values():
        with pytest.raises(SchemeFailure) as raised:
            adapter(watermark, torch.zeros(50), 1, 1.0, 50, [1])
        logs.append("".join(traceback.format_exception(raised.value)))
    assert result.status == 1
    assert all("KeyError: <key>" in log and key not in log for log in logs)
