"""A scheme under one key, as both model libraries use it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from schemes.adapters.marker import Marker, Reply
from schemes.arrays import Ints
from schemes.contract import Scheme
from schemes.errors import BadInput, SchemeFailure
from schemes.keys import split_key
from schemes.runner import LocalRunner, Runner
from schemes.sampling import Offer
from schemes.secret import Secret
from schemes.vocabulary import NoVocabulary


class Watermark:
    """`scheme` is a `Scheme`, which runs in this process, or a `Runner`, such as a sandboxed worker.

    Models often have more logits than their tokenizer has tokens. Ids from `vocabulary_size` up are never offered; a
    `Scheme` that was loaded with a tokenizer knows that size itself.
    """

    def __init__(self, scheme: Scheme | Runner, key: int, vocabulary_size: int | None = None) -> None:
        parts = split_key(key)
        if isinstance(scheme, Scheme):
            vocabulary = getattr(scheme, "vocabulary", NoVocabulary())
            if vocabulary_size is None and not isinstance(vocabulary, NoVocabulary):
                vocabulary_size = len(vocabulary)
            scheme = LocalRunner(scheme, parts.secret)
        if scheme.secret != parts.secret:
            raise BadInput("This runner was opened for another key. Use `Deployment.read(PATH).watermark()`.")
        self.marker, self.key, self.vocabulary_size = Marker(scheme), parts.short, vocabulary_size
        self.seeds = Secret(parts.secret + parts.short.to_bytes(8))  # For requests that need the same seed everywhere.

    def step(self, replies: Sequence[Reply], histories: Sequence[list[int]], offer: Offer) -> Ints:
        with hiding(self.key):
            return self.marker.step(replies, histories, offer)


@contextmanager
def hiding(key: int) -> Iterator[None]:
    """Keep a short key out of a scheme's traceback. NumPy, for one, quotes a number that overflows."""
    try:
        yield
    except SchemeFailure as failure:
        hidden = SchemeFailure(str(failure), re.sub(rf"\b{key}\b", "<key>", failure.detail))
        hidden.add_note(repr(hidden.detail))  # For a server's log, with no character that a terminal obeys.
        raise hidden from None
