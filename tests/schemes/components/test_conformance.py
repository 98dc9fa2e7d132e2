"""What must hold for every component, every preset, and random legal combinations."""

import itertools

import numpy as np
import pytest
from scipy import stats

from schemes import Request
from schemes.components.detectors.gamma import Gamma
from schemes.components.recipes import one_of_each, random_document
from schemes.components.registry import catalogue
from schemes.components.transforms.residual_race import ResidualRace
from schemes.compose import Composed, _statistics, compose
from schemes.runner import LocalRunner
from schemes.spec import preset_names
from tests.schemes.components import world
from verifier.features import measure
from verifier.whole_reply import judge

REUSING = [{"type": "fixed", "width": 0}, "pair", "global-local", "global-first-use"]
RANDOM = [random_document(np.random.default_rng(seed)) for seed in range(24)]
DOCUMENTS = one_of_each() + RANDOM + [{"context": context, "transform": "residual-race"} for context in REUSING]
PRESETS = [name for name in preset_names() if name != "default" and not name.startswith("vllm")]
EXACT = [d for d in DOCUMENTS if not compose(d).distorts] + [name for name in PRESETS if name != "kgw"]
CHANCE = 1e-6  # Of each statistical assertion failing on a valid scheme.
ALPHAS = np.array([0.001, 0.01, 0.05, 0.3])


def each(schemes):
    return pytest.mark.parametrize("scheme", schemes, ids=world.label)


def test_all_42_components_are_there():
    numbers = {part.number for parts in catalogue().values() for part in parts.values()}
    assert numbers - {None} == set(range(1, 43))


def excess_of_false_positives(scheme, key_count=2000):
    """The least binomial tail of the count of keys with p ≤ α, over texts and α."""
    phrase, plain = world.tokens_of("the car of the dog"), np.random.default_rng(0).integers(48, size=40)
    texts = [*(plain[:length] for length in (0, 1, 2, 3, 4, 5, 7, 12)), plain, np.tile(phrase, 12), np.full(30, 12)]
    texts.append(np.ravel([[0, 1, word] for word in range(12, 24)]))  # One context with many successors.
    p_values = np.array(
        [scheme.detect(world.with_signals(text), world.keys(key_count, seed)) for seed, text in enumerate(texts)]
    )
    assert ((p_values > 0) & (p_values <= 1)).all()
    counts = (p_values[:, :, None] <= ALPHAS).sum(axis=1)
    singly = stats.binom.sf(counts - 1, key_count, ALPHAS).min() * counts.size
    return min(singly, stats.binom.sf(counts.sum(axis=0) - 1, p_values.size, ALPHAS).min() * len(ALPHAS))


@each(DOCUMENTS + PRESETS)
def test_p_values_are_valid_over_keys(scheme):
    assert excess_of_false_positives(world.build(scheme)) > CHANCE


def test_the_validity_check_sees_a_missing_correction(monkeypatch):
    monkeypatch.setattr(Composed, "_p_values", lambda self, test, greatest: test.tail(greatest))
    assert excess_of_false_positives(world.build({"score": {"type": "channels", "count": 2}})) < CHANCE


def test_the_validity_check_sees_p_values_a_quarter_too_small(monkeypatch):
    honest = Gamma.prepare

    def prepare(self, evidence):
        test = honest(self, evidence)
        return test._replace(tail=lambda sums: 0.75 * test.tail(sums))

    monkeypatch.setattr(Gamma, "prepare", prepare)
    assert excess_of_false_positives(world.build("core")) < CHANCE


def whole_reply_p_value(scheme):
    keys, seeds = world.keys(96, seed=1), world.keys(96, seed=2)
    traces = world.stand_in().generate(LocalRunner(scheme), keys, seeds, 48, np.random.default_rng(0))
    return judge(measure(traces, world.stand_in().end_tokens)).evidence["p_value"]


@each(EXACT)
def test_replies_pass_the_verifiers_distortion_test(scheme):
    assert whole_reply_p_value(world.build(scheme)) > CHANCE


@each([{"context": context} for context in REUSING] + ["kgw"])
def test_reused_scores_and_green_lists_are_rejected(scheme):
    assert whole_reply_p_value(world.build(scheme)) < CHANCE
    assert isinstance(scheme, str) or compose(scheme).distorts


