"""Invented campaigns in a real store, for tests and the benchmark.

recorded.json.gz holds real results: the tiny profile's `verify` and `evaluate` of core:context.width=4, its `verify` of
core:context.width=1, and four variants of configs/ablation.yaml. The sample replies are model-written. Each invented
submission gets that evidence, with p-values and metrics of its own.
"""

import gzip
import json
from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path

import numpy as np

from evaluator.results import Result
from harness.budget.caps import set_caps
from harness.results.review import StoredStage
from harness.results.rows import read_results, stage_row
from harness.store.columns import now
from harness.store.models import NANO, Agent, Campaign, Charge, Event, Grading, Lineup, Stage
from harness.store.specs import add_submission
from schemes.spec import SchemeSpec, read_spec

RECORDED = json.loads(gzip.decompress(Path(__file__).with_name("recorded.json.gz").read_bytes()))
CODE = (Path(__file__).parents[3] / "configs/schemes/race.py").read_text()
PROMPTS = 100
NOTES = "# An idea\n\nA **ladder** of contexts, with `width` 4.\n\n- It survives deletion.\n- It costs no diversity.\n"


def start_campaign(session, lineups=("alpha", "beta"), label="example"):
    campaign = Campaign(label=label, config={"profile": "quick"}, protocol_hash=label, secret_fingerprint="")
    campaign.lineups = [Lineup(name=name, settings={"api": "chat", "model": name}) for name in lineups]
    campaign.heartbeat_at = now() + timedelta(hours=1)  # So it stays "running" with no process behind it.
    session.add(campaign)
    session.flush()
    set_caps(session, campaign.id, None, {"usd": 600, "submissions": 20_000}, "configuration")
    return campaign


def start_agent(session, lineup, number, ending=None):
    agent = Agent(lineup=lineup, number=number, ending=ending, nano_usd=0, tokens=0)
    session.add(agent)
    session.flush()
    return agent


def pay(session, agent, usd):
    owners = {"campaign_id": agent.lineup.campaign_id, "lineup_id": agent.lineup_id, "agent_id": agent.id}
    charge = Charge(**owners, purpose="agent", state="settled", nano_usd=round(usd * NANO), tokens=1000)
    session.add(charge)
    session.flush()
    for spender in (agent, agent.lineup, agent.lineup.campaign):
        spender.nano_usd, spender.tokens = spender.nano_usd + charge.nano_usd, spender.tokens + charge.tokens
    return charge.id


def take_turn(session, agent, reply, command, output, usd=0.25):
    session.add(Event(agent_id=agent.id, kind="reply", text=reply, charge_id=pay(session, agent, usd)))
    session.add(Event(agent_id=agent.id, kind="command", text=command))
    session.add(Event(agent_id=agent.id, kind="output", text=output))


@cache
def recorded(name):
    stage = RECORDED[name]
    return StoredStage("", "", name, stage["outcome"], "", 0, read_results(stage["metrics"]), stage["detail"]).result


def evaluation(robustness, quality, multiplier=1.0, fragile=0):
    """`robustness` of 100 replies are detected, and `fragile` of those only narrowly."""
    row = [1e-9] * (robustness - fragile) + [0.005] * fragile + [0.5] * (PROMPTS - robustness)
    real, results = recorded("evaluate").measurements, {}
    detection = {name: replace(found, p_values=np.array([row])) for name, found in real.detection.items()}
    changes = 1 + quality / 100 * np.linspace(0.8, 1.2, 4)[None]
    distances = {name: replace(found, values=found.unwatermarked * changes) for name, found in real.quality.items()}
    for name, old in real.results.items():
        if name in detection:
            results[name] = detection[name].result(old.metric)
        else:
            results[name] = Result(old.metric, quality, 0.8 * quality, 1.2 * quality, None, [distances[name].by_prompt])
    measured = replace(real, results=results, detection=detection, quality=distances)
    return replace(recorded("evaluate"), measurements=measured, multiplier=multiplier)


