"""Planted p-values must be distributed as those of real sampling, for every rule and for random combinations."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from schemes import Request
from schemes.baselines import synthid, textseal
from schemes.baselines.mcmark import MCMark
from schemes.components.base import Component
from schemes.components.field import KeyedField
from schemes.components.planting import Inexact, Steps
from schemes.components.scores import Step
from schemes.components.scores.bands import Bands
from schemes.components.scores.channels import AntitheticChannels, LatinChannels, StratifiedChannels
from schemes.components.scores.copula import Copula
from schemes.components.scores.ranked_channels import RankedChannels
from schemes.components.scores.spherical import Spherical
from schemes.components.scores.tail_indicator import TailIndicator
from schemes.components.transforms import Transform, gumbel_race, moment_bridge
from schemes.components.transforms.band_race import BandRace
from schemes.components.transforms.gates import Gate
from schemes.components.transforms.gumbel_race import GumbelRace
from schemes.components.transforms.pool_race import PoolRace
from schemes.components.transforms.quantile_race import QuantileRace
from schemes.components.transforms.sealed_race import SealedRace
from schemes.components.transforms.transport import TransportRace
from schemes.compose import Composed, Recipe
from schemes.replies import Trace, Unwatermarked
from schemes.sampling import NOT_ASKED
from tests.schemes.components import world
from tests.schemes.components.test_conformance import CHANCE, EXACT, RANDOM, REUSING, each

LENGTH, REPLIES, DRAWS = 32, 300, 4
WORDS = world.tokens_of("the of , . and car auto Car dog dogs river stone walk")
# Rules that must agree with each other: a geometry under dependent channels, and blurs in a row.
LAYERED = [
    {"score": [{"type": channels, "count": 4}, {"type": "spherical"}], "detector": "resultant"}
    for channels in ("latin-channels", "antithetic-channels", "stratified-channels")
] + [{"score": ["tail-indicator", "copula", "private-sampling", "prelude"], "transform": "residual-race"}]
LAYERED.append({"context": REUSING[0], "transform": "sealed-race"})


@cache
def chain():
    """A model of few words, so that contexts and words recur. Each token is followed by an offer of its own."""
    rng = np.random.default_rng(0)
    candidates = rng.permuted(np.tile(WORDS, (len(world.VOCABULARY), 1)), axis=1)[:, :6]
    probs = np.sort(rng.dirichlet(np.full(6, 0.7), len(candidates)))[:, ::-1].copy()
    probs[::3, -2:] = 0  # As top-p leaves them.
    return candidates, probs / probs.sum(axis=1, keepdims=True)


def write(scheme, key, rng):
    (candidates, probs), request, choices = chain(), Request(key, rng), []
    for position in range(LENGTH):
        last = request.tokens[-1] if position else 0
        size = np.count_nonzero(probs[last])
        forced = position % 13 == 9
        choices.append(NOT_ASKED if forced else scheme.sample(request, candidates[last, :size], probs[last, :size]))
        request.tokens.append(WORDS.item(position % 5) if forced else candidates.item(last, choices[-1]))
    rows = [0, *request.tokens[:-1]]
    return Trace(key, 0, candidates[rows], probs[rows], np.array(choices), np.array(request.tokens))


def texts_of(reply):
    """The reply; the same with every third token changed to a loser of its step; and only its end."""
    losers = reply.candidates[np.arange(LENGTH), (reply.choices == 0).astype(int)]
    edited = np.where(np.arange(LENGTH) % 3 == 2, losers, reply.tokens)
    return list(map(world.with_signals, (reply.tokens, edited, reply.tokens[-10:])))


@cache
def bank(replies):
    rng = np.random.default_rng(1)
    return [(reply, texts_of(reply)) for reply in (write(Unwatermarked(), 0, rng) for _ in range(replies))]


def agreement(scheme, replies):
    """A p-value for planted and real evidence having one distribution, from their means and from their whole shapes."""
    rng, real, planted = np.random.default_rng(2), [], []
    for key in world.keys(replies, seed=3).reshape(-1, 1):
        real.append([scheme.detect(text, key).item() for text in texts_of(write(scheme, key.item(), rng))])
    for (reply, texts), keys in zip(bank(replies), world.keys(replies * DRAWS, seed=4).reshape(-1, DRAWS), strict=True):
        planted.append(list(map(scheme.plant(reply, keys), texts)))
    real, planted = -np.log(real), -np.log(planted)
    shapes = stats.ks_2samp(real.round(9), planted[..., 0].round(9), method="asymp").pvalue
    means = stats.ttest_ind(real, planted.mean(axis=2), equal_var=False).pvalue
    return 6 * np.nanmin([shapes, means])


def replies_for(scheme):
    """Most for the rule whose faults show only where a seed recurs, and few where there is no rule to test."""
    if isinstance(scheme, str):
        return REPLIES
    if scheme in RANDOM or not {"score", "transform"} & set(scheme):
        return REPLIES // 3
    return 6 * REPLIES if "residual-race" in str(scheme.get("transform")) else REPLIES


@each([*EXACT, *LAYERED, "vllm-gumbel", "vllm-dual-key"])
def test_planting_agrees_with_real_sampling(scheme):
    assert agreement(world.build(scheme), replies_for(scheme)) > CHANCE


def first_offer_only(fresh, cells, nexts, *tables, rule=gumbel_race._run_down):
    return rule(fresh, cells, np.full_like(nexts, -1), *tables)


def even_odds(steps, _, rule=textseal.plant_two_keys):
    return rule(steps, 0.5)


UNIGRAM = {"context": REUSING[0], "transform": "residual-race"}
GATED = {"context": "interleaved", "transform": "interleaved-gate"}
FOUR = {"type": "transport-race", "count": 4}
BROKEN = {
    "residual race": (UNIGRAM, gumbel_race, "_run_down", first_offer_only),
    "sealed race": ({"transform": "sealed-race"}, SealedRace, "plant", GumbelRace.plant),
    "band race": ({"transform": "band-race"}, BandRace, "plant", GumbelRace.plant),
    "pool race": ({"transform": {"type": "pool-race", "size": 4}}, PoolRace, "plant", GumbelRace.plant),
    "quantile race": ({"transform": "quantile-race", "detector": "quantile"}, QuantileRace, "plant", GumbelRace.plant),
    "moment bridge": ({"transform": "moment-bridge"}, moment_bridge, "_favour", lambda *_: None),
    "gate": (GATED, Gate, "admitted", lambda self, words, units, written: units == written[:, None]),
    "transport": ({"transform": FOUR}, TransportRace, "planted_fields", Component.planted_fields),
    "sphere": ({"score": "spherical", "detector": "resultant"}, Spherical, "_cosine", lambda self, uniforms: uniforms),
    "tournament": ("synthid", synthid, "_flips", lambda bits, *_, rule=synthid._flips: rule(bits, *_) & np.uint64(255)),
    "turns": ("mcmark", MCMark, "turned", lambda self, values, turns: (values + turns / 20) % 1),
    "two keys": ("textseal", textseal, "plant_two_keys", even_odds),
}


@pytest.mark.parametrize(("scheme", "owner", "name", "broken"), BROKEN.values(), ids=BROKEN)
def test_a_broken_rule_is_seen(scheme, owner, name, broken, monkeypatch):
    monkeypatch.setattr(owner, name, broken)
    monkeypatch.setattr(Steps, "require_fresh_addresses", lambda _: None)  # Let the statistics find it.
    assert agreement(world.build(scheme), replies_for(scheme)) < CHANCE


def test_a_gate_that_admits_all_is_refused_for_reusing_values(monkeypatch):
    """Its p-values would be nearly right, so the statistics cannot be relied on to see it."""
    monkeypatch.setattr(Gate, "admitted", Transform.admitted)
    with pytest.raises(Inexact, match="twice"):
        agreement(world.build(GATED), REPLIES)


def steps_of(scheme, reply, seed=0):
    positions = np.flatnonzero(reply.choices != NOT_ASKED)
    return scheme._addressing.steps(reply, positions, world.keys(DRAWS, seed), np.random.default_rng(0))


@pytest.mark.parametrize("score", [Bands(), Copula(), Copula(filter=True), TailIndicator()], ids=repr)
def test_unblurring_gives_the_joint_law_of_blurring(score):
    """A fault within a band hardly moves a p-value, so U and Ũ are compared directly: by how far apart they lie."""
    scheme, rng, real, planted = world.build("core"), np.random.default_rng(0), [], []
    for (reply, _), key in zip(bank(REPLIES)[:40], world.keys(40), strict=True):
        steps, field = steps_of(scheme, reply), KeyedField(key[None])
        for row, position in enumerate(steps.positions.tolist()):
            request, used = Request(0, rng, reply.tokens[:position].tolist()), steps.masses[row] > 0
            tables = (table[row, used] for table in (steps.units, steps.addresses, steps.masses))
            step = Step(request, scheme._addressing, field, [score], *tables)
            real += list(field.uniforms(step.addresses).ravel() - step.uniforms())
        cells = np.flatnonzero(steps.masses)
        blurred = rng.random((len(cells), DRAWS))
        planted += list((score.unblur(blurred, cells, steps_of(scheme, reply, key)) - blurred)[:, 0])
    assert stats.ks_2samp(real, planted).pvalue > CHANCE
    assert stats.ks_2samp(real, 0.5 * np.array(planted)).pvalue < CHANCE


@pytest.mark.parametrize("kind", [LatinChannels, AntitheticChannels, StratifiedChannels, RankedChannels])
def test_dependent_channels_keep_their_joint_law(kind):
    """The other channels hardly move a p-value, so they are compared directly: by the gaps between their values."""
    channels, field, addresses = kind(count=4), KeyedField(world.keys(DRAWS)), world.keys(2000, seed=1)

    def gaps(fields):
        table = np.hstack([own.uniforms(addresses) for own in fields]).reshape(len(addresses), 4, DRAWS)
        return np.diff(np.sort(table, axis=1), axis=1).min(axis=1).ravel().round(9)

    real = gaps(channels.possible_fields(field))
    planted = channels.planted_fields(field, steps_of(world.build("core"), bank(1)[0][0]))
    assert stats.ks_2samp(real, gaps(planted)).pvalue > CHANCE
    assert stats.ks_2samp(real, gaps([KeyedField(world.keys(4 * DRAWS))])).pvalue < CHANCE


@pytest.mark.parametrize("shape", ["signed", "axis", "complex-ray", "rotation"])
def test_a_planted_vector_has_the_uniform_that_was_asked_for(shape):
    sphere, rng = Spherical(shape=shape), np.random.default_rng(0)
    uniforms = np.append(rng.random(200), [2.0**-53, 1e-9, 1 - 1e-9, 1 - 2.0**-53])
    direction = np.eye(sphere.coordinates)[1, :, None]
    vectors = sphere.with_uniform(direction, rng.normal(size=(sphere.coordinates, len(uniforms))), uniforms)
    assert sphere.uniform(direction, vectors / np.linalg.norm(vectors, axis=0)) == pytest.approx(uniforms, abs=1e-12)


@each([*({"context": context} for context in REUSING), "kgw", {"baseline": "synthid", "context": "pair"}])
def test_a_scheme_that_distorts_is_not_planted(scheme):
    with pytest.raises(Inexact, match=r"reuses its seeds|distorts"):
        world.build(scheme).plant(bank(1)[0][0], world.keys(1))


def test_a_stage_that_samples_in_its_own_way_is_not_planted_by_its_parents_rule():
    class Greedy(GumbelRace):
        def pick(self, step: Step) -> int:
            return int(step.uniforms().argmax())

    scheme = Composed(Recipe().model_copy(update={"transform": Greedy()}))
    scheme.vocabulary = world.VOCABULARY
    scheme.setup()
    with pytest.raises(Inexact, match="its own `pick`, and no `plant`"):
        scheme.plant(bank(1)[0][0], world.keys(1))


def test_a_multiplier_applies_to_planted_p_values():
    (reply, (text, *_)), keys = bank(1)[0], world.keys(DRAWS)
    plain, doubled = (world.build({"multiplier": factor}).plant(reply, keys)(text) for factor in (1, 2))
    assert doubled == pytest.approx(np.minimum(2 * plain, 1), rel=1e-12)
