"""A campaign on a real file system that fills up, and is then given room."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
mount -t tmpfs -o size=$1 none disk && cd disk || exit
automark() { "$0" -m tests.harness.scripted "$@"; }
echo 'grader: {search_designs: 10}' >../campaign.yaml
automark run ../campaign.yaml >/dev/null 2>../errors
echo $? >../status
automark history --json >../before.json
mount -o remount,size=50m . && automark resume >/dev/null && automark history --json >../after.json
"""


@pytest.mark.parametrize("size", ["300k", "700k"], ids=["among the baselines", "while an agent submits"])
def test_a_full_disk_is_named_and_loses_nothing(tmp_path, bubblewrap, size):
    (tmp_path / "disk").mkdir()
    own_mounts = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    subprocess.run([*own_mounts, "bash", "-c", SCRIPT, sys.executable, size], cwd=tmp_path, env=environment, check=True)

    errors = (tmp_path / "errors").read_text()
    assert (tmp_path / "status").read_text().strip() == "3"
    assert "disk is full" in errors or "No space left" in errors
    before, after = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("before", "after"))
    assert 0 < len(before) < len(after) == 3 + 3
    assert [entry["name"] for entry in before] == [entry["name"] for entry in after[: len(before)]]
    assert all(entry in after for entry in before if entry["status"] == "accepted")
    assert {entry["status"] for entry in after} == {"accepted"}
