from pathlib import Path

import pytest

from harness.config.campaign import read_config
from harness.config.paths import profile_names
from harness.grading import load_profile
from schemes.errors import BadInput

CONFIGS = Path(__file__).parents[3] / "configs"


@pytest.mark.parametrize("name", profile_names())
def test_no_profile_spends_money(name):
    profile = load_profile(name)
    assert profile.paid_attacker is None and profile.evaluation.attacker is None


@pytest.mark.parametrize("name, attacker", [("paper", "gpt-5.4-mini"), ("held-out", "deepseek-v4-flash")])
def test_the_papers_attackers_come_with_a_cap(name, attacker):
    config = read_config(CONFIGS / f"{name}.yaml")
    assert load_profile(config.profile, config.grader).evaluation.attacker == attacker and config.budget.usd


def test_the_chosen_model_is_its_own_attacker_unless_another_is_named():
    own = load_profile("held-out-zh", {"model": "mine"}).evaluation
    assert (own.translator, own.paraphraser, own.language, own.exact_deletion) == ("mine", "mine", "Chinese", True)
    assert load_profile("held-out", {"model": "mine", "attacker": "other"}).evaluation.paraphraser == "other"


def test_a_cluster_replaces_the_profiles_gpus():
    profile = load_profile("paper", {"ray": "head.example:6379"})
    assert profile.gpus == [] and profile.is_distributed and not load_profile("paper").is_distributed


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"gpus": [1, 1]}, "twice"),
        ({"gpus": [0, 1, 2], "tensor_parallel": 2}, "multiple of 2"),
        ({"gpus": [0, 1], "tensor_parallel": 2, "evaluation": {"engine": "transformers"}}, "engine: vllm"),
        ({"ray": "local"}, "HOST:PORT"),
        ({"ray": "ray://head:10001"}, "HOST:PORT"),
        ({"ray": "head:99999"}, "HOST:PORT"),
        ({"ray": "head:6379", "gpus": [0]}, "not both"),
        ({"cpu_engines": 2, "gpus": [0]}, "without GPUs"),
        ({"at_once": 1000}, "64"),
    ],
)
def test_machines_that_cannot_work_are_refused(settings, message):
    with pytest.raises(BadInput, match=message):
        load_profile("paper", settings)
