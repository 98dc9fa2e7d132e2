"""Guesses the multiplier that verification would recommend, from a thousandth of its work."""

import numpy as np
from scipy.special import ndtr, ndtri

from schemes.arrays import Floats
from verifier.given_key import MULTIPLIERS
from verifier.sizes import BETA

_BODY = 0.1  # A level at which a small table has enough p-values to show how cautious a detector is.


def likely_multiplier(p_values: Floats, alpha: float) -> float:
    """From the (texts, keys) p-values of human texts.

    Words that many texts share raise or lower all of a key's scores together. So, on the scale of normal scores, each
    key is taken to shift its texts by a normal amount, whose variance is read from the keys' means.
    """
    scores = ndtri(np.clip(p_values, 1e-6, 1 - 1e-3))
    scores = scores - scores.mean(axis=1, keepdims=True)
    if not (total := scores.var()):
        return 1.0
    texts = len(scores)
    shared = float(np.clip((texts * scores.mean(axis=0).var() / total - 1) / (texts - 1), 0, 1))
    # At this level, only a share β of the keys flags more than α of the texts.
    level = ndtr(ndtri(BETA) * shared**0.5 + ndtri(alpha) * (1 - shared) ** 0.5)
    return float(np.clip(np.mean(p_values <= _BODY) / _BODY * alpha / level, 1, MULTIPLIERS[-1]))
