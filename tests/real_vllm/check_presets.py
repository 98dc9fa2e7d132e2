"""The presets beside vLLM's own samplers and detectors."""

import numpy as np
import pytest
import torch
from vllm.v1.watermarking import gumbel

import schemes
from schemes import Request, Text
from schemes.sampling import Sampling
from schemes.secret import Secret

KEYS = [0, 2**64 - 1, *Secret.from_seed(0).keys(4).tolist()]
widths = pytest.mark.parametrize("width", [1, 3, 4, 5, 9])


@widths
@pytest.mark.parametrize(
    ("name", "detector"),
    [("vllm-gumbel", gumbel.GumbelWatermarkDetector), ("vllm-dual-key", gumbel.DualKeyGumbelWatermarkDetector)],
)
def test_scores_and_p_values_agree(name, detector, width):
    scheme, rng = schemes.load(f"{name}:context.width={width}"), np.random.default_rng(width)
    for key in KEYS:
        for tokens in (rng.integers(0, 3, 200), rng.integers(0, 200_000, 200)):
            ours, theirs = scheme.explain(Text(tokens), key), detector(key, width).detect(tokens.tolist())
            assert ours.scored == theirs.num_scored_tokens
            assert ours.statistics["score"] == pytest.approx(theirs.score, rel=1e-13)
            assert ours.p_value == pytest.approx(theirs.p_value, rel=1e-8)


@widths
@pytest.mark.parametrize("switch", [None, 0, 1])
def test_the_same_tokens_are_sampled(switch, width):
    name = "vllm-gumbel:" if switch is None else f"vllm-dual-key:switch={switch},"
    scheme, rng = schemes.load(f"{name}context.width={width}"), np.random.default_rng(width)
    for key in KEYS:
        dual = gumbel.DualKeyGumbelWatermarker(key, width, alpha=switch or 0)
        theirs, request, seen = gumbel.GumbelWatermarker(key, width) if switch is None else dual, Request(key), set()
        for _ in range(30):
            logits = rng.normal(size=(1, 256)).astype(np.float32)
            offer, context = Sampling(top_k=None).offer(logits, rng), ([-1] * width + request.tokens)[-width:]
            token = int(offer.candidates[0, scheme.sample(request, offer.candidates[0], offer.probs[0])])
            if tuple(context) not in seen:
                assert token == theirs.sample(torch.from_numpy(logits), torch.tensor([context])).token_ids.item()
            seen.add(tuple(context))
            request.tokens.append(token)
