"""Commands that act on a campaign while it runs, or between its runs."""

import json
import threading

import pytest
import yaml

from harness import grading
from harness.budget import Cost
from harness.store import Store
from harness.store.directions import directions
from harness.store.models import Lineup
from tests.harness.scripted import ScriptedGrader, run_campaign, submit

SEARCH = {"baselines": [], "grader": {"search_designs": 5}, "budget": {"submissions": 1}}


@pytest.fixture
def running(tmp_path, monkeypatch):
    """Starts a campaign whose agent does `work`, then waits to be stopped."""
    monkeypatch.chdir(tmp_path)
    threads = []

    def start(work=lambda context: None):
        began, contexts = threading.Event(), []

        def script(context):
            contexts.append((context, work(context)))
            began.set()
            context.cancellation.sleep(60)

        threads.append(threading.Thread(target=run_campaign, args=(tmp_path, {"budget": {"usd": 9}}, script)))
        threads[-1].start()
        assert began.wait(30)
        return contexts[0][0]

    yield start
    for thread in threads:
        thread.join()


def test_each_stop_ends_a_running_campaign_and_names_the_other(automark, running):
    running(), running()
    assert "campaign 2. Give --campaign for 1 (running)" in automark("stop")[2]
    said = automark("stop")[2]
    assert "Campaign 1 has stopped" in said and "2 (stopped)" in said
    assert "Give --campaign for 1 (stopped)" in automark("leaderboard")[2]
    assert automark("leaderboard", "--campaign", 1)[2] == ""


def test_money_held_for_a_call_is_not_shown_as_spent(automark, running):
    running(lambda context: context.account.reserve(Cost(2.5, 100), "model"))
    shown, usd = automark("budget")[1], json.loads(automark("budget", "--json")[1])["usd"]
    automark("stop")
    assert "0.00 / 9.00" in shown and "$2.50 is held for calls under way" in shown
    assert (usd["spent"], usd["reserved"]) == (2.5, 2.5)


def test_a_direction_goes_on_the_record_and_to_the_agent_at_work(automark, running, tmp_path):
    context = running()
    refused = automark("steer", "Go on.")
    with Store(tmp_path / "results.db") as store, store.write() as session:
        session.get_one(Lineup, 1).settings = {"api": "chat"}
    statuses = [automark("steer", text)[0] for text in (" Try pairs. ", "  ", "x" * 9_000)]
    heard = context.directions()
    automark("stop")
    assert refused[0] == 2 and "reads no directions" in refused[2]
    assert (statuses, [direction.text for direction in heard]) == ([0, 2, 2], ["Try pairs."])
    assert "once the campaign is resumed" in automark("steer", "More.")[2]
    with Store(tmp_path / "results.db") as store, store.read() as session:
        assert len(directions(session.get_one(Lineup, 1))) == 2


def test_resuming_with_a_file_applies_its_caps_and_refuses_what_it_cannot_apply(automark, tmp_path, monkeypatch):
    def again(**changes):
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(settings | changes))
        return automark("resume", "c.yaml")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(grading, "Grader", ScriptedGrader)
    monkeypatch.setattr("harness.campaign.plan.choose_backend", lambda name: None)
    settings = SEARCH | {"budget": {"submissions": 1, "hours": 5}}
    run_campaign(tmp_path, settings, lambda context: submit(context, "one") and None)
    (tmp_path / "brief.md").write_text("Something new.")
    assert "automark steer" in again(agent={"brief": "brief.md"})[2]
    assert "no longer has the cap `hours`" in again(budget={"submissions": 2})[2]
    assert again(budget={"submissions": 2, "hours": 5})[0] == 0
    assert json.loads(automark("budget", "--json")[1])["submissions"] == {"limit": 2, "spent": 2}
