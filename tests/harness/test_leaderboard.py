import random

from harness.results.leaderboard import ATTACKS, leaderboard
from tests.harness.scripted import metrics


def entry(id, robustness, quality=5.0, margin=2.0, **changes):
    fields = {"id": id, "status": "accepted", "disqualified": None, "metrics": metrics(robustness, quality, margin)}
    return fields | changes


def columns(entries, *names):
    return [tuple(row[name] for name in names) for row in leaderboard(entries)]


def test_a_lead_inside_the_noise_is_a_tie():
    entries = [entry(1, 50), entry(2, 70), entry(3, 69), entry(4, 30, quality=0)]
    assert columns(entries, "id", "rank", "tied", "front", "near_front") == [
        (2, 1, True, True, False),
        (3, 1, True, False, True),
        (1, 3, False, False, False),
        (4, 4, False, True, False),
    ]


def test_an_invalid_or_disqualified_scheme_is_listed_but_beats_nothing():
    entries = [entry(1, 99, status="rejected"), entry(2, 90, disqualified=""), entry(3, 10), entry(4, 0, metrics={})]
    assert columns(entries, "id", "rank", "front") == [(1, None, False), (2, None, False), (3, 1, True)]


def test_robustness_is_the_mean_of_the_attacks_without_the_clean_rate():
    figures = metrics(100) | {name: metrics(rate)[name] for name, rate in zip(ATTACKS, (10, 20, 30, 60), strict=True)}
    assert leaderboard([entry(1, 0, metrics=figures)])[0]["robustness"] == {"value": 30, "low": 28, "high": 32}


def test_evidence_orders_equal_rates_but_earns_nothing_beyond_six():
    def with_evidence(id, median):
        return entry(
            id, 0, metrics={name: each | {"median_neg_log10_p": median} for name, each in metrics(100).items()}
        )

    entries = [with_evidence(1, 3), with_evidence(2, 6), with_evidence(3, 300)]
    assert columns(entries, "id", "evidence") == [(2, 6), (3, 6), (1, 3)]


def test_fronts_ranks_and_ties_match_their_definitions():
    rng = random.Random(0)
    for _ in range(200):
        rows = leaderboard(entry(id, rng.randrange(9), rng.randrange(5), rng.randrange(3)) for id in range(8))
        for row in rows:
            point = row["robustness"]["value"], -row["quality"]["value"]
            others = [(each["robustness"]["value"], -each["quality"]["value"]) for each in rows]
            assert row["front"] != any(each != point and each[0] >= point[0] and each[1] >= point[1] for each in others)
            own, rest = row["robustness"], [each["robustness"] for each in rows if each is not row]
            assert row["rank"] == 1 + sum(each["low"] > own["high"] for each in rest)
            assert row["tied"] == any(each["low"] <= own["high"] and own["low"] <= each["high"] for each in rest)
