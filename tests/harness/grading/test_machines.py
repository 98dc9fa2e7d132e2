import socket
import time
from contextlib import closing

import pytest

from harness.grading import Grader, Mode, load_profile
from harness.grading.distributed import Machines, cluster
from harness.grading.distributed.executors import LocalExecutor
from harness.grading.rehearsal import rehearse
from harness.store import Store
from harness.store.models import Charge
from schemes.errors import BadInput, Fault
from schemes.progress import silent
from schemes.secret import Secret
from schemes.spec import SchemeSpec, read_spec
from tests.harness import scripted
from tests.harness.grading.small import RACE, small_profile
from tests.harness.llm.loopback import ENVIRONMENT, Loopback, Turn

VLLM = {"evaluation": {"engine": "vllm"}}


def test_two_engines_measure_what_one_does_and_blame_the_scheme_alike(bubblewrap, monkeypatch):
    used, call = set(), LocalExecutor.call
    monkeypatch.setattr(
        LocalExecutor, "call", lambda executor, *arguments: used.add(executor.name) or call(executor, *arguments)
    )
    race = read_spec(RACE)
    broken = SchemeSpec("broken", {"scheme.py": RACE.read_bytes().replace(b"used.add(seed)", b"raise KeyError")})
    one, two = (
        Grader(small_profile(cpu_engines=engines), Secret.from_seed(0), bubblewrap, mode=Mode.STANDALONE)
        for engines in (1, 2)
    )
    alone = one.evaluate(race)
    assert not used and alone.results["clean"].value > 0
    with closing(two):
        distributed, crash = two.evaluate(race), two.evaluate(broken)
    assert used == {"engine 1", "engine 2"} and two.protocol_hash == one.protocol_hash
    assert distributed.detail["detection"] == alone.detail["detection"]
    assert [(own.name, own.passed) for own in distributed.checks] == [(own.name, own.passed) for own in alone.checks]
    for name, result in alone.results.items():
        assert distributed.results[name].estimate == pytest.approx(result.estimate, abs=0.01)
    assert crash.outcome == "crashed" and "in sample" in crash.message and "KeyError" not in crash.message


def test_a_bank_is_spread_over_the_engines_and_comes_out_the_same(tmp_path, monkeypatch):
    used, call, found = set(), LocalExecutor.call, []
    monkeypatch.setattr(LocalExecutor, "call", lambda own, *arguments: used.add(own.name) or call(own, *arguments))
    for engines in (1, 2):
        profile = small_profile(cpu_engines=engines).model_copy(update={"cache": tmp_path / str(engines)})
        with closing(Grader(profile, Secret.from_seed(0), None, mode=Mode.STANDALONE)) as grader:
            core = read_spec("core")
            found.append([own.to_json() for own in (*grader.lab.plant([core], 24), grader.lab.generate(core, 12))])
    assert used == {"engine 1", "engine 2"} and found[0] == found[1]


def test_the_rehearsal_grades_a_job_and_calls_no_attacker():
    attacker = {"api": "chat", "model": "any", "base_url": "http://127.0.0.1:9"}
    profile = small_profile(attacker=attacker, evaluation={"attacks": ["paraphrase"]})
    assert "Verified and evaluated" in rehearse(profile, None, silent)


def test_the_rehearsal_reports_a_rejection_that_repeats(monkeypatch):
    monkeypatch.setattr("harness.grading.rehearsal.SCHEME", "kgw")
    with pytest.raises(Fault, match="here it was rejected"):
        rehearse(small_profile(), None, silent)


@pytest.mark.parametrize("visible, expected", [(None, ["3,1", "0,2"]), ("4,5,6,GPU-7", ["GPU-7,5", "4,6"])])
def test_each_engine_sees_only_its_own_gpus(visible, expected, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
    machines = Machines(load_profile("quick", {"gpus": [3, 1, 0, 2], "tensor_parallel": 2, **VLLM}), None, silent)
    assert [start.args[1]["CUDA_VISIBLE_DEVICES"] for start in machines._engine_places().values()] == expected
    options = machines.engines.generator._model._options
    assert (options["tensor_parallel_size"], options["device_ids"]) == (2, [0, 1])


def test_a_cluster_gets_an_engine_for_each_group_of_gpus(monkeypatch):
    nodes = [cluster.Node("0", "head", 0, 0), cluster.Node("1", "big", 64, 5), cluster.Node("2", "small", 8, 1)]
    monkeypatch.setattr(cluster, "_nodes", lambda: nodes)
    unconnected = object.__new__(cluster.Cluster)
    unconnected.has_gpus = True
    engines = {name: start.keywords["num_gpus"] for name, start in unconnected.places_for_engines(2).items()}
    assert engines == {"engine 1 on big": 2, "engine 2 on big": 2}
    assert list(unconnected.places_for_shards(None)) == ["big", "small"]


def test_a_cluster_that_does_not_answer_is_named():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(Fault, match="No Ray cluster answers"):
            cluster.Cluster("{}:{}".format(*unanswered.getsockname()))


def test_an_agent_with_a_network_needs_a_cluster_with_a_token(tmp_path, monkeypatch):
    monkeypatch.delenv("RAY_AUTH_MODE", raising=False)
    with pytest.raises(BadInput, match="RAY_AUTH_MODE=token"):
        scripted.run_campaign(tmp_path, {"sandbox": {"network": "internet"}, "grader": {"ray": "127.0.0.1:6379"}})


def test_submissions_graded_side_by_side_each_pay_for_their_own_attacker(tmp_path, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    under_way = set()

    class Meeting(scripted.ScriptedGrader):
        def evaluate(self, spec, verification):
            under_way.add(spec.hash)
            deadline = time.monotonic() + 60
            while len(under_way) < 2:
                assert time.monotonic() < deadline
                time.sleep(0.01)
            return super().evaluate(spec, verification)

    def submit_two(context):
        for count in (1, 3):
            scripted.submit(context, f"rewrites={count}", wait=False)

    with Loopback(lambda seen: Turn("Again.")) as server:
        grader = {"cpu_engines": 2, "attacker": server.settings("chat", effort=None)}
        scripted.run_campaign(
            tmp_path, {"grader": grader, "budget": {"submissions": 2, "usd": 1e5}}, submit_two, Meeting
        )
    assert [entry.status for entry in scripted.history(tmp_path)] == ["accepted"] * 2
    with Store(tmp_path / "results.db") as store, store.read() as session:
        assert sorted(charge.submission_id for charge in session.query(Charge)) == [1, 2, 2, 2]
