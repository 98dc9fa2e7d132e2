"""Who gets how many submissions, what uses them up, and what each agent is shown."""

import json
import math
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.campaign import Operator
from harness.endpoint.client import Client
from harness.store import Store
from harness.store.specs import spec_of
from schemes.errors import BadInput
from tests.harness.scripted import CANARY, ScriptedGrader, history, report, results, run_campaign, submit


def use_all(context):
    while context.account.left().submissions:
        submit(context, f"{context.facts.lineup} {context.facts.number} {context.account.left().submissions}")


def statuses(folder):
    return [entry.status for entry in history(folder)]


def test_baselines_come_first_then_four_submissions_then_one_an_agent(tmp_path):
    seen = []

    def script(context):
        seen.append(([entry.status for entry in context.facts.history], context.facts.submissions))
        use_all(context)

    outcome = run_campaign(tmp_path, {"baselines": None, "budget": {"submissions": 6}}, script)
    assert outcome.state == "finished"
    assert [entry.agent for entry in history(tmp_path)] == [None] * 3 + [1] * 4 + [2, 3]
    assert seen == [(["accepted"] * 3, 4), (["accepted"] * 7, 1), (["accepted"] * 8, 1)]
    assert report(tmp_path)["submissions"] == {"limit": 6, "spent": 6}


def test_a_rejected_baseline_is_measured_and_a_rejected_submission_is_not(tmp_path):
    (tmp_path / "bad.yaml").write_text("context: cascade  # verify=rejected robustness=99")

    def script(context):
        submit(context, "verify=rejected")
        submit(context, "evaluate=rejected")

    run_campaign(tmp_path, {"baselines": [str(tmp_path / "bad.yaml")], "budget": {"submissions": 2}}, script)
    baseline, failed_verification, failed_controls = history(tmp_path)
    assert statuses(tmp_path) == ["rejected"] * 3
    assert baseline.results["deletion"].value == 99
    assert [check.name for check in failed_verification.checks] == ["verify_check"]
    assert failed_verification.results == failed_controls.results == {}


@pytest.mark.parametrize(
    ("words", "cost"),
    [
        ("fine", 1),
        ("verify=rejected", 1),
        ("verify=crashed", 1),
        ("evaluate=crashed", 1),
        ("smoke=crashed", 0),
        ("smoke=rejected", 0),
        ("verify=fault", 0),
        ("evaluate=fault", 0),
        ("robustness=nan", 0),
        ("robustness=inf", 0),
    ],
)
def test_what_uses_budget(tmp_path, words, cost):
    outcome = run_campaign(
        tmp_path, {"budget": {"submissions": 1, "idle_agents": 1}}, lambda context: submit(context, words) and None
    )
    assert outcome.state == "finished"
    assert report(tmp_path)["submissions"]["spent"] == cost
    assert all(math.isfinite(each.value) for entry in history(tmp_path) for each in entry.results.values())


def test_a_duplicate_is_free_whatever_its_name_and_notes_and_gives_the_first_verdict(tmp_path):
    receipts = []

    def script(context):
        receipts.append(submit(context, "verify=rejected"))
        receipts.append(submit(context, "verify=rejected", name="other", notes="New notes."))

    run_campaign(tmp_path, {"budget": {"submissions": 1}}, script)
    assert [(each["outcome"], each["id"], each["status"]) for each in receipts] == [
        ("queued", 1, "rejected"),
        ("duplicate", 1, "rejected"),
    ]


def test_parallel_uploads_cannot_pass_the_allowance(tmp_path):
    def attempt(context, number):
        try:
            return submit(context, f"scheme {number % 8}", wait=False)["outcome"]
        except BadInput as error:
            return str(error)

    outcomes = []

    def script(context):
        with ThreadPoolExecutor(24) as pool:
            outcomes.extend(pool.map(attempt, [context] * 24, range(24)))

    run_campaign(tmp_path, {"budget": {"submissions": 4}}, script)
    assert (outcomes.count("queued"), outcomes.count("duplicate")) == (4, 8)
    assert sum("no submissions left" in outcome for outcome in outcomes) == 12
    assert statuses(tmp_path) == ["accepted"] * 4  # Graded although their author had gone.


def test_it_ends_when_several_agents_in_a_row_submit_nothing(tmp_path):
    agents = []

    def script(context):
        agents.append(context.facts.number)
        if context.facts.number == 3:
            use_all(context)

    outcome = run_campaign(tmp_path, {}, script)
    assert agents == [1, 2, 3, 4, 5, 6]
    assert (outcome.state, str(outcome.reason)) == ("finished", "3 agents in a row submitted nothing.")


