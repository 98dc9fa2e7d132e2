import re
from collections import Counter
from random import Random

import numpy as np
import pytest

from evaluator.metrics import FORGERIES, QUALITY, ROBUSTNESS
from evaluator.results import Estimate
from harness.agents.search import breeding
from harness.agents.search.designs import Design, label
from harness.agents.search.screening import Screening
from harness.agents.search.worth import Worth
from harness.objective import Objective
from harness.store import Store, queries
from harness.store.specs import spec_of
from schemes.components import registry
from schemes.components.contexts.fixed import Fixed
from schemes.loading import document_of, from_components
from schemes.spec import read_spec
from tests.harness.scripted import ScriptedGrader, ScriptedTrials, history, run_campaign

CORE = Design.of_spec(read_spec("core"))


def test_it_submits_new_legal_schemes_with_the_screened_multiplier_and_true_notes(tmp_path):
    class Choosy(ScriptedGrader):
        def public_multiplier(self, spec):
            return None if document_of(spec)["context"]["type"] == "ladder" else 1.25

    settings = {"baselines": ["aar", "synthid"], "budget": {"submissions": 6}}
    assert run_campaign(tmp_path, settings, grader=Choosy).state == "finished"
    entries = history(tmp_path)
    assert [entry.agent for entry in entries] == [None, None, 1, 1, 1, 1, 2, 3]
    with Store(tmp_path / "results.db") as store, store.read() as session:
        assert len({Design.of_spec(spec_of(store, entry.id)) for entry in entries}) == 8
        for entry in entries[2:]:
            spec, written = spec_of(store, entry.id), queries.find_submission(session, entry.id)
            scheme, context = from_components(spec), document_of(spec)["context"]["type"]
            assert (scheme.multiplier, scheme.needs_model) == (1.25, False) and context != "ladder"
            assert f"- context `{context}" in written.notes and "multiplied by 1.25" in written.validity
            assert "new designs on public data" in written.notes and re.search(
                "descends from (#|the preset)", written.notes
            )


def test_a_baseline_gets_the_recommended_multiplier_unless_it_states_one(tmp_path):
    class Recommending(ScriptedGrader):
        def public_multiplier(self, spec):
            return 1.05

    run_campaign(tmp_path, {"baselines": ["aar", "aar:multiplier=1", "wordmark"]}, lambda _: None, Recommending)
    with Store(tmp_path / "results.db") as store:
        assert [from_components(spec_of(store, id)).multiplier for id in (1, 2, 3)] == [1.05, 1, 1.2]


def test_it_gives_up_when_nothing_passes_the_screen(tmp_path):
    class Refusing(ScriptedGrader):
        def public_multiplier(self, spec):
            return None

    outcome = run_campaign(tmp_path, {"budget": {"idle_agents": 1}}, grader=Refusing)
    assert (outcome.state, history(tmp_path)) == ("finished", [])


def test_one_scheme_has_one_spelling():
    assert Design.of({"name": "x", "multiplier": 3}) == Design.of({"context": {"width": 2, "type": "FIXED"}}) == CORE
    for design in breeding.brood({}, [], True, Random(0), 24):
        assert Design.of_spec(design.spec(name="x")) == design


def test_a_new_component_is_tried_without_any_change_to_the_search(monkeypatch):
    class Novel(Fixed):
        name = "novel"

    monkeypatch.setitem(registry.components_of("context"), "novel", Novel)
    broods = (breeding.brood({CORE: "core"}, [CORE], False, Random(seed), 24) for seed in range(20))
    assert any(design.document["context"]["type"] == "novel" for brood in broods for design in brood)


@pytest.mark.parametrize("allowed", [False, True])
def test_schemes_that_need_the_model_are_tried_only_if_the_profile_allows(allowed):
    parent = Design.of_spec(read_spec("textseal-high"))
    assert (
        any(design.scheme.needs_model for design in breeding.brood({parent: ""}, [], allowed, Random(0), 24)) == allowed
    )


class Landscape(ScriptedTrials):
    """Each component has a hidden effect. Few replies see it through noise, and channels alone cure repetition."""

    def __init__(self, multiplier=lambda spec: 1.0):
        super().__init__(multiplier)
        self.spent = Counter()

    def truth(self, design):
        return 50 + sum(Random(label(entry)).gauss(0, 4) for _, entry in design.parts())

    def likely_rates(self, spec, replies, multiplier=1):
        self.spent[replies] += 1
        noise = Random(spec.hash).gauss(0, 16) / replies**0.5
        return {"robustness": self.truth(Design.of_spec(spec)) / multiplier + noise}

    def likely_multiplier(self, spec, size):
        return self.multiplier(spec)

    def likely_repetition(self, spec, groups):
        return 0.0 if "channels" in Design.of_spec(spec).description else 20.0

    def repetition(self, spec):
        return Estimate(10, -1, 21)


def screened(trials, price=0, seed=0, **limits):
    aims = [ROBUSTNESS, QUALITY, *(FORGERIES[name] for name in limits)]
    screening = Screening(trials, Worth(Objective(limits=limits), aims, price), lambda: None)
    return screening, screening.run({}, [], 100, False, Random(seed))


@pytest.mark.parametrize("seed", range(3))
def test_it_climbs_and_spends_its_replies_on_the_contenders(seed):
    trials = Landscape()
    screening, winner = screened(trials, seed=seed)
    truths = [trials.truth(design) for design in screening.origins]
    assert len(truths) >= 100
    assert np.mean(truths[-20:]) > np.mean(truths[:20])
    assert trials.truth(winner.design) >= np.quantile(truths, 0.95)
    assert trials.spent[32] >= 100 > 10 * trials.spent[256] > 0


def test_it_weighs_repetition_and_the_multiplier_that_a_design_would_need():
    assert "channels" in screened(Landscape(), price=5)[1].design.description
    favourite = screened(Landscape())[1].design.document["context"]["type"]
    dear = Landscape(lambda spec: 3.0 if document_of(spec)["context"]["type"] == favourite else 1.0)
    assert screened(dear)[1].design.document["context"]["type"] != favourite


def test_it_gives_up_its_favourite_to_keep_a_limit_on_forgery():
    trials = Landscape()
    favourite = screened(trials)[1].design.document["context"]["type"]
    trials.likely_forgeries = lambda spec: {"forgery": 50 if document_of(spec)["context"]["type"] == favourite else 0}
    winner = screened(trials, forgery=5)[1]
    assert winner.design.document["context"]["type"] != favourite and winner.rates["forgery"] == 0


def test_real_replies_overrule_an_estimate_that_they_rule_out():
    trials = Landscape()
    trials.repetition = lambda spec: Estimate(30, 25, 35)
    assert screened(trials, price=5)[1].repetition == 25


def test_every_component_can_be_reached_and_no_design_is_known_to_distort():
    unreached = {(stage, name) for stage, names in registry.catalogue().items() for name in names}
    for seed in range(200):
        for design in breeding.brood({}, [], True, Random(seed), 24):
            assert not design.scheme.distorts
            unreached -= {(stage, entry["type"]) for stage, entry in design.parts()}
        if not unreached:
            break
    assert not unreached
