"""Keys, seeds and shuffles that cannot be guessed from one another."""

import hashlib
import hmac
import json
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from schemes.arrays import Keys
from schemes.paths import cache_folder


@dataclass(frozen=True)
class Secret:
    """A tree of random values. Each is a keyed hash, so a scheme that sees some learns nothing of the rest."""

    value: bytes = field(repr=False)

    @classmethod
    def fresh(cls) -> Secret:
        return cls(secrets.token_bytes(32))

    @classmethod
    def from_seed(cls, seed: int | str) -> Secret:
        """A repeatable tree, known to all who know the seed."""
        return cls(b"seed").child(seed)

    def child(self, *labels: int | str) -> Secret:
        return Secret(hmac.digest(self.value, json.dumps(labels, default=int).encode(), "sha256"))

    def keys(self, count: int) -> Keys:
        """Uniform 64-bit values, for watermark keys and for the seeds of requests."""
        stream = hashlib.shake_128(self.child("keys").value).digest(8 * count)
        return np.frombuffer(stream, dtype="<u8").astype(np.uint64)

    def rng(self) -> np.random.Generator:
        """For the trusted side's own draws. Its raw output reveals its state, so keys and seeds come from `keys`."""
        return np.random.default_rng(int.from_bytes(self.child("rng").value))

    @property
    def fingerprint(self) -> str:
        """Names this secret in a cache or a database without revealing it."""
        return self.child("fingerprint").value.hex()[:32]


def machine_secret() -> Secret:
    """Made once, and kept in the owner-only cache, which no sandbox sees."""
    path = cache_folder() / "secret"
    if not path.exists():
        # Linking a finished file into place means that of two first runs, one wins whole.
        with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as file, suppress(FileExistsError):
            file.write(Secret.fresh().value)
            os.link(file.name, path)
    return Secret(path.read_bytes())
