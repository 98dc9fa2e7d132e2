"""A campaign in which every string that an agent or a scheme can choose is an attack on its reader."""

import copy

from harness.grading import StageResult
from harness.results.rulings import rule
from harness.store.models import Event, Grading, Stage
from schemes.spec import SchemeSpec
from tests.harness.viewer.example import evaluation, start_agent, start_campaign, submit, take_turn
from verifier.report import Check

PRIVATE = "private-canary-51c9"
MARKUP = (
    "\"'><img src=planted onerror=alert(1)></script></title></pre><script>alert(2)</script> {{ 7 * 191 }} "
    "[click](javascript:alert(3)) ![pixel](planted.png) <planted:link> [a][b]\n\n[b]: planted\n\n"
    '```" onmouseover="alert(4)\nx\n```\n# Checks\n'
)
HIDDEN = "\x1b]0;title\x07\x1b[2J\u202e\x00\ud800"
ATTACK = MARKUP + HIDDEN
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", "  =1", "\r\n=1", "＝1"]


def hostile_campaign(store):
    with store.write() as session:
        campaign = start_campaign(session, [MARKUP], label="hostile")
        campaign.reason, campaign.activity = ATTACK, {"task": ATTACK, "done": 1, "total": 2}
        agent = start_agent(session, campaign.lineups[0], 1)
        take_turn(session, agent, ATTACK, ATTACK, ATTACK + "x" * 30_000)
        for kind in ("prompt", "note"):
            session.add(Event(agent_id=agent.id, kind=kind, text=ATTACK, data={"state": PRIVATE}))
        measured = copy.deepcopy(evaluation(50, 5.0))
        text = {"tokens": [ATTACK, "b"], "p_value": 0.0, "scored": 1, "statistics": {ATTACK: 1.0}}
        conditions = {"clean": text | {"token_evidence": [1e308, -2.0]}, "deletion": text | {"token_evidence": None}}
        measured.measurements.samples[:] = [{"prompt": ATTACK, "conditions": conditions | {"paraphrase": None}}]
        source = ATTACK.encode(errors="surrogatepass")
        files = {"scheme.py": source.replace(b"\0", b""), '"><img src=planted>.txt': b"a", "table.bin": source}
        first = SchemeSpec(ATTACK, files, {MARKUP: MARKUP})
        submit(session, campaign, agent, first, measured, notes=ATTACK, validity=ATTACK)
        submit(session, campaign, None, first, measured)
        for formula in FORMULAS:
            spec = SchemeSpec(formula, {"scheme.yaml": f"context: {formula}".encode()})
            last = submit(session, campaign, agent, spec, measured, notes=formula, validity=formula)
        rule(last, ATTACK)
        crash = StageResult("crashed", checks=[Check("runs", False, ATTACK)])
        failed = submit(session, campaign, agent, SchemeSpec("crash", {"scheme.py": b""}), crash, "crashed")
        fault = Stage(name="evaluate", outcome="fault", detail={"fault": PRIVATE}, seconds=1)
        session.add(Grading(submission_id=failed.id, protocol_hash="other", profile=ATTACK, stages=[fault]))