def submit(session, campaign, agent, spec, measured=None, status="accepted", **columns):
    """With no agent, a baseline."""
    owner = {"lineup_id": agent.lineup_id, "agent_id": agent.id} if agent else {"role": "baseline"}
    prose = {"notes": NOTES, "validity": "Each score is used once."} if agent else {}
    submission = add_submission(session, spec, campaign_id=campaign.id, status=status, **owner, **prose | columns)
    results = {"verify": recorded("rejected" if status == "rejected" else "verify"), "evaluate": measured}
    stages = [stage_row(name, result, 30.0) for name, result in results.items() if result]
    session.add(Grading(submission_id=submission.id, protocol_hash=campaign.protocol_hash, stages=stages))
    return submission


def code(name, width=4):
    return SchemeSpec(name, {"scheme.py": f"{CODE}\nWIDTH = {width}\n".encode()})


def small_campaign(store):
    """Baselines 1 and 2 (invalid). Line-up alpha has 3, 4 (rejected), 5 and 6; beta has 7, and is still at work."""
    with store.write() as session:
        campaign = start_campaign(session)
        alpha, beta = campaign.lineups
        submit(session, campaign, None, read_spec("textseal"), evaluation(40, 6.0))
        submit(session, campaign, None, read_spec("aar"), evaluation(95, 30.0), "rejected")
        first = start_agent(session, alpha, 1, "submitted")
        take_turn(session, first, "I will read the **history**.", "ls /history", "1\n2", usd=1.0)
        submit(session, campaign, first, code("steady", 3), evaluation(60, 4.0))
        submit(session, campaign, first, code("unsound", 1), None, "rejected")
        take_turn(session, first, "One more.", "automark evaluate fragile.py", "Été: 90% détecté", usd=2.0)
        submit(session, campaign, first, code("fragile", 2), evaluation(90, 9.0, fragile=55))
        take_turn(session, first, "Done.", "true", "", usd=0.5)
        second = start_agent(session, alpha, 2, "submitted")
        take_turn(session, second, "A cautious one.", "true", "", usd=4.0)
        submit(session, campaign, second, read_spec("concordmark-low"), evaluation(30, 12.0, multiplier=20.0))
        working = start_agent(session, beta, 1)
        take_turn(session, working, "Starting.", "pwd", "/workspace")
        submit(session, campaign, working, code("gentle", 5), evaluation(20, 1.0))


def small_ablation(store):
    with store.write() as session:
        campaign = start_campaign(session, (), "ablation")
        campaign.kind, campaign.config = "ablation", {"seed": 0}
        campaign.origin = {"studies": RECORDED["ablation"]["studies"]}
        for variant in RECORDED["ablation"]["variants"]:
            columns = {"campaign_id": campaign.id, "role": "ablation", "status": "measured", "tags": variant["tags"]}
            id = add_submission(session, read_spec("core"), **columns).id
            stage = Stage(
                name="evaluate", outcome="passed", metrics=variant["metrics"], detail=variant["detail"], seconds=1
            )
            session.add(Grading(submission_id=id, protocol_hash=campaign.protocol_hash, stages=[stage]))


def large_campaign(store, submissions, transcript_bytes):
    """Each submission has an agent and a paid call. The last agent, which is returned, has the long transcript."""
    rng = np.random.default_rng(0)
    words = np.array(CODE.split())
    with store.write() as session:
        campaign = start_campaign(session, ("alpha", "beta", "gamma"), "large")
        submit(session, campaign, None, read_spec("textseal"), evaluation(40, 6.0))
        for number in range(submissions):
            agent = start_agent(session, campaign.lineups[number % 3], number // 3 + 1, "submitted")
            pay(session, agent, rng.uniform(0, 0.1))
            rate = int(np.clip(rng.normal(30 + 40 * number / submissions, 8), 10, 99))
            measured = evaluation(rate, rng.gamma(4, rate / 30), fragile=int(rng.integers(10)))
            outcome = (measured, "accepted") if rng.random() < 0.9 else (None, "rejected")
            submit(session, campaign, agent, code(f"scheme-{number}", number), *outcome)
        while transcript_bytes > 0:
            turn = [" ".join(rng.choice(words, size)) for size in (80, 20, 700)]
            take_turn(session, agent, *turn, usd=0.001)
            transcript_bytes -= sum(map(len, turn))
        return agent.id
