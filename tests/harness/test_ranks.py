"""Simulated campaigns, from each reply's p-value to the leaderboard."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from evaluator import paired
from evaluator.metrics import declare
from evaluator.quality import summarise_quality
from evaluator.rates import Detections
from harness.results.entries import Entry
from harness.results.leaderboard import Leaderboard

METRICS = declare({"deletion": "", "paraphrase": ""}, {})
STATED = 0.05


def campaign(rng, strengths, prompts, keys):
    """Some prompts are hard for every scheme, and a reply that survives one attack tends to survive the other."""
    ease, fluency = rng.normal(size=(2, prompts))
    unmarked = np.exp(0.3 * fluency + 0.1 * rng.normal(size=(2, prompts)))
    entries = []
    for id, strength in enumerate(strengths):
        replies = strength + ease + 0.7 * rng.normal(size=(keys, prompts))
        p_values = {name: special.ndtr(-replies - 0.5 * rng.normal(size=replies.shape)) for name in METRICS}
        results = {name: Detections(p_values[name], 0.01).result(METRICS[name]) for name in ("deletion", "paraphrase")}
        perplexities = np.exp(0.1 + 0.3 * fluency + 0.1 * rng.normal(size=replies.shape))
        results["perplexity"], _ = summarise_quality(METRICS["perplexity"], perplexities, unmarked)
        entries.append(Entry(id, "", results=results))
    return entries


def mistakes(schemes, prompts, keys, campaigns):
    """Among equal schemes: the campaigns with more than one rank, and those with a resolved place on the front."""
    rng, found = np.random.default_rng(0), []
    for _ in range(campaigns):
        places = Leaderboard(campaign(rng, [2.3] * schemes, prompts, keys)).places()
        found.append([any(place.rank > 1 for place in places), any(place.front_resolved for place in places)])
    return np.sum(found, axis=0)


def most_allowed(campaigns):
    return stats.binom.ppf(0.999, campaigns, STATED)


@pytest.mark.parametrize(
    ("schemes", "prompts", "keys", "campaigns"), [(2, 12, 1, 400), (2, 300, 1, 600), (8, 12, 3, 100), (100, 200, 2, 30)]
)
def test_equal_schemes_are_separated_no_more_often_than_stated(schemes, prompts, keys, campaigns):
    assert max(mistakes(schemes, prompts, keys, campaigns)) <= most_allowed(campaigns)


def test_the_simulation_notices_intervals_that_are_too_narrow(monkeypatch):
    monkeypatch.setattr(paired, "TAIL", 0.15)
    assert min(mistakes(2, 300, 1, 100)) > most_allowed(100)


def test_the_simulation_notices_no_allowance_for_the_number_of_pairs(monkeypatch):
    margins = paired.Margins.of
    monkeypatch.setattr(paired.Margins, "of", lambda self, rows, comparisons: margins(self, rows, 1))
    assert mistakes(30, 200, 2, 10)[0] > most_allowed(10)


def test_pairing_resolves_leads_that_separate_intervals_do_not():
    def unpaired(entry):
        return replace(entry, results={name: replace(own, by_prompt=()) for name, own in entry.results.items()})

    def resolved(entries):
        best, other = Leaderboard(entries).places()
        return (best.entry.id, other.rank, best.front_resolved) == (0, 2, True)

    rng = np.random.default_rng(0)
    campaigns = [campaign(rng, [2.7, 2.0], 100, 1) for _ in range(100)]
    gains = [resolved(own) - resolved(map(unpaired, own)) for own in campaigns]
    assert stats.ttest_1samp(gains, 0, alternative="greater").pvalue < 1e-6
