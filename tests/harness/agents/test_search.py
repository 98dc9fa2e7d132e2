from random import Random

import numpy as np
import pytest

from harness.agents.search import breeding, forecast
from harness.agents.search.designs import Design
from harness.results.entries import Entry
from harness.store import Store, queries
from harness.store.specs import spec_of
from schemes.components import registry
from schemes.components.contexts.fixed import Fixed
from schemes.loading import document_of, from_components
from schemes.spec import read_spec
from tests.harness.scripted import ScriptedGrader, history, results, run_campaign

CORE = Design.of_spec(read_spec("core"))


def test_it_submits_new_legal_schemes_with_the_screened_multiplier_and_true_notes(tmp_path):
    class Screening(ScriptedGrader):
        def public_multiplier(self, spec):
            return None if document_of(spec)["context"]["type"] == "ladder" else 1.25

    settings = {"baselines": ["aar", "synthid"], "budget": {"submissions": 6}}
    assert run_campaign(tmp_path, settings, grader=Screening).state == "finished"
    entries = history(tmp_path)
    assert [entry.agent for entry in entries] == [None, None, 1, 1, 1, 1, 2, 3]
    with Store(tmp_path / "results.db") as store, store.read() as session:
        assert len({Design.of_spec(spec_of(store, entry.id)) for entry in entries}) == 8
        for entry in entries[2:]:
            spec, written = spec_of(store, entry.id), queries.find_submission(session, entry.id)
            scheme, context = from_components(spec), document_of(spec)["context"]["type"]
            assert (scheme.multiplier, scheme.needs_model) == (1.25, False) and context != "ladder"
            assert f"- context `{context}" in written.notes and "1.25 was the recommended" in written.validity
            assert f"{entry.id - 1} earlier results" in written.notes


def test_it_gives_up_when_nothing_passes_the_screen(tmp_path):
    class Refusing(ScriptedGrader):
        def public_multiplier(self, spec):
            return None

    outcome = run_campaign(tmp_path, {"budget": {"idle_agents": 1}}, grader=Refusing)
    assert (outcome.state, history(tmp_path)) == ("finished", [])


def test_one_scheme_has_one_spelling():
    assert Design.of({"name": "x", "multiplier": 3}) == Design.of({"context": {"width": 2, "type": "FIXED"}}) == CORE
    for design in breeding.brood({}, [], True, Random(0)):
        assert Design.of_spec(design.spec(name="x")) == design


def test_a_new_component_is_tried_without_any_change_to_the_search(monkeypatch):
    class Novel(Fixed):
        name = "novel"

    monkeypatch.setitem(registry.components_of("context"), "novel", Novel)
    broods = (breeding.brood({CORE: "core"}, [CORE], False, Random(seed)) for seed in range(20))
    assert any("context:novel" in design.features for brood in broods for design in brood)


@pytest.mark.parametrize("allowed", [False, True])
def test_schemes_that_need_the_model_are_tried_only_if_the_profile_allows(allowed):
    parent = Design.of_spec(read_spec("textseal-high"))
    assert any(design.scheme.needs_model for design in breeding.brood({parent: ""}, [], allowed, Random(0))) == allowed


def test_it_learns_which_components_help():
    """Each feature has a hidden effect. Picks informed by results must beat picks from shuffled results."""
    designs = list({design for seed in range(4) for design in breeding.brood({}, [], False, Random(seed))})
    designs.sort(key=lambda design: design.text)
    rng, informed, misled = np.random.default_rng(0), [], []
    for _ in range(60):
        effects = {
            feature: rng.normal() for feature in sorted({each for design in designs for each in design.features})
        }
        worth = {design: 50 + 3 * sum(effects[each] for each in sorted(design.features)) for design in designs}
        order = [designs[index] for index in rng.permutation(len(designs))]
        tried, candidates = order[:20], order[20:]
        entries = [Entry(0, "", results=results(worth[each])) for each in tried]
        for picks, told in ((informed, entries), (misled, entries[::-1])):
            picks.append(worth[forecast.ranked(candidates, dict(zip(tried, told, strict=True)), rng)[0]])
    gains = np.subtract(informed, misled)
    assert gains.mean() > 3 * gains.std() / len(gains) ** 0.5


def test_every_component_can_be_reached_and_no_design_is_known_to_distort():
    unreached = {(stage, name) for stage, names in registry.catalogue().items() for name in names}
    for seed in range(200):
        for design in breeding.brood({}, [], True, Random(seed)):
            assert not design.scheme.distorts
            unreached -= {(stage, entry["type"]) for stage, entry in design.parts()}
        if not unreached:
            break
    assert not unreached
