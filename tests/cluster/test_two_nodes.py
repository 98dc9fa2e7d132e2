import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.harness.store.conftest import postgresql  # noqa: F401

ISOLATED = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def without_timings(detail):
    return detail | {"checks": [check for check in detail["checks"] if check["name"] != "speed"]}


def test_a_cluster_that_loses_a_node_grades_as_one_machine_does(postgresql, bubblewrap):  # noqa: F811
    if os.geteuid() or subprocess.run([*ISOLATED, "true"]).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Only root can make the namespaces that Ray needs.")
    from evaluator.models import locate
    from tests.evaluator.helpers import TINY_MODEL

    locate(TINY_MODEL)  # While there is a network.
    env = os.environ | {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # Short enough for the paths of Ray's sockets.
        command = [*ISOLATED, sys.executable, Path(__file__).with_name("two_nodes.py"), postgresql()]
        subprocess.run(command, cwd=folder, env=env, check=True, timeout=900)
        found = json.loads(Path(folder, "found.json").read_text())

    assert found["workers_killed"] and not found["torch_in_the_grader"]
    assert any(line.startswith("Lost node 127.0.0.12") for line in found["log"])
    stages = found["review"]["stages"]
    assert [(stage["name"], stage["outcome"]) for stage in stages] == [("verify", "passed"), ("evaluate", "passed")]
    for stage in stages:
        assert stage["protocol"] == found["protocol"]
        assert without_timings(stage["detail"]) == without_timings(found["alone"][stage["name"]])
