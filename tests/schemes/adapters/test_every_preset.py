"""What a deployer relies on from any preset's detector."""

import numpy as np
import pytest
import torch

from schemes import Text
from schemes.adapters.watermark import Watermark
from schemes.contract import TOP_RIVALS
from schemes.loading import instantiate
from schemes.secret import Secret
from schemes.spec import preset_names, read_spec
from tests.schemes.adapters.engines import ADAPTERS

WORDS = [f" w{number}" for number in range(400)]


@pytest.fixture(scope="module", params=preset_names())
def scheme(request):
    return instantiate(read_spec(request.param), WORDS)


@pytest.fixture(scope="module")
def marked(scheme):
    torch.manual_seed(0)
    return ADAPTERS["transformers"](Watermark(scheme, 0), torch.zeros(256), 1000, 1.0, 256, [0])


def as_read(tokens):
    """With the signals of a model that finds every token as likely."""
    logprobs = np.full((len(tokens), TOP_RIVALS), -np.log(len(WORDS)))
    rivals = np.tile(np.arange(TOP_RIVALS), (len(tokens), 1))
    return Text(tokens, logprobs[:, 0], -logprobs[:, 0], rivals, logprobs)


def test_p_values_fall_far_and_never_reach_zero(scheme, marked):
    p_values = [scheme.explain(as_read(marked[:length]), 0).p_value for length in (50, 200, 1000)]
    assert p_values == sorted(p_values, reverse=True)
    assert 0 < p_values[-1] < 1e-100


def test_the_shortest_texts_get_a_p_value(scheme, marked):
    for length in range(8):
        explanation = scheme.explain(as_read(marked[:length]), 0)
        assert 0 < explanation.p_value <= 1
        assert explanation.scored <= length


def test_a_phrase_a_hundred_times_is_flagged_no_more_than_chance(scheme):
    flagged = scheme.detect(as_read([11, 250, 7, 301, 42] * 100), Secret.from_seed(0).keys(2000)) < 0.01
    assert flagged.sum() <= 40  # Twice the mean, which a sound detector passes once in 40,000 times.


@pytest.mark.parametrize("name", ["core", "kgw", "vllm-gumbel"])
def test_a_phrase_a_hundred_times_scores_no_more_than_twice(name):
    scheme, phrase = instantiate(read_spec(name), WORDS), [11, 250, 7, 301, 42]
    twice, often = (scheme.explain(Text(phrase * times), 0) for times in (2, 100))
    assert (often.scored, often.p_value) == (twice.scored, twice.p_value)
