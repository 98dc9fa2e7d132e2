"""Kills a campaign at random moments, and checks after each kill that nothing was overspent, lost or done twice.

    python -m tests.harness.campaign.kills [--kills 100] [--backend bubblewrap] [--seed N]

Two line-ups of built-in agents and a paid attacker call a billing server on loopback, through the real SDK, sandbox,
endpoint and command line. Only the grader is scripted. The dollar cap is kept tight, and raised at each pause.
"""

import argparse
import hashlib
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import yaml
from sqlalchemy import func, select

from harness.budget.caps import set_caps
from harness.budget.report import campaign_report
from harness.results.history import REMATCH
from harness.store import Store
from harness.store.models import NANO, Agent, Campaign, Charge, Grading, Stage, Submission
from harness.store.queries import find_campaign
from schemes.errors import BadInput
from tests.harness.llm.loopback import ENVIRONMENT, Loopback, Turn, shell
from tests.harness.scripted import JOURNAL_VARIABLE

ROOT = Path(__file__).parents[3]
EACH = 2  # Submissions an agent.
STEP_USD = 0.1
PATIENCE_SECONDS = 900


def model(seen):
    time.sleep(random.uniform(0, 0.2))
    if not seen.system:
        return Turn("Said again.")  # It is the attacker.
    done = sum(not result.startswith("[interrupted") for result in seen.results)  # What was cut short is sent again.
    if done >= EACH:
        return Turn("Done.")
    scheme = f"# {hashlib.sha256(seen.users[0].encode()).hexdigest()} {done} seconds=0.2 rewrites=2"
    return shell(f"echo '{scheme}' > scheme.py; automark submit scheme.py --notes N --validity V 2>> receipts")


