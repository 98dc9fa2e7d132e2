import inspect
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

import schemes
from harness.agents.llm.briefing import Briefing
from harness.results.entries import Entry
from tests.harness.agents.llm.rig import FACTS, example_scheme
from tests.harness.scripted import results


def render(account, template, **facts):
    return Briefing(SimpleNamespace(facts=replace(FACTS, **facts), account=account)).render(template)


def test_the_helpers_are_named_as_the_library_has_them(new_account):
    helpers = render(new_account(), "system.md").partition("Helpers in")[2].partition("A scheme can also")[0]
    calls = re.findall(r"`(\w+)\(([\w, ]+)\)`", helpers)
    assert len(calls) > 15
    for name, parameters in calls:
        assert list(inspect.signature(getattr(schemes, name)).parameters) == parameters.split(", "), name


def test_the_example_finds_its_own_mark(new_account, tmp_path):
    (tmp_path / "example.py").write_text(example_scheme(render(new_account(), "system.md")))
    scheme, request = schemes.load(tmp_path / "example.py"), schemes.Request(7, np.random.default_rng(0))
    for _ in range(60):
        request.tokens.append(scheme.sample(request, np.arange(50), np.full(50, 0.02)))
    true, wrong = scheme.detect(schemes.Text(request.tokens), np.array([7, 8], dtype=np.uint64))
    assert true < 1e-9 and wrong > 1e-3


def test_an_agent_is_told_its_budget_its_packages_the_results_and_the_brief(new_account):
    account = new_account(usd=12.5, agent_hours=2, first_agent_submissions=3)
    entry = Entry(5, "ladder", agent=1, results=results(71.25))
    history = [entry, replace(entry, id=6, disqualified="a lucky key")]
    task = render(account, "task.md", number=2, brief="Try {{ syntax }}.", start_from="start", history=history)
    for words in ("3 submission(s), $12.50, 120 minutes", "Try {{ syntax }}.", "scheme in start", "a lucky key"):
        assert words in task
    assert (
        "\n- 5: ladder, by agent 1, accepted, robustness 71.2 (69.2 to 73.2), quality 5.0 (3.0 to 7.0), clean" in task
    )
    assert "\n- 6: " in task
    assert "only these: numpy, scipy." in render(account, "system.md", worker_packages=["numpy", "scipy"])
