"""A scheme under one key, as both model libraries use it."""

import operator

from schemes.adapters.marker import Marker
from schemes.contract import Scheme
from schemes.errors import BadInput
from schemes.runner import LocalRunner, Runner
from schemes.vocabulary import NoVocabulary


class Watermark:
    """`scheme` is a `Scheme`, which runs in this process, or a `Runner`, such as a sandboxed worker.

    Models often have more logits than their tokenizer has tokens. Ids from `vocabulary_size` up are never offered; a
    `Scheme` that was loaded with a tokenizer knows that size itself.
    """

    def __init__(self, scheme: Scheme | Runner, key: int, vocabulary_size: int | None = None) -> None:
        if not hasattr(key, "__index__") or not 0 <= operator.index(key) < 1 << 64:
            raise BadInput("A key is a whole number from 0 to 2^64 − 1, such as `read_key_file(PATH).key`.")
        if isinstance(scheme, Scheme):
            vocabulary = getattr(scheme, "vocabulary", NoVocabulary())
            if vocabulary_size is None and not isinstance(vocabulary, NoVocabulary):
                vocabulary_size = len(vocabulary)
            scheme = LocalRunner(scheme)
        self.marker, self.key, self.vocabulary_size = Marker(scheme), operator.index(key), vocabulary_size
