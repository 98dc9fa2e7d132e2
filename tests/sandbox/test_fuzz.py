"""Whatever well-formed message a worker answers with, the host gets a legal result or a `SchemeFailure`."""

import io
from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sandbox import WorkerLimits, wire
from sandbox.output import Output
from sandbox.remote_runner import RemoteRunner
from schemes.errors import SchemeFailure
from schemes.sampling import Offer
from tests.sandbox.samples import KEYS, TEXT, scheme

LOADED = {"needs_model": False, "multiplier": 1, "has_strict_test": False}
EXPLAINED = {"p_value": 0.5, "scored": 1, "token_evidence": [0.0] * len(TEXT), "statistics": {}}
ODD = st.recursive(st.none() | st.floats() | st.integers() | st.text(max_size=3), st.lists, max_leaves=3)
ARRAY = st.one_of(
    arrays.arrays(st.sampled_from(["u1", "i8", "u8", "f8"]), arrays.array_shapes(max_dims=2, min_side=0, max_side=3)),
    *(
        st.dictionaries(st.sampled_from(sorted(form)), ODD, max_size=1).map(
            lambda odd, form=form: wire.from_json(form | odd)
        )
        for form in (LOADED, EXPLAINED)
    ),
)
REPLIES = st.builds(wire.encode, st.just(wire.Kind.DONE) | st.sampled_from(wire.Kind), st.lists(ARRAY, max_size=2))
fuzzed = settings(derandomize=True, deadline=None, database=None, max_examples=400)


class Recording:
    """Plays back a worker's stream. A real worker ends at its first bad reply, and takes half a second to replace."""

    def __init__(self, replies):
        self.fill, self.output = wire.filler(io.BytesIO(b"".join(replies)).readinto), Output()

    def receive(self, most_bytes, deadline):
        return wire.receive(self.fill, most_bytes)

    def send(self, *request):
        pass

    close = await_end = check_machine = send


def loaded(reply):
    replies = [wire.encode(wire.Kind.DONE, [wire.from_json(LOADED)]), reply]
    return RemoteRunner(Recording(replies), WorkerLimits(), scheme(), None)


@fuzzed
@given(REPLIES)
def test_any_reply_to_any_request(reply):
    with suppress(SchemeFailure):
        assert 1 <= RemoteRunner(Recording([reply]), WorkerLimits(), scheme(), None).multiplier < np.inf
    with suppress(SchemeFailure):
        offer = Offer.free(np.array([[5, 6, 7]]), np.array([[0.6, 0.4, 0.0]]))
        assert loaded(reply).step(np.arange(1), offer).tolist() in ([0], [1])
    with suppress(SchemeFailure):
        (p_values,) = loaded(reply).detect([TEXT], [KEYS])
        assert p_values.shape == KEYS.shape
        assert ((p_values >= 0) & (p_values <= 1)).all()
    with suppress(SchemeFailure):
        found = loaded(reply).explain(TEXT, 0)
        assert 0 <= found.p_value <= 1
        assert found.token_evidence is None or found.token_evidence.shape == (len(TEXT),)
