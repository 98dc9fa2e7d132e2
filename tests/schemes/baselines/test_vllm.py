import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import schemes
from schemes import BadInput, Request, Text
from schemes.baselines import philox
from schemes.secret import Secret

# What vLLM 0.32's own detectors gave for random token ids.
DETECTIONS = [json.loads(line) for line in Path(__file__).with_name("vllm_detections.jsonl").read_text().splitlines()]
PRESETS = ["vllm-gumbel", "vllm-dual-key"]


def test_the_keyed_uniform_has_vllms_bits():
    assert philox.uniforms(np.arange(1, 5), np.array([5]), np.uint64(42)).tolist() == [0.182393416762352]


@pytest.mark.parametrize("case", DETECTIONS, ids=lambda case: f"{case['scheme']}-{len(case['tokens'])}")
def test_p_values_are_those_of_vllms_detectors(case):
    scheme = schemes.load(f"{case['scheme']}:context.width={case['context_width']}")
    text, key = Text(case["tokens"]), int(case["key"])
    explanation = scheme.explain(text, key)
    among_others = scheme.detect(text, np.array([1] * 600 + [key], dtype=np.uint64))[-1]
    assert explanation.scored == case["scored"] == np.count_nonzero(explanation.token_evidence)
    # For two keys vLLM uses torch's Gamma tail, which is right to about nine digits.
    tolerance = 1e-8 if case["scheme"] == "vllm-dual-key" else 1e-12
    assert [explanation.p_value, among_others] == pytest.approx([case["p_value"]] * 2, rel=tolerance, abs=0)


@pytest.mark.parametrize("name", PRESETS)
def test_marked_text_is_found_with_its_key_alone(name):
    scheme, request = schemes.load(name), Request(7, np.random.default_rng(0))
    for _ in range(80):
        request.tokens.append(scheme.sample(request, np.arange(50), np.full(50, 0.02)))
    own, other = scheme.detect(Text(request.tokens), np.array([7, 8], dtype=np.uint64))
    assert own < 1e-30 < 1e-3 < other


@pytest.mark.parametrize("name", PRESETS)
def test_a_token_has_the_models_distribution_over_keys(name):
    scheme, probs, rng = schemes.load(name), np.array([0.6, 0.3, 0.1]), np.random.default_rng(0)
    keys = Secret.from_seed(0).keys(4000).tolist()
    counts = np.bincount([scheme.sample(Request(key, rng, [3]), np.array([9, 0, 4]), probs) for key in keys])
    assert stats.chisquare(counts, 4000 * probs).pvalue > 1e-3
    assert stats.chisquare(counts, 4000 * np.array([0.55, 0.33, 0.12])).pvalue < 1e-3


def test_the_context_of_a_forced_token_is_not_used_again():
    scheme = schemes.load("vllm-gumbel:context.width=1")

    def choices(history):
        requests = (Request(1, np.random.default_rng(seed), history) for seed in range(20))
        return {scheme.sample(request, np.arange(50), np.full(50, 0.02)) for request in requests}

    assert len(choices([6, 2, 5])) == 1
    assert len(choices([5, 2, 5])) > 1


def test_the_dual_key_tail_is_optimistic_on_a_short_text_and_the_single_key_tail_is_not():
    keys = Secret.from_seed(0).keys(400_000)
    single, dual = (np.count_nonzero(schemes.load(name).detect(Text([17]), keys) <= 1e-3) for name in PRESETS)
    assert stats.binom.sf(single - 1, len(keys), 1e-3) > 1e-3 > stats.binom.sf(dual - 1, len(keys), 1e-3)


@pytest.mark.parametrize("override", ["context.width=0", "context=cascade", "switch=2", "alpha=0.1"])
def test_settings_that_vllm_lacks_are_refused(override):
    with pytest.raises(BadInput, match=override[:5]):
        schemes.load(f"vllm-dual-key:{override}")
