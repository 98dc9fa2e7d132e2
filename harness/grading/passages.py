"""Cuts a corpus into distinct passages of tokens, and holds them in four bytes a token."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluator.cache import Cache, Columns, digest
from evaluator.corpora import Passage
from evaluator.engines.base import Engine
from schemes.arrays import Ints
from schemes.contract import Text
from schemes.secret import Secret

MOST_DOMAINS = 16  # The smallest ones beyond this are reported together.
_TEXTS_AT_ONCE = 64


@dataclass(frozen=True, eq=False, repr=False)
class Passages(Sequence[Text]):
    """A corpus as a sequence of texts, in which the passages of each domain stand together."""

    tokens: NDArray[np.int32]
    spans: Ints  # (passages, 3): start, stop and the number of the domain
    domain_names: Sequence[str]

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, index: Any) -> Any:
        start, stop, _ = self.spans[index]
        return Text(self.tokens[start:stop].astype(np.int64))

    @property
    def domains(self) -> dict[str, int]:
        return {
            self.domain_names[number]: size
            for number, size in enumerate(np.bincount(self.spans[:, 2]).tolist())
            if size
        }

    def split(self, count: int, secret: Secret) -> tuple[Passages, Passages]:
        """Choose `count` passages at random. Gives those, and the rest."""
        chosen = secret.rng().permutation(len(self)) < count
        return replace(self, spans=self.spans[chosen]), replace(self, spans=self.spans[~chosen])


def fingerprint(texts: Sequence[Passage]) -> str:
    """Names a corpus by its content."""
    return digest([(text.domain, hashlib.sha256(text.text.encode(errors="replace")).hexdigest()) for text in texts])


def cut_passages(texts: Sequence[Passage], engine: Engine, length: int, cache: Cache) -> Passages:
    """Cut a corpus into distinct passages of at most `length` tokens."""
    largest = sorted(name for name, _ in Counter(text.domain for text in texts).most_common(MOST_DOMAINS))
    numbers = {name: number for number, name in enumerate(largest)}

    def compute() -> Columns:
        by_hash: dict[bytes, tuple[NDArray[np.int32], int]] = {}
        for number in range(len(largest) + 1):
            own = [text.text for text in texts if numbers.get(text.domain, len(largest)) == number]
            for piece in pieces(own, engine.encode, length):
                by_hash.setdefault(hashlib.sha256(piece.tobytes()).digest(), (piece.astype(np.int32), number))
        arrays, domains = zip(*by_hash.values(), strict=True)
        stops = np.cumsum([len(array) for array in arrays])
        return {
            "tokens": [np.concatenate(arrays)],
            "spans": [np.column_stack([np.append(0, stops[:-1]), stops, domains])],
        }

    columns = cache.get("passages", [fingerprint(texts), engine.folder.revision, length], compute)
    return Passages(columns["tokens"][0], columns["spans"][0], [*largest, "all others"])


def pieces(texts: Sequence[str], encode: Callable[[Sequence[str]], list[Ints]], length: int) -> Iterator[Ints]:
    """Each text in pieces of `length` tokens, without a last scrap of under a quarter of that."""
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        for tokens in encode(texts[first : first + _TEXTS_AT_ONCE]):
            for start in range(0, max(len(tokens) - length // 4, 1), length):
                yield tokens[start : start + length]