def test_a_passing_fault_is_retried_and_lasting_ones_halt_the_campaign(tmp_path):
    class Flaky(ScriptedGrader):
        failures = iter([OSError("once")])

        def verify(self, spec):
            if error := next(self.failures, None):
                raise error
            return super().verify(spec)

    def script(context):
        submit(context, "fine")
        while True:
            assert submit(context, "evaluate=fault")["outcome"] == "queued"

    outcome = run_campaign(tmp_path, {}, script, Flaky)
    assert statuses(tmp_path)[:4] == ["accepted", "fault", "fault", "fault"]
    assert outcome.state == "failed" and "3 gradings in a row" in str(outcome.reason)


def test_a_scheme_that_trips_the_grader_does_not_block_the_queue(tmp_path):
    class Tripping(ScriptedGrader):
        def verify(self, spec):
            if b"trip" in spec.files["scheme.py"]:
                raise BadInput("The grader cannot take this one.")
            return super().verify(spec)

    def script(context):
        submit(context, "trip")
        submit(context, "fine")

    assert run_campaign(tmp_path, {"budget": {"submissions": 1}}, script, Tripping).state == "finished"
    assert statuses(tmp_path) == ["fault", "accepted"]


def test_no_progress_bar_outlives_its_stage(tmp_path):
    bars = {}
    operator = Operator(progress=lambda task, done, total: bars.update({task: total - done}))
    run_campaign(
        tmp_path,
        {"budget": {"submissions": 1}},
        lambda context: submit(context, "verify=crashed seconds=0.1") and None,
        operator=operator,
    )
    assert bars == {"verify": 0}


def test_no_agent_starts_when_a_baseline_cannot_be_graded(tmp_path):
    (tmp_path / "base.yaml").write_text("context: cascade  # verify=fault")
    started = []
    outcome = run_campaign(tmp_path, {"baselines": [str(tmp_path / "base.yaml")]}, started.append)
    assert (outcome.state, started) == ("failed", [])


def test_later_agents_get_the_workspace_and_all_earlier_work_but_a_fresh_transcript(tmp_path):
    found = {}

    def script(context):
        if context.facts.number == 1:
            (context.workspace / "idea.txt").write_text("kept")
            context.transcript.append("reply", "first agent")
            submit(context, "robustness=61", notes="Why \ud800.", wait=False)
            return
        earlier = context.workspace.with_name("history") / "1"
        found.update(
            idea=(context.workspace / "idea.txt").read_text(),
            transcript=context.transcript.read(),
            code=(earlier / "scheme" / "scheme.py").read_text(),
            notes=(earlier / "NOTES.md").read_text(),
            metrics=json.loads((earlier / "result.json").read_text())["metrics"],
        )
        use_all(context)

    run_campaign(tmp_path, {"budget": {"submissions": 2}}, script)
    metrics = {name: result.to_json() for name, result in results(61).items()}
    expected = {"idea": "kept", "code": "# robustness=61", "notes": r"Why \ud800.", "metrics": metrics}
    assert found == expected | {"transcript": []}


def test_nothing_private_reaches_an_agent(tmp_path):
    shown = []

    def script(context):
        client = Client(context.endpoint.path)
        shown.extend(submit(context, words) for words in ("fine", "verify=rejected", "evaluate=fault", "smoke=crashed"))
        with pytest.raises(Exception, match="fault on the host") as caught:
            submit(context, "smoke=fault")
        shown.extend([str(caught.value), client.ask("/history"), client.ask("/budget"), context.facts.history])
        shown.extend(path.read_text() for path in context.workspace.parent.rglob("*") if path.is_file())
        submit(context, "last")

    assert run_campaign(tmp_path, {"budget": {"submissions": 3}}, script).state == "finished"
    (secret,) = tmp_path.glob(".automark/*/secret")
    database = b"".join(path.read_bytes() for path in tmp_path.glob("results.db*"))
    assert CANARY.encode() in database and CANARY not in json.dumps(shown)
    assert secret.read_bytes() not in database and bytes.fromhex(secret.read_text()) not in database
    assert [stat.S_IMODE(path.stat().st_mode) for path in (secret, secret.parent)] == [0o600, 0o700]


def test_a_new_campaign_can_start_from_a_submission_of_an_earlier_one(tmp_path):
    run_campaign(tmp_path, {"baselines": ["core:context.width=7"], "budget": {"submissions": 0}})
    texts = []

    def script(context):
        texts.append((context.workspace / context.facts.start_from / "scheme.yaml").read_text())
        use_all(context)

    run_campaign(tmp_path, {"agent": {"start_from": 1}, "budget": {"submissions": 1}}, script)
    assert "width: 7" in texts[0]
    assert [entry.id for entry in history(tmp_path)] == [2]  # Readers default to the latest campaign.
    with Store(tmp_path / "results.db") as store:
        assert spec_of(store, 1).overrides == {"context.width": 7}
