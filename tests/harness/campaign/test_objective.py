"""A campaign that chooses its metrics, and holds attacks back."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from evaluator.metrics import ROBUSTNESS, Kind
from evaluator.results import Result
from harness.agents.llm.briefing import Briefing
from harness.agents.search.worth import Worth
from harness.campaign import make_plan
from harness.config.campaign import Config, read_config
from harness.endpoint.client import Client
from harness.objective import Objective
from harness.store import Store
from schemes.documents import validate
from schemes.errors import BadInput
from tests.harness.cli.conftest import automark  # noqa: F401
from tests.harness.scripted import ScriptedGrader, resume_campaign, run_campaign, submit, words_of
from tests.harness.viewer.serving import get, serving

LIMITED = {"objective": {"limits": {"forgery": "5%"}}, "grader": {"held_back": ["dilution"]}}
SCHEMES = ["robustness=90 forgery=40", "robustness=70 forgery=1 dilution=10", "robustness=50 forgery=0 dilution=60"]


class Grader(ScriptedGrader):
    """Measures what the profile declares. Each metric has the value that the scheme's text gives it."""

    def __init__(self, profile, *arguments, **options):
        super().__init__(profile, *arguments, **options)
        self.metrics = profile.evaluation.declarations()

    def measure(self, spec, words):
        usual = {name: words["robustness"] if own.kind == Kind.RATE else 5 for name, own in self.metrics.items()}
        values = {name: float(value) for name, value in (usual | words_of(spec)).items() if name in self.metrics}
        return {name: Result(self.metrics[name], own, max(own - 2, 0), own + 2) for name, own in values.items()}


def campaign(folder, settings):
    """Gives all that the agent could read."""
    seen = []

    def script(context):
        seen.extend(submit(context, words) for words in SCHEMES)
        client = Client(context.endpoint.path)
        seen.extend(map(client.ask, ("/history", "/leaderboard", "/changes/2/3")))
        seen.extend(Briefing(context).render(page) for page in ("system.md", "task.md"))
        seen.extend([repr(context.facts), *(file.read_text() for file in folder.rglob("history/*/result.json"))])

    grader = settings.get("grader", {}) | {"rematch_schemes": 0}
    run_campaign(folder, settings | {"budget": {"submissions": 3}, "grader": grader}, script, Grader)
    return json.dumps(seen)


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limited")
    return folder / "results.db", campaign(folder, LIMITED)


def test_a_scheme_beyond_a_limit_has_no_rank_anywhere(limited, automark):  # noqa: F811
    db, seen = limited
    rows = json.loads(automark("leaderboard", "--json", "--db", db)[1])
    assert [(row["id"], row["rank"], row["front"], row["broken_limits"]) for row in rows] == [
        *((1, None, False, ["forgery"]), (2, 1, True, []), (3, 2, False, []))
    ]
    assert "Only a scheme with at most 5% is ranked" in seen
    said = "#2 (scheme) leads #3 (scheme) by 20.0 ± 4.0 points of robustness"
    assert said in " ".join(automark("leaderboard", "--db", db)[1].split())
    assert "The best scheme is #2" in automark("report", "--db", db)[1]
    with Store(db) as store, serving(store) as url:
        assert "#2 (scheme) leads #3" in get(f"{url}/leaderboard/1")[1]
        assert "where at most 5% is asked" in get(f"{url}/submission/1")[1]
        assert "The best submission, #2" in get(f"{url}/history/1")[1]
        assert get(f"{url}/compare/1")[0] == 200


def test_only_the_reviewer_learns_of_a_held_back_attack(limited, automark):  # noqa: F811
    db, seen = limited
    assert "dilution" not in seen.lower() and "forgery" in seen
    for command in ("leaderboard", "report"):
        assert "#2 falls behind #3 (scheme), by 50.0" in " ".join(automark(command, "--db", db)[1].split())
    exported = json.loads(automark("export", "--json", "--db", db)[1])["submissions"][1]
    assert (exported["robustness"]["value"], exported["held_back"]["generated"]["value"]) == (70, 10)


def test_any_metric_can_rank_and_resume_keeps_the_objective(tmp_path, automark):  # noqa: F811
    campaign(tmp_path, {"objective": {"rank": ["forgery", "paraphrase"]}})
    rows = json.loads(automark("leaderboard", "--json", "--db", tmp_path / "results.db")[1])
    assert [(row["id"], row["rank"], row["front"]) for row in rows] == [(3, 1, True), (2, 1, True), (1, 3, True)]
    with Store(tmp_path / "results.db") as store, serving(store) as url:
        assert "Down and to the right is better" in get(f"{url}/leaderboard/1")[1]
        assert all(get(f"{url}/{page}/1")[0] == 200 for page in ("history", "report", "compare", "agents"))
    with pytest.raises(BadInput, match="objective differs"):
        resume_campaign(tmp_path, grader=Grader, changes={"objective": {"rank": "forgery"}})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"objective": {"rank": "forgary"}}, "Did you mean 'forgery'"),
        ({"objective": {"limits": {"strict_forgery": 5}}}, "strict_clean"),
        ({"objective": {"limits": {"forgery": "few"}}}, "limits.forgery"),
        ({"objective": {"rank": "dilution"}, "grader": {"held_back": ["dilution"]}}, "held back"),
        ({"grader": {"held_back": ["deletion"]}}, "in both"),
    ],
)
def test_a_mistake_in_the_objective_is_named(settings, message):
    with pytest.raises(BadInput, match=message):
        make_plan(validate(Config, settings, "file"))


@pytest.mark.parametrize("name", ["hard-to-forge", "paraphrase-or-forgery", "held-back"])
def test_the_examples_load(name):
    protocol = make_plan(read_config(Path(__file__).parents[3] / f"configs/{name}.yaml")).profile.evaluation
    assert protocol.forgery != bool(protocol.held_back)


def test_the_search_gives_up_robustness_to_meet_a_limit():
    metrics = make_plan(validate(Config, LIMITED, "file")).profile.evaluation.declarations()
    aims = [ROBUSTNESS, metrics["self_bleu_3"], metrics["forgery"]]
    worth = Worth(Objective(("robustness", "self_bleu_3"), {"forgery": 5}), aims, price=1)
    forgeable, safe = {"robustness": 90, "forgery": 40}, {"robustness": 50, "forgery": 2}
    assert worth.of({"robustness": 90}) > worth.of(safe) > max(worth.of(forgeable), worth.of(safe, repetition=1))
    unlimited = replace(worth, objective=Objective(worth.objective.rank))
    assert unlimited.of(forgeable) > unlimited.of(safe)
