"""SealMark's parts against their definitions, and what its seals do and do not let through."""

import itertools

import numpy as np
import pytest
from scipy import stats

from schemes import Request, Text, prf, tails
from schemes.components import seal
from schemes.components.field import Field, KeyedField
from schemes.components.scores.ranked_channels import RankedChannels
from schemes.components.tiers import CHANCES
from schemes.components.transforms import sealed_race
from schemes.components.words import Words
from tests.schemes.components import world
from tests.schemes.components.test_conformance import CHANCE, joint_p_value

ALWAYS_SEALED = {"context": {"type": "fixed", "width": 0}, "transform": {"type": "sealed-race", "private_nats": 0}}


def test_default_is_sealmark():
    default, own = (world.build(name).recipe for name in ("default", "sealmark"))
    assert (default.parts, default.multiplier) == (own.parts, own.multiplier)


@pytest.mark.parametrize("count", [2, 8, 13, 64])
def test_each_address_ranks_the_channels_and_the_fused_sums_agree(count):
    addresses, weights = world.keys(300, seed=1), np.arange(300) % 9
    fields = RankedChannels(count=count).possible_fields(KeyedField(world.keys(5)))
    table = np.array([field.uniforms(addresses) for field in fields])
    assert (np.sort(np.floor(table * count), axis=0) == np.arange(count)[:, None, None]).all()
    assert stats.kstest(table[-1].ravel(), "uniform").pvalue > CHANCE
    (merged,) = type(fields[0]).merged(fields, 1)
    plain = [Field.tier_sums(field, addresses, weights) for field in fields]
    assert np.array_equal(merged.tier_sums(addresses, weights), np.concatenate(plain))


def test_the_tail_is_that_of_every_outcome():
    weights, outcomes = np.array([1, 8, 3, 3, 12, 5]), np.array(list(itertools.product(range(3), repeat=6)))
    sums = np.arange(2.0 * weights.sum() + 1)
    due = CHANCES[outcomes].prod(axis=1) @ ((outcomes @ weights)[:, None] >= sums)
    assert tails.tier_tail(weights, CHANCES, sums) == pytest.approx(due, rel=1e-12)


def test_the_bound_for_long_texts_lies_a_little_above_the_tail(monkeypatch):
    weights, sums = np.arange(2_100) % 10 + 1, np.linspace(2_000, 5_000, 30).round()
    bound = tails.tier_tail(weights, CHANCES, sums)
    monkeypatch.setattr(tails, "_MOST_EXACT_TIERS", len(weights))
    ratios = bound / tails.tier_tail(weights, CHANCES, sums)
    assert 1 < ratios.min() < ratios.max() < 100


def test_keyed_seals_keep_the_exact_distribution_on_a_seed_that_recurs(monkeypatch):
    assert joint_p_value(world.build(ALWAYS_SEALED), 3_000) > CHANCE

    def forgetting(ranges, *tables, race=sealed_race._race):
        return race(np.zeros_like(ranges), *tables)

    monkeypatch.setattr(sealed_race, "_race", forgetting)
    assert joint_p_value(world.build(ALWAYS_SEALED), 3_000) < CHANCE


def test_a_chain_follows_characters_and_never_repeats_a_seed():
    words = Words(["a", "b", " ab", " ", "", "\ufffd", "\ufffd"])

    def last(*tokens):
        return seal.Chain(words).follow(list(tokens))[-1]

    assert last(0, 1) == last(2) == last(3, 0, 3, 1)
    assert len({last(0, 1), last(1, 0), last(5), last(6), last(7), last(8)}) == 6
    tokens = np.random.default_rng(0).integers(9, size=500)
    chain, seeds = seal.Chain(words), seal.Chain(words).follow(tokens)
    assert len(set(seeds)) == len(seeds)
    assert [chain.follow(tokens[:end])[-1] for end in range(0, 500, 7)] == list(seeds[:500:7])
    with prf.concealing(prf.concealer(b"0123456789abcdef")):
        assert last(0, 1) != seeds[0] and not np.isin(seal.Chain(words).follow(tokens), seeds).any()


@pytest.fixture(scope="module")
def scheme():
    return world.build("sealmark", world.large_vocabulary())


@pytest.mark.parametrize("length", [100, 400])
def test_one_changed_token_breaks_the_seals_and_leaves_the_mark(scheme, length):
    keys, genuine, edited = world.keys(30).reshape(-1, 1), [], []
    for seed, key in enumerate(keys):
        tokens = world.reply(scheme, key.item(), length, seed).tokens
        genuine.append(scheme.detect_strictly(Text(tokens), key).item())
        tokens[5] = 0 if tokens[5] % len(world.FILLERS) else 1
        edited.append(scheme.detect_strictly(Text(tokens), key).item())
        assert scheme.detect(Text(tokens), key).item() < 1e-4
    assert max(genuine) < 0.01
    assert stats.kstest(edited, "uniform", alternative="greater").pvalue > CHANCE


def test_the_seals_own_p_value_is_uniform_and_a_keys_own(scheme):
    text, keys = world.reply(scheme, 1, 120), world.keys(5_000)
    bare = world.build({"context": "rare-suffix", "score": "ranked-channels", "transform": "sealed-race"})
    p_values = bare.detect_strictly(text, keys)
    assert stats.kstest(p_values, "uniform").pvalue > CHANCE > stats.kstest(p_values**1.2, "uniform").pvalue
    assert bare.detect_strictly(text, keys[7:8]) == pytest.approx(p_values[7], rel=1e-9)


def test_replies_in_one_channel_part():
    def distinct(transform):
        scheme, replies = world.build({"transform": transform, "context": "rare-suffix"}), set()
        for seed in range(20):
            request = Request(1, np.random.default_rng(seed))
            for candidates, probs in zip(*world.offers(30, 0), strict=True):
                request.tokens.append(int(candidates[scheme.sample(request, candidates, probs)]))
            replies.add(tuple(request.tokens))
        return len(replies)

    assert distinct("sealed-race") > 5 > distinct(ALWAYS_SEALED["transform"]) == 1


def test_sealed_text_keeps_its_second_p_value():
    """Like the golden vectors, these values never change."""
    text = Text(np.arange(200) ** 2 % len(world.VOCABULARY))
    inner = world.build("sealmark:multiplier=1")
    with prf.concealing(prf.concealer(b"0123456789abcdef")):
        p_values = inner.detect_strictly(text, prf.as_hashes([7, 8]))
    assert p_values == pytest.approx([0.36571679803621676, 0.33721512505692297], rel=1e-9)
