"""The one message format: a kind and a list of arrays, with every length checked and no pickle.

A message is a header, a table with a row (type, dimensions, rows, columns) for each array, then the arrays.
"""

import json
import struct
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Fill = Callable[[memoryview], None]  # Fills the whole buffer from a stream, or raises.

_MAGIC = b"AMW1"
_HEADER = struct.Struct("<4sIQQ")  # magic, kind, arrays, bytes that follow
_ROW = struct.Struct("<4Q")
_TYPES = tuple(np.dtype(code) for code in ("u1", "<i8", "<u8", "<f8"))
_ALIGNMENT = 8


class Kind(IntEnum):
    LOAD = 1
    START = 2
    STEP = 3
    FINISH = 4
    DETECT = 5
    EXPLAIN = 6
    RUN = 7
    READY = 8
    DONE = 9
    FAILED = 10
    REFUSED = 11
    OUTPUT = 12
    DETECT_STRICTLY = 13


class Garbled(ValueError):
    """The other side did not send a well-formed message of an allowed size."""


def encode(kind: Kind, arrays: Sequence[Array] = ()) -> bytes:
    table = b"".join(_ROW.pack(_TYPES.index(each.dtype), each.ndim, *(*each.shape, 1)[:2]) for each in arrays)
    parts: list[bytes | memoryview] = [table]
    for array in arrays:
        parts += [array.ravel().view(np.uint8).data, bytes(-array.nbytes % _ALIGNMENT)]
    return b"".join([_HEADER.pack(_MAGIC, kind, len(arrays), sum(map(len, parts))), *parts])


def receive(fill: Fill, most_bytes: float = float("inf")) -> tuple[Kind, list[Array]]:
    """Read one message, and allocate nothing for one that is too large. The arrays are views of one buffer."""
    header = bytearray(_HEADER.size)
    fill(memoryview(header))
    magic, kind, count, size = _HEADER.unpack(header)
    if magic != _MAGIC or not 1 <= kind <= len(Kind) or not count * _ROW.size <= size <= most_bytes:
        raise Garbled
    body = np.empty(size, dtype=np.uint8)
    fill(body.data)
    offset, arrays = count * _ROW.size, []
    for code, dimensions, rows, columns in _ROW.iter_unpack(body[:offset].data):
        if code >= len(_TYPES) or not (dimensions == 2 or dimensions == columns == 1) or max(rows, columns) >> 31:
            raise Garbled
        end = offset + rows * columns * _TYPES[code].itemsize
        if end > size:
            raise Garbled
        arrays.append(body[offset:end].view(_TYPES[code]).reshape((rows, columns)[:dimensions]))
        offset = end + -end % _ALIGNMENT
    if offset != size:
        raise Garbled
    return Kind(kind), arrays


def filler(read_into: Callable[[memoryview], int | None]) -> Fill:
    """Make whole reads out of partial ones. The end of the stream raises `EOFError`."""

    def fill(buffer: memoryview) -> None:
        while len(buffer):
            if not (count := read_into(buffer)):
                raise EOFError
            buffer = buffer[count:]

    return fill


def from_bytes(content: bytes) -> Array:
    return np.frombuffer(content, dtype=np.uint8)


def from_json(value: object) -> Array:
    return from_bytes(json.dumps(value).encode())


def cut(joined: Array, lengths: Sequence[int]) -> list[Array]:
    """Undo a concatenation, without copying."""
    ends = np.cumsum(lengths, dtype=np.int64).tolist()
    return [joined[end - length : end] for end, length in zip(ends, lengths, strict=True)]
