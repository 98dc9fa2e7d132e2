import io
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sandbox import wire
from sandbox.output import Output

ARRAYS = st.lists(
    arrays.arrays(st.sampled_from(["u1", "i8", "u8", "f8"]), arrays.array_shapes(max_dims=2, min_side=0)), max_size=4
)
seeded = settings(derandomize=True, deadline=None, database=None)


def decode(message, most_bytes=1 << 16):
    return wire.receive(wire.filler(io.BytesIO(message).readinto), most_bytes)


@seeded
@given(st.sampled_from(wire.Kind), ARRAYS)
def test_arrays_arrive_bit_for_bit(kind, sent):
    sent = [array.T[::-1] for array in sent]
    received_kind, received = decode(wire.encode(kind, sent))
    assert received_kind == kind
    assert [(a.dtype, a.shape, a.tobytes()) for a in received] == [(a.dtype, a.shape, a.tobytes()) for a in sent]


@settings(seeded, max_examples=500)
@given(ARRAYS, st.lists(st.tuples(st.integers(0, 150), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_message_is_refused_or_stays_within_its_bytes(sent, damage):
    message = bytearray(wire.encode(wire.Kind.DONE, sent))
    for place, byte in damage:
        message[place % len(message)] = byte
    try:
        _, received = decode(message)
    except wire.Garbled, EOFError:
        return
    assert sum(array.nbytes for array in received) < len(message)


def test_a_huge_message_is_refused_from_its_header():
    with pytest.raises(wire.Garbled):
        decode(wire.encode(wire.Kind.DONE)[:-8] + struct.pack("<Q", 1 << 60))


def test_a_strided_view_is_sent_by_value():
    assert decode(wire.encode(wire.Kind.DONE, [np.arange(6)[::2]]))[1][0].tolist() == [0, 2, 4]


@seeded
@given(st.lists(st.text("abc\n", max_size=30)))
def test_output_keeps_both_ends_however_it_arrives(chunks):
    output, whole = Output(20), "".join(chunks)
    for chunk in chunks:
        output.add(chunk.encode())
    clipped = f"{whole[:10]}\n[... {len(whole) - 20} bytes left out ...]\n{whole[-10:]}"
    assert output.text() == (whole if len(whole) <= 20 else clipped)
