"""Runs a campaign on two Ray nodes and PostgreSQL, kills one node, and grades the same scheme again without them.

Ray probes other addresses, so this runs only in a network namespace of its own. test_two_nodes.py makes one.
"""

import json
import logging
import os
import secrets
import subprocess
import sys
from logging.handlers import BufferingHandler
from pathlib import Path

from harness import campaign
from harness.config.campaign import Config
from harness.grading import Grader, load_profile
from harness.results.review import review
from harness.store import Store, queries
from harness.store.folder import Folder
from schemes.spec import read_spec

HEAD, OTHER = "127.0.0.11", "127.0.0.12"
ROOT = Path(__file__).parents[2]
PROFILE = str(ROOT / "tests/harness/grading/tiny.yaml")
GRADER = {"evaluation": {"attacks": ["deletion"], "batch_size": 6, "min_tokens": 20, "max_tokens": 24}}
ONLY_IN_A_SANDBOX = """
import os, socket
assert socket.gethostname() == "sandbox" and "RAY_AUTH_TOKEN" not in os.environ
"""


def start_node(address, *options, wrapper=()):
    quiet = ["--disable-usage-stats", "--include-log-monitor=false", "--object-store-memory=200000000"]
    command = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1", *quiet, *options]
    node = subprocess.Popen([*wrapper, *command, f"--node-ip-address={address}"], stdout=subprocess.PIPE, text=True)
    assert any("Ray runtime started" in line for line in node.stdout), "The node did not start."
    return node


def commands_under(pid):
    children = (child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split())
    return [Path(f"/proc/{pid}/cmdline").read_text(), *(each for child in children for each in commands_under(child))]


def main(database):
    assert not Path("/proc/net/route").read_text().splitlines()[1:], "This namespace has a way out."
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    start_node(HEAD, "--head", "--port=6379", "--include-dashboard=false", "--no-monitor", f"--temp-dir={Path.cwd()}")
    # Its processes have a namespace of their own too, so that they all end at once, as in a power cut.
    power = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    other = start_node(OTHER, f"--address={HEAD}:6379", wrapper=power)
    found = {}

    def cut_the_power(task, done, total):
        if task == "Soundness over the key" and done == total // 2:
            found["workers_killed"] = sum("sandbox.worker" in each for each in commands_under(other.pid))
            other.kill()

    logging.getLogger("harness").addHandler(log := BufferingHandler(100))
    Path("race.py").write_text((ROOT / "configs/schemes/race.py").read_text() + ONLY_IN_A_SANDBOX)
    settings = {"profile": PROFILE, "baselines": ["race.py"], "budget": {"submissions": 0}}
    settings |= {"sandbox": {"backend": "bubblewrap"}, "grader": GRADER | {"ray": f"{HEAD}:6379"}}
    plan = campaign.make_plan(Config.model_validate(settings))
    outcome = campaign.start(plan, database, campaign.Operator(print, cut_the_power))
    assert outcome.state == "finished", outcome.reason
    found |= {"torch_in_the_grader": "torch" in sys.modules, "log": [record.getMessage() for record in log.buffer]}

    with Store(database) as store, store.read() as session:
        row, stored = queries.find_campaign(session), review(session, queries.find_submission(session, 1))
        secret = Folder(store, row.label).read_secret(row.secret_fingerprint)
    grader, spec = Grader(load_profile(PROFILE, GRADER), secret, plan.backend), read_spec("race.py")
    verification = grader.verify(spec)
    alone = {"verify": verification.detail, "evaluate": grader.evaluate(spec, verification).detail}
    found |= {"review": stored.to_json(), "alone": alone, "protocol": grader.protocol_hash}
    Path("found.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1])
