"""Faults that users of other watermarks have reported, each through every adapter."""

import numpy as np
import pytest
import torch
from scipy import stats

import schemes
from schemes import BadInput, Text
from schemes.adapters.watermark import Watermark
from schemes.loading import instantiate
from schemes.spec import read_spec
from tests.schemes.adapters.engines import ADAPTERS

FLAT = torch.zeros(40)
WORDS = [f" w{number}" for number in range(40)]


@pytest.fixture(params=ADAPTERS)
def reply(request, device):
    torch.manual_seed(0)

    def write(scheme, logits, steps, key=1, temperature=1.0, top_k=50, prompt=(3, 4)):
        mark = Watermark(scheme, key)
        return ADAPTERS[request.param](mark, logits.to(device), steps, temperature, top_k, list(prompt))

    return write


def test_temperature_and_top_k_come_before_the_mark(reply):
    scheme, logits = schemes.load("vllm-gumbel"), torch.tensor([2.0, 1, 0, -1])
    counts = np.bincount([reply(scheme, logits, 1, key, temperature=0.5, top_k=2)[0] for key in range(1000)])
    assert len(counts) == 2
    assert stats.binomtest(counts[0], 1000, 0.881).pvalue > 1e-3
    assert stats.binomtest(counts[0], 1000, 0.731).pvalue < 1e-9  # Without the temperature.
    assert stats.binomtest(counts[0], 1000, 0.982).pvalue < 1e-9  # With it twice.


@pytest.mark.parametrize("name", ["core:context.width=1", "vllm-gumbel:context.width=1"])
def test_a_fair_two_token_model_does_not_cycle(reply, name):
    tokens = reply(schemes.load(name), torch.zeros(2), 200)
    assert len({tuple(tokens[start : start + 3]) for start in range(100, 197)}) == 8


def test_a_certain_model_is_unchanged(reply):
    logits = torch.full((40,), -torch.inf).index_fill(0, torch.tensor(7), 0)
    assert reply(schemes.load("kgw"), logits, 20) == [7] * 20


def test_logits_may_be_wider_or_narrower_than_the_tokenizer(reply):
    def tokens(logits, words):
        torch.manual_seed(0)
        return reply(instantiate(read_spec("concordmark-low"), words), logits, 60)

    exact = tokens(FLAT, WORDS)
    assert tokens(torch.zeros(48), WORDS) == exact
    assert tokens(FLAT, [*WORDS, "<extra>"]) == exact
    assert instantiate(read_spec("concordmark-low"), WORDS).explain(Text(exact), 1).p_value < 1e-9


def test_the_prompt_neither_seeds_nor_is_scored(reply):
    scheme = schemes.load("vllm-gumbel")
    tokens = reply(scheme, FLAT, 30, prompt=np.arange(500) % 40)
    assert tokens == reply(scheme, FLAT, 30, prompt=[1])
    assert scheme.explain(Text(tokens), 1).scored == 30


def test_the_unigram_scheme_is_detected(reply):
    scheme = schemes.load("kgw:context.width=0")
    # Each distinct token is scored once, so one reply holds little. Keys are independent, so their z-scores add up.
    texts = [Text(reply(scheme, torch.linspace(0.1, 0, 1000), 50, key, top_k=200)) for key in range(4)]
    own, other = (
        sum(scheme.explain(text, key + shift).statistics["z"] for key, text in enumerate(texts)) / 2 for shift in (0, 4)
    )
    assert own > 6 > 3.1 > other


def test_bfloat16_logits_work_and_a_fresh_detector_agrees(reply):
    scheme = schemes.load("core")
    text = Text(reply(scheme, torch.linspace(1, 0, 5000).bfloat16(), 40))
    assert scheme.explain(text, 1).p_value == schemes.load("core").explain(text, 1).p_value < 1e-9


def test_token_zero_and_key_zero_are_like_any_other(reply):
    scheme = schemes.load("core")
    tokens = reply(scheme, torch.tensor([2.5] + [0.0] * 39), 100, key=0, prompt=[0, 0, 0])
    assert tokens.count(0) > 10
    assert scheme.explain(Text(tokens), 0).p_value < 1e-9 < 1e-3 < scheme.explain(Text(tokens), 1).p_value


@pytest.mark.parametrize("key", [-1, 1 << 64, "1234567", 1.5])
def test_a_bad_key_is_refused_and_not_shown(key):
    with pytest.raises(BadInput, match="whole number") as raised:
        Watermark(schemes.load("core"), key)
    assert str(key) not in str(raised.value)
