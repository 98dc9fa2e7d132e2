"""Scores and transforms against their formulas. Both sides draw the same private numbers."""

import itertools

import numpy as np
import pytest
from scipy import stats

from schemes import Request, draw, prf
from schemes.components.words import Words
from tests.schemes.components import world

KEY = 11
WORDS = Words(world.VOCABULARY)


def uniforms(before, candidates, key=KEY):
    return prf.uniforms(prf.addresses(prf.seed_of(before[-2:]), candidates), key)


def race(u, masses):
    return (-np.log(u) / masses).argmin()


def copula(before, candidates, probs, rng, rho=0.8):
    z = rho * stats.norm.ppf(uniforms(before, candidates)) + np.sqrt(1 - rho**2) * rng.normal(size=len(probs))
    return race(stats.norm.cdf(z), probs)


def filtered_copula(before, candidates, probs, rng):
    return copula(before, candidates, probs, rng, np.where(WORDS.in_common_pair(before[-1], candidates), 0, 0.8))


def tail_indicator(before, candidates, probs, rng):
    bins, v = np.maximum(1, np.floor(1 / probs)), rng.random(len(probs))
    b = 1 - 1 / bins
    return race(np.where(uniforms(before, candidates) >= b, b + v / bins, b * v), probs)


def bands(before, candidates, probs, rng):
    floor = 2 ** -(np.floor(-np.log2(1 - uniforms(before, candidates))) + 1)
    return race(1 - floor - floor * rng.random(len(probs)), probs)


def private_sampling(before, candidates, probs, rng):
    return draw(rng, probs) if rng.random() < 0.2 else race(uniforms(before, candidates), probs)


def band_race(before, candidates, probs, rng):
    bands = np.floor(np.log(probs.max() / probs) / np.log(4))
    return race(uniforms(before, candidates), np.where(bands == bands[draw(rng, probs)], probs, 1e-300))


def pool_race(before, candidates, probs, rng):
    return race(uniforms(before, candidates), rng.multinomial(16, probs) + 1e-300)


def moment_bridge(before, candidates, probs, rng):
    x, w, noise = stats.norm.ppf(uniforms(before, candidates)), probs, rng.normal(size=(8, len(probs)))
    design = np.stack([np.ones(len(probs)), -np.log(probs)], axis=1)
    for z in x / np.sqrt(8) + noise - noise.mean(axis=0):
        r = z - design @ np.linalg.lstsq(design * np.sqrt(w)[:, None], z * np.sqrt(w))[0]
        if (largest := abs(r[w > 0]).max()) >= 1e-9:
            w = w * (1 + r / largest)
    return draw(rng, w)


def quantile_race(before, candidates, probs, rng, angle=0):
    order, offset = uniforms(before, candidates).argsort(), (uniforms(before, [-1]).item() + angle) % 1
    return order[(probs[order].cumsum() < offset).sum()]


def wheel(before, candidates, probs, rng):
    return quantile_race(before, candidates, probs, rng, rng.random())


def transport(before, candidates, probs, rng, quota=False):
    own = -rng.integers(4) % 4
    drawn = probs.cumsum().searchsorted((np.arange(4) + rng.random()) / 4 if quota else rng.random(4))
    keys = [prf.to_lane(prf.as_hashes(KEY), 1 + j).item() for j in range(4)]
    scores = np.array([-np.log(1 - uniforms(before, candidates, key)) for key in keys])
    return max(itertools.permutations(drawn), key=lambda dealt: scores[range(4), dealt].sum())[own]


FORMULAS = [
    ({}, lambda before, candidates, probs, rng: race(uniforms(before, candidates), probs)),
    ({"score": {"type": "copula", "rho": 0.8}}, copula),
    ({"score": {"type": "copula", "rho": 0.8, "filter": True}}, filtered_copula),
    ({"score": "tail-indicator"}, tail_indicator),
    ({"score": "bands"}, bands),
    ({"score": "private-sampling"}, private_sampling),
    ({"transform": "band-race"}, band_race),
    ({"transform": "pool-race"}, pool_race),
    ({"transform": "moment-bridge"}, moment_bridge),
    ({"transform": "quantile-race", "detector": "quantile"}, quantile_race),
    ({"score": "wheel", "transform": "quantile-race", "detector": "quantile-wheel"}, wheel),
    ({"transform": {"type": "transport-race", "count": 4}}, transport),
    ({"transform": {"type": "quota-transport", "count": 4}}, lambda *step: transport(*step, quota=True)),
]


@pytest.mark.parametrize(("document", "formula"), FORMULAS, ids=[world.label(document) for document, _ in FORMULAS])
def test_a_sampler_picks_as_its_formula_does(document, formula):
    scheme = world.build(document)
    for seed, (candidates, probs) in enumerate(zip(*world.offers(150, seed=0), strict=True)):
        before = [seed, seed % 4]
        picked = scheme.sample(Request(KEY, np.random.default_rng(seed), before), candidates, probs)
        assert picked == formula(before, candidates, probs, np.random.default_rng(seed))


def test_the_residual_race_keeps_one_clock_for_each_input():
    scheme = world.build({"context": {"type": "fixed", "width": 1}, "transform": "residual-race"})
    request, rng, clocks = Request(KEY, np.random.default_rng(0), [0]), np.random.default_rng(0), {}
    for candidates, probs in zip(*world.offers(600, seed=0), strict=True):
        names = [(request.tokens[-1], unit) for unit in candidates]
        starts = -np.log(uniforms(request.tokens[-1:], candidates))
        left = np.array([clocks.get(name, start) for name, start in zip(names, starts, strict=True)])
        winner = (left / probs).argmin()
        clocks |= dict(zip(names, left - (left / probs).min() * probs, strict=True))
        clocks[names[winner]] = rng.exponential()
        assert scheme.sample(request, candidates, probs) == winner
        request.tokens.append(int(candidates[winner]))


def test_the_residual_race_gains_evidence_where_seeds_repeat():
    def evidence(transform):
        scheme = world.build({"context": {"type": "fixed", "width": 1}, "transform": transform})
        return -np.log10(scheme.explain(world.reply(scheme, KEY, 300), KEY).p_value)

    assert evidence("residual-race") > 3 * evidence("gumbel-race")


@pytest.mark.parametrize(("probs", "private"), [([0.25] * 4, 11), ([0.97, 0.01, 0.01, 0.01], 24)])
def test_a_prelude_lasts_for_14_nats_or_24_tokens(probs, private):
    scheme, request, drew = world.build({"score": "prelude"}), Request(KEY), []
    for position in range(30):
        before = request.rng.bit_generator.state
        scheme.sample(request, np.arange(4), np.array(probs))
        request.tokens.append(position)
        drew.append(request.rng.bit_generator.state != before)
    assert drew == [True] * private + [False] * (30 - private)


@pytest.mark.parametrize("probs", [[0.5, 0.5], [0.7, 0.3], [0.25] * 4])
def test_the_moment_bridge_is_exact_where_its_regression_degenerates(probs):
    scheme, probs = world.build({"transform": "moment-bridge"}), np.array(probs)
    requests = (Request(key, np.random.default_rng(key), [1, 2]) for key in range(3000))
    picks = [scheme.sample(request, np.arange(len(probs)), probs) for request in requests]
    assert stats.chisquare(np.bincount(picks), 3000 * probs).pvalue > 1e-6
