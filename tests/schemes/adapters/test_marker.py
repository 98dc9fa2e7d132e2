import itertools

import numpy as np
import pytest

from schemes import BadInput, Scheme, SchemeFailure
from schemes.adapters.marker import Marker, Reply
from schemes.runner import LocalRunner
from schemes.sampling import NOT_ASKED, Offer

OFFER = Offer.free(np.arange(100)[None], np.full((1, 100), 0.01))


class Remembering(Scheme):
    """Each choice depends on every earlier call: on what it offered, and on the private draws."""

    def sample(self, request, candidates, probs):
        seen = request.state.setdefault("seen", [])
        seen += [*candidates.tolist(), *request.tokens, int(request.rng.integers(1 << 30))]
        return hash(tuple(seen)) % len(probs)

    def detect(self, text, keys):
        return np.ones(len(keys))


def test_samples_that_are_thrown_away_leave_no_trace():
    def write(discards_at):
        marker, reply, history = Marker(LocalRunner(Remembering())), Reply(1, 2), []
        for position in range(12):
            for _ in range(discards_at.count(position)):
                marker.step([reply], [history], Offer.free(OFFER.candidates + 500, OFFER.probs))
            history += marker.step([reply], [history], OFFER).tolist()
        return history

    assert write([0, 0, 5, 5, 11]) == write([])


def test_a_token_that_the_engine_put_in_counts_as_forced():
    marker, reply = Marker(LocalRunner(Remembering())), Reply(1, 2)
    (first,) = marker.step([reply], [[]], OFFER)
    marker.step([reply], [[first]], OFFER)
    (last,) = marker.step([reply], [[first, 777]], OFFER)
    trace = reply.trace(3, width=100)
    assert trace.tokens.tolist() == [first, 777, last]
    assert trace.choices.tolist() == [first, NOT_ASKED, last]


def test_a_negative_id_is_an_error():
    marker, reply = Marker(LocalRunner(Remembering())), Reply(1, 2)
    marker.step([reply], [[]], OFFER)
    with pytest.raises(BadInput, match="negative token id"):
        marker.step([reply], [[-1]], OFFER)


def test_a_scheme_that_cannot_be_replayed_is_reported():
    class Impure(Remembering):
        calls = itertools.count()

        def sample(self, request, candidates, probs):
            return next(self.calls)

    marker, reply = Marker(LocalRunner(Impure())), Reply(1, 2)
    for history in ([], [0]):
        marker.step([reply], [history], OFFER)
    with pytest.raises(SchemeFailure, match="not pure"):
        marker.step([reply], [[0]], OFFER)