def joint_p_value(scheme, replies=1200):
    """Every reply of three choices against its exact chance. Forced tokens between them bring the same context back."""
    candidates = world.tokens_of("car the auto dog of")
    probs = np.array([[0.35, 0.25, 0.2, 0.12, 0.08], [0.3, 0.25, 0.2, 0.15, 0.1], [0.4, 0.2, 0.15, 0.15, 0.1]])
    forced, counts = world.tokens_of("the river stone of").tolist(), np.zeros((5, 5, 5))
    rng = np.random.default_rng(0)
    for key in world.keys(replies, seed=3).tolist():
        request, choices = Request(key, rng, forced * 6), []  # Past any prelude.
        for masses in probs:
            choices.append(scheme.sample(request, candidates, masses))
            request.tokens += [int(candidates[choices[-1]]), *forced]
        counts[*choices] += 1
    expected = replies * np.einsum("i,j,k->ijk", *probs)
    views = [(counts.sum(axis), expected.sum(axis)) for axis in (0, 1, 2, *itertools.combinations(range(3), 2))]
    return len(views) * min(stats.chisquare(seen.ravel(), due.ravel()).pvalue for seen, due in views)


@each(EXACT)
def test_replies_with_forced_tokens_have_the_exact_distribution(scheme):
    assert joint_p_value(world.build(scheme)) > CHANCE


def test_the_exact_check_sees_clocks_that_do_not_run_down(monkeypatch):
    monkeypatch.setattr(ResidualRace, "pick", lambda self, step: (np.log(step.uniforms()) / step.masses).argmax())
    assert joint_p_value(world.build({"transform": "residual-race"})) < CHANCE


@each(DOCUMENTS + PRESETS)
def test_marked_text_is_detected_under_its_own_key_alone(scheme):
    # Some combinations are very weak, so several replies, each with its own keys, are pooled by Fisher's method.
    keys = world.keys(240).reshape(6, 40)[: 6 if scheme in RANDOM else 2]
    scheme = world.build(scheme, world.large_vocabulary())
    texts = [world.reply(scheme, own[0], 200, seed) for seed, own in enumerate(keys)]
    p_values = np.array([scheme.detect(text, own) for text, own in zip(texts, keys, strict=True)])
    pooled = stats.gamma.sf(-np.log(p_values).sum(axis=0), len(texts))
    assert pooled[0] < 1e-4
    assert pooled[1:].min() > CHANCE

    explanation = scheme.explain(texts[0], int(keys[0, 0]))
    assert explanation.p_value == pytest.approx(p_values[0, 0], rel=1e-9)
    assert np.isfinite(explanation.token_evidence).all()
    assert 0 < np.count_nonzero(explanation.token_evidence) <= explanation.scored
    assert scheme.detect(texts[0], keys[0, 7:8]) == pytest.approx(p_values[0, 7], rel=1e-9)


@each([document for document in one_of_each() if "channels" in str(document)])
def test_channels_that_are_tested_together_give_what_each_gives_alone(scheme):
    scheme = world.build(scheme)
    test = scheme.recipe.detector.prepare(scheme._addressing.evidence(world.reply(scheme, 1, 40)))
    fields = scheme._possible_fields(world.keys(3))
    assert _statistics(test, fields, 1_000) == pytest.approx(np.array(list(map(test.statistic, fields))), rel=1e-9)


@each(one_of_each())
def test_odd_offers_and_ids_beyond_the_vocabulary_work(scheme):
    scheme, request = world.build(scheme), Request(0, np.random.default_rng(0))
    offers = [([5], [1.0]), ([10**6, 0], [0.5, 0.5]), ([12, 13, 14], [1.0, 1e-200, 1e-300])]
    for candidates, probs in offers * 10:
        choice = scheme.sample(request, np.array(candidates), np.array(probs))
        assert probs[choice] > 1e-100
        request.tokens.append(candidates[choice])
    assert 0 < scheme.detect(world.with_signals(request.tokens), world.keys(1)).item() <= 1
    assert scheme.detect(world.with_signals(request.tokens), world.keys(0)).shape == (0,)
