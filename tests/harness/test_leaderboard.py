import random
from dataclasses import replace

from evaluator.metrics import ATTACKS, ROBUSTNESS, Method, declare
from evaluator.results import Result
from harness.results.entries import Entry
from harness.results.leaderboard import Leaderboard
from tests.harness.scripted import results


def entry(id, robustness, quality=5.0, margin=2.0, **changes):
    return Entry(id, "", **{"results": results(robustness, quality, margin)} | changes)


def columns(entries, *names):
    rows = (place.to_json() for place in Leaderboard(entries).places())
    return [tuple(row[name] for name in names) for row in rows]


def with_rates(id, rates):
    changed = {name: results(rate)[name] for name, rate in zip(ATTACKS, rates, strict=True)}
    return entry(id, 0, results=results(100) | changed)


def test_a_lead_inside_the_noise_is_a_tie():
    entries = [entry(1, 50), entry(2, 70), entry(3, 69), entry(4, 30, quality=0)]
    assert columns(entries, "id", "rank", "lowest_rank", "tied", "front", "front_resolved", "near_front") == [
        (2, 1, 2, True, True, False, False),
        (3, 1, 2, True, False, False, True),
        (1, 3, 3, False, False, False, False),
        (4, 4, 4, False, True, True, False),
    ]


def test_an_invalid_or_disqualified_scheme_is_listed_but_beats_nothing():
    entries = [entry(1, 99, status="rejected"), entry(2, 90, disqualified=""), entry(3, 10), entry(4, 0, results={})]
    assert columns(entries, "id", "rank", "front") == [(1, None, False), (2, None, False), (3, 1, True)]
    assert columns(entries[:2], "rank") == [(None,), (None,)] and not Leaderboard([]).front


def test_robustness_is_the_mean_of_the_attacks_without_the_clean_rate():
    assert with_rates(1, (10, 20, 30, 60)).robustness.estimate == (30, 28, 32)


def test_a_plug_in_attack_alone_decides_the_ranking():
    metrics = declare({"typos": ""}, {})

    def attacked(id, clean, typos):
        own = results(clean, metrics=metrics) | {"typos": Result(metrics["typos"], typos, typos - 1, typos + 1)}
        return entry(id, 0, results=own)

    places = Leaderboard([attacked(1, 99, 2), attacked(2, 95, 90)]).places()
    assert [(place.entry.id, place.rank, place.entry.robustness.value) for place in places] == [(2, 1, 90), (1, 2, 2)]


def test_rounding_puts_no_beaten_scheme_on_the_front():
    entries = [entry(1, 100 / 3, quality=9), entry(2, 100 * (1 / 3), quality=5)]
    assert entries[0].robustness.value > entries[1].robustness.value
    assert columns(entries, "id", "front") == [(2, True), (1, False)]


def test_evidence_orders_equal_rates():
    entries = [
        entry(id, 0, results={name: replace(own, evidence=median) for name, own in results(100).items()})
        for id, median in ((1, 3), (2, 6))
    ]
    assert columns(entries, "id", "evidence") == [(2, 6), (1, 3)]


def test_fronts_ranks_and_ties_match_their_definitions():
    rng = random.Random(0)
    for _ in range(200):
        entries = [entry(id, rng.randrange(9), rng.randrange(5), rng.randrange(3)) for id in range(8)]
        for place in Leaderboard(entries).places():
            point = place.entry.robustness.value, -place.entry.quality.value
            others = [(each.robustness.value, -each.quality.value) for each in entries]
            assert place.front != any(each != point and each[0] >= point[0] and each[1] >= point[1] for each in others)
            own, rest = place.entry.robustness, [each.robustness for each in entries if each is not place.entry]
            assert place.rank == 1 + sum(each.low > own.high for each in rest)
            assert place.tied == any(each.low <= own.high and own.low <= each.high for each in rest)


def planted(id, on_the_bank, really, quality=5.0):
    figure = Result(ROBUSTNESS, on_the_bank, on_the_bank - 1, on_the_bank + 1, method=Method.PLANTED)
    return entry(id, really, quality, margin=10, planted={ROBUSTNESS.name: figure})


def test_planted_schemes_are_ranked_by_the_bank_and_against_code_by_real_replies():
    components = [planted(1, 60, really=55), planted(2, 70, really=50)]
    assert columns(components, "id", "rank", "front", "method") == [(2, 1, True, "planted"), (1, 2, False, "planted")]
    # By 20 on real replies it is clear of 2 alone, although its figure lies within 1 of the planted one.
    entries = [*components, entry(3, 70.5, margin=10)]
    assert columns(entries, "id", "rank", "front", "method") == [
        (3, 1, True, "generated"),
        (2, 2, False, "planted"),
        (1, 2, False, "planted"),
    ]
    board = Leaderboard(entries)
    assert (board.lead(entries[1], entries[0]).value, board.lead(entries[2], entries[1]).value) == (10, 20.5)
    assert [own.id for own in Leaderboard([*components, entry(3, 49, margin=10)]).front] == [2]
