"""Runs real campaigns around a grader that takes no time: a scheme's own text says how it is to be graded.

outcome = run_campaign(tmp_path, {"agent": server.settings("chat"), "budget": {"usd": 5}})
python -m tests.harness.scripted run campaign.yaml    # The whole command line, with this grader.
"""

import os
import re
import time
from pathlib import Path

import numpy as np

from evaluator.measurements import Measurements
from evaluator.metrics import ATTACKS, REPETITION, ROBUSTNESS, Kind, Method, declare
from evaluator.paired import mean_estimate
from evaluator.results import Estimate, Remeasured, Result
from harness import campaign, grading
from harness.agents.base import Ending
from harness.budget.report import campaign_report
from harness.config.campaign import Config
from harness.endpoint.archive import Upload, pack
from harness.endpoint.client import Client
from harness.grading import Published, StageResult
from harness.results.history import history as read_history
from harness.store import Store, queries
from schemes.errors import Fault
from schemes.spec import SchemeSpec
from verifier.report import Check

CANARY = "private-canary-7f3a"
JOURNAL_VARIABLE = "SCRIPTED_JOURNAL"  # A file that gets a line for each stage that starts, across processes.


METRICS = declare(dict.fromkeys(ATTACKS, ""), {})


def results(robustness, quality=5.0, margin=2.0, metrics=METRICS):
    """One value for every rate and one for every distance, with no values by prompt."""
    values = {name: robustness if metric.kind == Kind.RATE else quality for name, metric in metrics.items()}
    return {name: Result(metrics[name], own, max(0.0, own - margin), own + margin) for name, own in values.items()}


def words_of(spec):
    return dict(re.findall(r"(\w+)=([\w.]+)", b" ".join(spec.files.values()).decode(errors="replace")))


class ScriptedTrials:
    """Gives each design a made-up robustness, and no repetition."""

    replies = 256

    def __init__(self, multiplier):
        self.multiplier = multiplier

    def prepare(self):
        pass

    def likely_rates(self, spec, replies, multiplier=1):
        return {ROBUSTNESS.name: int(spec.hash, 16) % 90 / multiplier}

    def likely_multiplier(self, spec, size):
        return 1.0

    def likely_repetition(self, spec, groups):
        return 0.0

    def repetition(self, spec):
        return Estimate(0, -1, 1)


class ScriptedGrader:
    """Obeys words such as `verify=rejected`, `evaluate=fault`, `robustness=70`, `seconds=2` and `rewrites=3`."""

    def __init__(self, profile, secret, backend, label, progress, rewrite):
        self.protocol_hash = f"{secret.fingerprint} {profile.evaluation.model_dump_json()}"
        self.progress, self.rewrite = progress, rewrite
        self.trials = ScriptedTrials(self.public_multiplier)

    def check(self):
        pass

    def prepare(self):
        pass

    def prepare_public(self, for_sandboxes):
        pass

    def publish(self, folder):
        return Published([], {})

    def worker_packages(self):
        return ["numpy"]

    def public_multiplier(self, spec):
        return 1.0

    def smoke(self, spec):
        return self.stage("smoke", spec)

    def verify(self, spec):
        return self.stage("verify", spec)

    def evaluate(self, spec, verification):
        return self.stage("evaluate", spec)

    def rematch(self, specs):
        """Obeys `again=60` and `rewrites_again=3`. Prompts differ, and each scheme differs from them by a little."""
        found = []
        for spec in specs:
            words = words_of(spec)
            if "rewrites_again" in words:
                self.rewrite(["Say it again."] * int(words["rewrites_again"]))
            noise = np.random.default_rng(int(spec.hash, 16)).normal(size=400)
            values = float(words.get("again", 50)) + np.linspace(-9, 9, 400) + noise - noise.mean()
            results = {
                own.name: Result(own, *mean_estimate(values), by_prompt=(values,)) for own in (ROBUSTNESS, REPETITION)
            }
            found.append(Remeasured(Method.GENERATED, 400, 400, 400, results))
        return found

    def measure(self, spec, words):
        return results(float(words.get("robustness", int(spec.hash, 16) % 90)))

    def stage(self, name, spec):
        words = words_of(spec)
        if journal := os.environ.get(JOURNAL_VARIABLE):
            with Path(journal).open("a") as file:
                file.write(f"{name} {spec.hash} {time.time()}\n")
        for tick in range(ticks := 0 if name == "smoke" else int(float(words.get("seconds", 0)) * 50)):
            self.progress(name, tick, ticks)
            time.sleep(0.02)
        if name == "evaluate" and "rewrites" in words:
            self.rewrite(["Say it again."] * int(words["rewrites"]))
        outcome = words.get(name, "passed")
        if outcome == "fault":
            raise Fault(f"The disk failed while reading {CANARY}.")
        measured = Measurements(self.measure(spec, words)) if name == "evaluate" and outcome != "crashed" else None
        return StageResult(
            outcome, f"{name} {outcome}", [Check(f"{name}_check", outcome == "passed", CANARY)], measured
        )


class ScriptedAgent:
    """Calls `script(context)`, which may use `submit`."""

    def __init__(self, script):
        self.script = script

    def run(self, context):
        return self.script(context) or Ending.FINISHED


def upload(words, notes="Notes.", validity="Valid.", name="scheme"):
    return Upload(SchemeSpec(name, {"scheme.py": f"# {words}".encode()}), notes, validity)


def submit(context, words, wait=True, **prose):
    """The receipt, with the verdict if there is one."""
    client = Client(context.endpoint.path)
    receipt = client.ask("/submit", pack(upload(words, **prose)))
    return receipt | (client.verdict(receipt["id"]) if wait and "id" in receipt else {})


def plan_of(config, script, grader=ScriptedGrader, **options):
    plan = campaign.make_plan(config, grader, **options)
    if script:
        plan.agents = dict.fromkeys(plan.agents, ScriptedAgent(script))
    if plan.backend and not plan.worst_call:
        plan.backend.prepare = lambda *arguments, **options: None  # This grader starts no worker.
    return plan


def run_campaign(folder, settings=(), script=None, grader=ScriptedGrader, operator=None):
    """Writes folder/results.db. `script` replaces every agent."""
    config = Config.model_validate({"baselines": [], "grader": {"search_designs": 5}, **dict(settings)})
    operator = operator or campaign.Operator(wait_at_cap=False)
    return campaign.start(plan_of(config, script, grader), folder / "results.db", operator, None)


def resume_campaign(folder, script=None, grader=ScriptedGrader, operator=None, changes=()):
    def plan_for(recorded, changed_file):
        config = Config.model_validate(recorded.model_dump(exclude_unset=True) | dict(changes))
        return plan_of(config, script, grader, resuming=True)

    with Store(folder / "results.db") as store:
        return campaign.resume(store, None, plan_for, operator or campaign.Operator(wait_at_cap=False))


def history(folder):
    with Store(folder / "results.db") as store, store.read() as session:
        return read_history(session, queries.seen_by(queries.find_campaign(session).id))


def report(folder):
    with Store(folder / "results.db") as store, store.read() as session:
        return campaign_report(session, queries.find_campaign(session))


if __name__ == "__main__":
    from harness.cli import main

    grading.Grader = ScriptedGrader
    main()
