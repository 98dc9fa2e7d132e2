import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from schemes.adapters.logits import Row, choose, force, likeliest
from schemes.sampling import NOT_ASKED, Sampling

SAMPLINGS = [
    Sampling(0.7, 5, 0.9),
    Sampling(1.0, 256),
    Sampling(1.2, 700),
    Sampling(1.0, 9000, 0.99),
    Sampling(0.5, None, 0.6),
    Sampling(1.5, None, 0.95),
    Sampling(1.0, None),
]
LOGITS = 2 * torch.randn(5000, generator=torch.Generator().manual_seed(0))


def offer_for(logits, rows):
    offers = []
    choose(logits, None, rows, lambda _, offer: offers.append(offer) or offer.candidates[:, 0])
    return offers[0]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.integers(1, 6000), st.integers(1, 300), st.sampled_from([0, 0.5, 0.97, 0.999]), st.booleans())
def test_the_likeliest_are_those_of_topk(size, count, masked, ties):
    rng, count = np.random.default_rng(size), min(count, size)
    logits = torch.tensor(np.where(rng.random((2, size)) < masked, -np.inf, rng.normal(size=(2, size)))).float()
    logits = logits.round() if ties else logits
    values, ids = likeliest(torch.cat([logits, torch.full((2, 3), 9.0)], dim=1), size, count)
    assert np.array_equal(values, logits.topk(count).values)
    for row, finite in enumerate(np.isfinite(values)):
        assert np.array_equal(logits[row].numpy()[ids[row, finite]], values[row, finite])
        assert len(set(ids[row, finite])) == finite.sum()


def test_each_row_of_a_mixed_batch_gets_the_offer_of_its_own_sampling(device):
    rows = [Row(place, [], sampling, 0) for place, sampling in enumerate(SAMPLINGS)]
    offer = offer_for(LOGITS.repeat(len(rows), 1).to(device), rows)
    for place, sampling in enumerate(SAMPLINGS):
        whole = sampling.offer(LOGITS[None].numpy(), np.random.default_rng(0))
        size = np.count_nonzero(whole.probs)
        assert offer.probs[place, :size] == pytest.approx(whole.probs[0, :size])
        assert np.array_equal(offer.candidates[place, :size], whole.candidates[0, :size])
        assert not offer.probs[place, size:].any()


@pytest.mark.parametrize("sampling", [Sampling(1.2, None), Sampling(1.2, 2000)], ids=str)
def test_the_tail_is_drawn_with_its_true_mass(sampling, device):
    draws = 1500
    rows = [Row(0, [0] * (number % 3), sampling, number // 3) for number in range(draws)]
    forced = offer_for(LOGITS[None].to(device), rows).forced
    values, order = LOGITS.double().sort(descending=True)
    ranks = np.where(forced == NOT_ASKED, 0, order.argsort().numpy()[forced])
    assert not np.any((forced != NOT_ASKED) & (ranks < 256))
    counts = np.bincount(np.searchsorted([256, 500, 1000], ranks, side="right"))

    def p_value(temperature):
        probs = (values[: sampling.top_k] / temperature).softmax(0).numpy()
        return stats.chisquare(counts, draws * np.add.reduceat(probs, [0, 256, 500, 1000])).pvalue

    assert p_value(1.0) < 1e-6 < 1e-3 < p_value(1.2)


@pytest.mark.parametrize("hopeless", [-torch.inf, torch.nan])
def test_rows_that_are_not_ours_or_allow_nothing_are_left_alone(hopeless, device):
    logits = torch.stack([LOGITS, torch.full_like(LOGITS, hopeless), LOGITS]).to(device)
    rows = [Row(place, [], Sampling(), 0) for place in (1, 2)]
    tokens = choose(logits, None, rows, lambda _, offer: offer.candidates[:, 1])
    logits = force(logits, tokens).cpu()
    assert list(tokens) == [2]
    assert torch.equal(logits[0], LOGITS)
    assert logits[2].isfinite().nonzero().tolist() == [[LOGITS.topk(2).indices[1]]]
