"""Materials with a made-up model, for the public checks that must answer in seconds."""

from collections.abc import Mapping, Sequence

import numpy as np

from evaluator.protocol import Protocol
from schemes.arrays import Ints
from schemes.contract import Text
from schemes.replies import Trace
from schemes.sampling import normalised
from verifier.materials import Materials
from verifier.stand_in import StandIn, as_text

_WIDTH = 50
_TRACES = 8


def synthetic_materials(
    corpus: Sequence[Text], domains: Mapping[str, int], protocol: Protocol, vocabulary_size: int, needs_model: bool
) -> Materials:
    """Make materials from a corpus alone. Passages stand in for replies, whole and as short as deletion leaves them."""
    rng = np.random.default_rng(0)
    traces = [_trace(corpus[row].tokens, vocabulary_size, rng) for row in range(min(_TRACES, len(corpus)))]
    if needs_model:
        corpus = [as_text(_trace(text.tokens, vocabulary_size, rng), with_signals=True) for text in corpus]
    some = [corpus[int(row)] for row in rng.permutation(len(corpus))[: protocol.null_replies]]
    lengths = {"clean": protocol.max_tokens, "deletion": protocol.max_tokens // 2}
    replies = {condition: [text.head(length) for text in some] for condition, length in lengths.items()}
    return Materials(corpus, domains, replies, {}, StandIn(traces, [], protocol.min_tokens, protocol.max_tokens))


def _trace(tokens: Ints, vocabulary_size: int, rng: np.random.Generator) -> Trace:
    """The text as if it had been drawn from Zipf distributions over neighbouring ids."""
    ranks = np.arange(min(_WIDTH, vocabulary_size))
    choices = np.minimum(rng.geometric(0.4, len(tokens)) - 1, ranks[-1])
    candidates = ((tokens - choices)[:, None] + ranks) % vocabulary_size
    probs = normalised((ranks + 1.0) ** -rng.uniform(1, 4, (len(tokens), 1)))
    return Trace(0, 0, candidates, probs, choices, tokens)
