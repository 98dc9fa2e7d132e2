import numpy as np
import pytest
from scipy import special, stats

from schemes import BadInput, SchemeFailure, Text
from schemes.replies import Replies, Unwatermarked
from schemes.runner import LocalRunner
from schemes.sampling import MOST_CANDIDATES, NOT_ASKED, Offer, Sampling
from schemes.secret import Secret

RNG = np.random.default_rng(0)


def test_temperature_comes_before_truncation():
    offer = Sampling(0.5, top_k=2).offer(np.array([[0.0, 2, -1, 1]]), RNG)
    assert offer.candidates.tolist() == [[1, 3]]
    assert offer.probs[0] == pytest.approx([0.881, 0.119], abs=1e-3)
    nucleus = Sampling(top_k=None, top_p=0.7).offer(np.log([[0.5, 0.3, 0.2]]), RNG)
    assert nucleus.probs[0] == pytest.approx([0.625, 0.375, 0])


def test_the_tail_is_drawn_with_its_true_mass():
    count, logits = 8000, -np.linspace(0, 1, 2 * MOST_CANDIDATES)
    offer = Sampling(top_k=None).offer(np.tile(logits, (count, 1)), np.random.default_rng(0))
    replies = Replies(LocalRunner(Unwatermarked()), *Secret.from_seed(0).keys(2 * count).reshape(2, -1))
    observed = np.bincount(replies.step(np.arange(count), offer) // 32)
    assert offer.candidates.shape[1] == MOST_CANDIDATES
    assert stats.chisquare(observed, count * special.softmax(logits).reshape(-1, 32).sum(axis=1)).pvalue > 1e-4
    assert stats.chisquare(observed).pvalue < 1e-4


def test_a_request_holds_forced_tokens_and_sees_only_positive_probabilities():
    seen = []

    class Spy(Unwatermarked):
        def sample(self, request, candidates, probs):
            seen.append((list(request.tokens), probs.tolist()))
            probs[:] = 0
            return 0

    runner, ids, keys = LocalRunner(Spy()), np.arange(1), np.zeros(1, dtype=np.uint64)
    offer = Offer.free(np.array([[4, 5]]), np.array([[1.0, 0.0]]))
    runner.start(ids, keys, keys, [9])
    assert runner.step(ids, Offer(offer.candidates, offer.probs, np.array([0]))).tolist() == [NOT_ASKED]
    runner.step(ids, offer)
    runner.step(ids, offer)
    assert seen == [([9, 0], [1.0]), ([9, 0, 4], [1.0])]


@pytest.mark.parametrize("choice", [-1, 1, 2**70, 0.0, None])
def test_a_choice_that_is_no_index_is_the_schemes_failure(choice):
    scheme = Unwatermarked()
    scheme.sample = lambda *_: choice
    keys = np.zeros(1, dtype=np.uint64)
    with pytest.raises(SchemeFailure):
        Replies(LocalRunner(scheme), keys, keys).step(
            np.arange(1), Offer.free(np.array([[4, 5]]), np.array([[1.0, 0]]))
        )


@pytest.mark.parametrize("result", [[np.nan, 1], [np.inf, 1], [-0.1, 1], [1.1, 1], [1], 0.5, [[1, 1]], "text"])
def test_results_that_are_no_p_values_are_the_schemes_failure(result):
    scheme = Unwatermarked()
    scheme.detect = lambda *_: result
    with pytest.raises(SchemeFailure):
        LocalRunner(scheme).detect([Text([1])], [np.zeros(2, dtype=np.uint64)])


@pytest.mark.parametrize("tokens", [[3, -1], [0.5], [[1]]])
def test_a_text_holds_only_token_ids(tokens):
    with pytest.raises(BadInput):
        Text(tokens)
