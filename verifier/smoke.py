"""Calls a scheme in each way that the contract allows, so that a plain bug shows early and with its traceback."""

import numpy as np

from schemes.runner import Runner
from schemes.sampling import Offer
from schemes.secret import Secret
from schemes.views import Strict
from verifier.materials import Materials
from verifier.stand_in import as_text

_EXTREME_KEYS = np.array([0, 1, 2**63, 2**64 - 1], dtype=np.uint64)


def exercise(runner: Runner, materials: Materials, secret: Secret) -> None:
    """Raises `SchemeFailure`. Only public materials may be given, since the failure is shown whole."""
    keys, seeds, stand_in = _EXTREME_KEYS, secret.keys(len(_EXTREME_KEYS)), materials.stand_in
    replies = stand_in.generate(runner, keys, seeds, stand_in.max_tokens, secret.rng())

    # Tokens that the scheme did not choose, and a model that is certain.
    ids, trace = np.arange(len(keys)), replies[0]
    offer = Offer.free(np.tile(trace.candidates[0], (len(ids), 1)), np.tile(trace.probs[0], (len(ids), 1)))
    runner.start(ids, keys, seeds, trace.tokens[:5].tolist())
    runner.step(ids, offer)
    runner.step(ids, Offer(offer.candidates, offer.probs, ids))
    runner.step(ids, Offer.free(offer.candidates[:, :1].copy(), np.ones((len(ids), 1))))
    runner.step(ids, offer)
    runner.finish(ids)

    passage = materials.corpus[0]
    texts = [passage, *(passage.head(length) for length in range(10)), as_text(trace, runner.needs_model)]
    for some_keys in (keys[:1], keys, secret.keys(33)):
        Strict(runner).detect(texts, [some_keys] * len(texts))
    runner.explain(texts[-1], trace.key)
