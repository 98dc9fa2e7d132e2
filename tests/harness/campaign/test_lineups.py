import threading
import time

import pytest

from harness.campaign.gpus import GpuPool
from harness.cancellation import Cancellation, Stopped
from harness.endpoint.client import Client
from schemes.errors import BadInput, Fault
from tests.harness.campaign.test_rules import use_all
from tests.harness.scripted import ScriptedGrader, history, report, run_campaign, submit


def test_lineups_run_side_by_side_through_one_queue_and_see_only_their_own(tmp_path):
    both_at_work, grading, views = threading.Barrier(2, timeout=60), threading.Lock(), {}

    class OneAtATime(ScriptedGrader):
        def verify(self, spec):
            assert grading.acquire(blocking=False)
            result = super().verify(spec)
            grading.release()
            return result

    def script(context):
        both_at_work.wait()
        (context.workspace / context.facts.lineup).touch()
        own = submit(context, "the same scheme seconds=0.1")
        both_at_work.wait()
        client = Client(context.endpoint.path)
        for route in ("submissions", "schemes"):
            with pytest.raises(BadInput, match="no submission"):
                client.ask(f"/{route}/{5 - own['id']}")  # They have 2 and 3.
        views[context.facts.lineup] = (
            own["outcome"],
            [entry["lineup"] for entry in client.ask("/history")],
            [path.name for path in context.workspace.iterdir()],
        )
        use_all(context)

    lineups = {"a": {"budget": {"submissions": 1}}, "b": {"budget": {"submissions": 3}}}
    outcome = run_campaign(tmp_path, {"baselines": ["core"], "lineups": lineups}, script, OneAtATime)
    assert outcome.state == "finished"
    assert views == {"a": ("queued", [None, "a"], ["a"]), "b": ("queued", [None, "b"], ["b"])}
    assert {entry.status for entry in history(tmp_path)} == {"accepted"}
    spent = report(tmp_path)
    assert spent["submissions"] == {"limit": 4, "spent": 4}
    assert spent["lineups"]["b"]["submissions"] == {"limit": 3, "spent": 3}


def test_the_campaigns_cap_is_shared_out_and_never_passed(tmp_path):
    def script(context):
        with pytest.raises(BadInput, match="no submissions left"):
            for number in range(9):
                submit(context, f"{context.facts.number} {number}")

    run_campaign(tmp_path, {"lineups": {name: {} for name in "abc"}, "budget": {"submissions": 5}}, script)
    assert sorted(each["submissions"]["spent"] for each in report(tmp_path)["lineups"].values()) == [1, 2, 2]


def test_one_lineups_failure_leaves_the_others_to_finish(tmp_path):
    def script(context):
        if context.facts.lineup == "broken":
            raise Fault("The provider is down.")
        use_all(context)

    outcome = run_campaign(tmp_path, {"lineups": {"broken": {}, "sound": {}}, "budget": {"submissions": 4}}, script)
    assert (outcome.state, str(outcome.reason)) == ("failed", "The provider is down.")
    lineups = report(tmp_path)["lineups"].values()
    assert [(each["state"], each["submissions"]["spent"]) for each in lineups] == [("failed", 0), ("finished", 2)]


@pytest.fixture
def own_leases(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOMARK_CACHE", str(tmp_path))


def test_each_gpu_has_one_user_at_a_time_even_across_campaigns(own_leases):
    pools, held, clashes, leases = [GpuPool([0, 1, 2]), GpuPool([1, 2])], [], [], []

    def user(pool, count):
        for _ in range(3):
            with pool.lease(count, Cancellation()) as gpus:
                clashes.extend(set(gpus) & set(held))
                held.extend(gpus)
                time.sleep(0.01)
                leases.append(len(gpus) == count)
                for gpu in gpus:
                    held.remove(gpu)

    users = [threading.Thread(target=user, args=(pools[index % 2], 1 + index // 3)) for index in range(6)]
    for thread in users:
        thread.start()
    for thread in users:
        thread.join()
    assert (clashes, leases) == ([], [True] * 18)


def test_waiting_for_a_gpu_ends_at_a_stop_and_a_grader_never_waits(own_leases):
    cancellation = Cancellation()
    cancellation.fire(Stopped())
    with GpuPool([0]).lease_all():
        with pytest.raises(Stopped), GpuPool([0]).lease(1, cancellation):
            pass
        with pytest.raises(Fault, match="Another campaign"), GpuPool([0, 1]).lease_all():
            pass


def test_a_gpu_cannot_serve_both_agents_and_the_grader(tmp_path):
    with pytest.raises(BadInput, match="GPU 1 is in both"):
        run_campaign(tmp_path, {"sandbox": {"gpus": [0, 1]}, "grader": {"gpus": [1]}})