class Trial:
    def __init__(self, folder, server, backend):
        self.folder, self.server, self.backend = folder, server, backend
        self.journal = folder / "journal"
        self.journal.touch()
        self.moments, self.pauses = Counter(), 0
        small = {"max_output_tokens": 1000}
        settings = {
            "baselines": [],
            "lineups": {api: {"agent": server.settings(api, **small)} for api in ("chat", "responses")},
            "budget": {
                "usd": 0.5,
                "submissions": 10_000,
                "first_agent_submissions": EACH,
                "later_agent_submissions": EACH,
            },
            "sandbox": {"backend": backend},
            "grader": {
                "attacker": server.settings("chat", **small),
                "evaluation": {"keys": 1, "prompts": 2, "attacks": ["paraphrase"]},
            },
        }
        (folder / "campaign.yaml").write_text(yaml.safe_dump(settings))

    def launch(self):
        words = ["resume"] if self.report() else ["run", "campaign.yaml"]
        environment = os.environ | ENVIRONMENT | {JOURNAL_VARIABLE: str(self.journal), "PYTHONPATH": str(ROOT)}
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, "-m", "tests.harness.scripted", *words]
            return subprocess.Popen(command, cwd=self.folder, env=environment, stdout=log, stderr=log)

    @cached_property
    def store(self):
        return Store(self.folder / "results.db")

    def report(self):
        with suppress(BadInput), self.store.read() as session:  # It may be killed before the campaign exists.
            return campaign_report(session, find_campaign(session))

    def activity(self):
        return len(self.server.requests) + self.journal.read_text().count("\n")

    def watch(self, process, until):
        deadline = time.monotonic() + PATIENCE_SECONDS
        last_look = time.monotonic()
        while process.poll() is None and not until():
            assert time.monotonic() < deadline, f"It hangs:\n{self.log()}"
            time.sleep(0.05)
            if time.monotonic() - last_look > 1 and (now := self.check_money()):
                last_look = time.monotonic()
                if now["state"] == "paused" and now["usd"]["limit"] - now["usd"]["spent"] - now["usd"]["held"] < 1:
                    self.pauses += 1
                    self.set_caps(None, usd=now["usd"]["limit"] + STEP_USD)

    def set_caps(self, lineup_id, **caps):
        with self.store.write() as session:
            set_caps(session, 1, lineup_id, caps, "budget set")

    def log(self):
        return (self.folder / "log").read_text()[-3000:]

    def kill_once(self, rng):
        """Mostly a moment after a few calls or stages, so that a slow machine is killed at work too."""
        events = self.activity() + rng.choice([0, 1, 1, 2, 3, 4, 6, 8])
        delay = rng.uniform(0, 2 if events == self.activity() else 0.4)
        process = self.launch()
        try:
            self.watch(process, lambda: self.activity() >= events)
            time.sleep(delay)
            assert process.poll() is None, f"It ended by itself:\n{self.log()}"
        finally:
            process.kill()
            process.wait()
        if self.check_money():
            with self.store.read() as session:
                self.moments.update(
                    f"{each} call" for each in set(session.scalars(select(Charge.purpose).filter_by(state="open")))
                )
                self.moments.update(set(session.scalars(select(Submission.status))) & {"verifying", "evaluating"})

    def check_money(self):
        bill = self.server.bill  # Read first: whatever it holds was reserved earlier.
        if not (now := self.report()):
            assert bill == 0
            return None
        usd = now["usd"]
        assert bill <= usd["spent"] + 1e-9 and usd["spent"] + usd["held"] <= usd["limit"] + 1e-9, (bill, usd)
        return now

    def finish(self):
        """Let each line-up's present agent use its submissions, and end."""
        for id, lineup in enumerate(self.report()["lineups"].values(), 1):
            self.set_caps(id, submissions=max(EACH, -(-lineup["submissions"]["spent"] // EACH) * EACH))
        process = self.launch()
        try:
            self.watch(process, lambda: False)
        finally:
            process.kill()
        assert process.wait() == 0 and self.check_money()["state"] == "finished", self.log()

    def check_records(self):
        assert not self.server.rejected  # The server rejects a conversation that was altered.
        with self.store.read() as session:
            submissions = session.scalars(select(Submission)).all()
            finished = session.execute(
                select(Stage.name, Submission.snapshot_hash, Stage.finished_at)
                .join(Grading, Grading.id == Stage.grading_id)
                .join(Submission)
                .where(Stage.name != REMATCH)
            ).all()
            campaign = session.get_one(Campaign, 1)
            assert session.scalar(select(func.sum(Charge.nano_usd))) == campaign.nano_usd
            agents = session.scalars(select(Agent.id)).all()
        assert {each.status for each in submissions} == {"accepted"}
        assert len({each.identity for each in submissions}) == len(submissions)
        assert Counter(each.agent_id for each in submissions) == dict.fromkeys(agents, EACH)
        receipts = "".join(path.read_text() for path in self.folder.glob(".automark/*/*/workspace/receipts"))
        acknowledged = [int(id) for id in re.findall(r"Queued as #(\d+)", receipts)]
        assert acknowledged and len(set(acknowledged)) == len(acknowledged)
        assert set(acknowledged) <= {each.id for each in submissions}
        ends = {(name, snapshot): at.timestamp() for name, snapshot, at in finished}
        assert len(finished) == len(ends) == 3 * len(submissions)
        for name, snapshot, started in map(str.split, self.journal.read_text().splitlines()):
            assert float(started) <= ends[name, snapshot], f"{name} was redone"
        assert not leftovers(campaign.label, self.backend)
        return {"submissions": len(submissions), "agents": len(agents), "ledger": campaign.nano_usd / NANO}


def leftovers(label, backend):
    """Sockets, containers, and processes that still have the campaign's workspace mounted."""
    found = list(Path("/tmp").glob(f"automark-{label}-*"))
    for mounts in Path("/proc").glob("[0-9]*/mountinfo"):
        with suppress(OSError):
            found += [mounts] * (f"/.automark/{label}/" in mounts.read_text())
    if backend == "docker":
        from sandbox.docker import LABEL, Docker

        found += Docker().client.containers.list(all=True, filters={"label": f"{LABEL}={label}"})
    return found


def prove(folder, kills, backend, seed):
    rng = random.Random(seed)
    with Loopback(model) as server:
        trial = Trial(folder, server, backend)
        for _ in range(kills):
            trial.kill_once(rng)
        trial.finish()
        figures = trial.check_records() | {"bill": server.bill, "cap": trial.report()["usd"]["limit"]}
        return figures | {"calls": len(server.charges), "pauses": trial.pauses, "killed during": dict(trial.moments)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--backend", choices=["bubblewrap", "docker"], default="bubblewrap")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    scratch = Path(tempfile.mkdtemp(prefix="automark-kills-"))
    print(f"{options.kills} kills with seed {options.seed}, in {scratch}", flush=True)
    print(yaml.safe_dump(prove(scratch, options.kills, options.backend, options.seed), sort_keys=False))
