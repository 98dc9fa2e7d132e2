import shutil
import threading

import pytest

from harness.budget import Cost
from harness.campaign import Operator
from harness.cancellation import Stopped
from harness.grading import StageResult
from schemes.errors import BadInput
from tests.harness.campaign.test_caps import command, pay, running, wait_for
from tests.harness.campaign.test_rules import use_all
from tests.harness.scripted import ScriptedGrader, history, report, resume_campaign, run_campaign, submit


def test_it_goes_on_with_the_same_agent_and_redoes_no_finished_stage(tmp_path):
    operator, stages, turns = Operator(), [], []

    class StoppedOnce(ScriptedGrader):
        def stage(self, name, spec):
            stages.append(name)
            if stages.count("evaluate") == 1:
                operator.cancellation.fire(Stopped())
                return StageResult("crashed", "The worker died, as workers do at a shutdown.")
            return super().stage(name, spec)

    def script(context):
        turns.append((context.facts.number, context.facts.submissions, [e.text for e in context.transcript.read()]))
        if not context.transcript.read():
            pay(context)
            context.transcript.append("reply", "paid for")
        submit(context, "the only one")

    assert run_campaign(tmp_path, {"budget": {"submissions": 1}}, script, StoppedOnce, operator).state == "stopped"
    assert resume_campaign(tmp_path, script, StoppedOnce).state == "finished"
    assert turns == [(1, 1, []), (1, 1, ["paid for"])]
    assert stages == ["smoke", "verify", "evaluate", "evaluate"]
    assert [entry.status for entry in history(tmp_path)] == ["accepted"]
    assert report(tmp_path)["usd"]["spent"] == 1


@pytest.mark.parametrize(("kept", "verifications"), [(True, 1), (False, 2)])
def test_a_resumed_evaluation_still_gets_the_answers_from_verification(tmp_path, kept, verifications):
    operator, verified, given = Operator(), [], []

    class StoppedBetween(ScriptedGrader):
        def verify(self, spec):
            verified.append(spec)
            return StageResult("passed", witnesses=["a witness"])

        def evaluate(self, spec, verification):
            given.append(verification.witnesses)
            operator.cancellation.fire(Stopped())
            return super().evaluate(spec, verification) if len(given) > 1 else StageResult("crashed")

    settings = {"baselines": ["aar"], "budget": {"submissions": 0}}
    assert run_campaign(tmp_path, settings, None, StoppedBetween, operator).state == "stopped"
    (file,) = tmp_path.glob(".automark/*/verified-*")
    if not kept:
        file.write_bytes(file.read_bytes()[:20])
    assert resume_campaign(tmp_path, None, StoppedBetween).state == "finished"
    assert (given, len(verified), file.exists()) == ([["a witness"]] * 2, verifications, False)
    assert b"a witness" not in (tmp_path / "results.db").read_bytes()


def test_a_live_campaign_cannot_be_taken_over_and_stop_interrupts_a_grading(tmp_path):
    reserved = threading.Event()

    def script(context):
        with context.account.reserve(Cost(5), "model") as reservation:
            reserved.wait(120)
            reservation.settle(Cost(1))
        submit(context, "seconds=600")

    with running(tmp_path, {}, script) as campaign:
        wait_for(lambda: report(tmp_path)["usd"]["spent"] == 5)
        with pytest.raises(BadInput, match="Another process"):
            resume_campaign(tmp_path, script)
        reserved.set()
        wait_for(lambda: report(tmp_path)["activity"])
        command(tmp_path, "stop")
        assert report(tmp_path)["state"] == campaign.result(120).state == "stopped"
    assert report(tmp_path)["usd"]["spent"] == 1  # The refused process did not close the open reservation.


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grader": {"evaluation": {"prompts": 7}}}, "grading settings have changed"),
        ({"profile": "cpu"}, "grading settings have changed"),
        ({"baselines": ["kgw"]}, "baselines, the line-ups"),
        ({"lineups": {"other": {}}}, "baselines, the line-ups"),
    ],
)
def test_changed_settings_are_refused(tmp_path, change, message):
    run_campaign(tmp_path, {"budget": {"submissions": 0}})
    command(tmp_path, "budget", "set", "--submissions", 1)
    with pytest.raises(BadInput, match=message):
        resume_campaign(tmp_path, use_all, changes=change)
    assert not history(tmp_path)
    resume_campaign(tmp_path, use_all, changes={"grader": {"workers": 1}})
    assert len(history(tmp_path)) == 1


def test_a_campaign_moves_with_its_folder_and_not_without_its_secret(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    here.mkdir()
    there.mkdir()
    run_campaign(here, {"budget": {"submissions": 0}})
    shutil.move(here / "results.db", there)
    with pytest.raises(BadInput, match=r"secret.*is missing"):
        resume_campaign(there)
    shutil.move(here / ".automark", there)
    assert resume_campaign(there).state == "finished"
