"""The two kinds of key, and the parts that a key is split into.

A scheme only ever sees a *short key*, of 64 bits. That is too little to deploy, so a new key file holds a *long key*.
It gives a short key and a 128-bit *hashing secret*, under which `schemes.prf` hashes every address before it is used.
"""

import hashlib
import operator
import secrets
from dataclasses import dataclass, field

from schemes.errors import BadInput

SECRET_BYTES = 16
_SHORT = range(1 << 64)
_LONG = range(1 << 128, 1 << 256)  # The gap below makes a short key with a stray digit an error.


@dataclass(frozen=True)
class KeyParts:
    short: int = field(repr=False)
    secret: bytes = field(default=b"", repr=False)  # Empty for a key that is short itself.


def new_key(long: bool = True) -> int:
    keys = _LONG if long else _SHORT
    return keys.start + secrets.randbelow(keys.stop - keys.start)


def is_long(key: int) -> bool:
    return key >= _LONG.start


def split_key(key: int) -> KeyParts:
    """Marked text depends on every bit of this."""
    number = operator.index(key) if hasattr(key, "__index__") else -1
    if number in _SHORT:
        return KeyParts(number)
    if number not in _LONG:
        raise BadInput(
            "A key is a whole number from 2^128 to 2^256 − 1, such as `read_key_file(PATH).key`, or one below 2^64."
        )
    digest = hashlib.sha256(b"automark key 2" + number.to_bytes(32)).digest()
    return KeyParts(int.from_bytes(digest[-8:]), digest[:SECRET_BYTES])
