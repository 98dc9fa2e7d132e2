"""How alike the replies to one prompt are: each reply's BLEU against all the others.

The values are those of NLTK's `sentence_bleu` with even weights and `SmoothingFunction().method1`. A reply's count of
an n-gram is clipped to the largest count in any other reply, so one sort replaces the comparison of every pair.
"""

from collections.abc import Sequence

import numpy as np

from schemes.arrays import Floats, Ints

_NO_MATCH = 0.1  # Stands for a count of zero, whose logarithm would swamp the other orders.


def self_bleu(replies: Sequence[Ints], highest_order: int) -> Floats:
    """Row n − 1 holds BLEU-n for each of two or more replies."""
    lengths = np.array([len(reply) for reply in replies])
    owners = np.repeat(np.arange(len(replies)), lengths)
    tokens = np.concatenate(replies)
    base = tokens.max(initial=0) + 1
    grams = np.zeros(len(tokens), dtype=np.int64)  # By starting place; equal n-grams have equal numbers.
    matches = np.empty((highest_order, len(replies)))
    for shift in range(highest_order):
        starts = len(tokens[shift:])
        grams = np.unique(grams[:starts] * base + tokens[shift:], return_inverse=True)[1]
        whole = owners[:starts] == owners[shift:]
        matches[shift] = _clipped_matches(grams[whole], owners[shift:][whole], len(replies))
    orders = np.arange(1, highest_order + 1)[:, None]
    precisions = np.where(matches > 0, matches, _NO_MATCH) / np.maximum(1, lengths - orders + 1)
    scores = _brevity_penalty(lengths) * np.exp(np.log(precisions).cumsum(axis=0) / orders)
    return np.where(matches[0] > 0, scores, 0.0)


def self_bleu_3(groups: Sequence[Sequence[Ints]]) -> Floats:
    """The mean BLEU-3 within each group of replies, in percent."""
    return 100 * np.array([self_bleu(replies, 3)[2].mean() for replies in groups])


def _clipped_matches(grams: Ints, owners: Ints, replies: int) -> Floats:
    pairs, counts = np.unique(grams * replies + owners, return_counts=True)
    order = np.lexsort((-counts, pairs // replies))
    (grams, owners), counts = np.divmod(pairs[order], replies), counts[order]
    # Only the reply with the most of an n-gram is clipped, to the count of the runner-up.
    leads = np.diff(grams, prepend=-1) != 0
    runner_up = np.where(np.diff(grams, append=-1) == 0, np.roll(counts, -1), 0)
    return np.bincount(owners, np.where(leads, runner_up, counts), minlength=replies).astype(np.float64)


def _brevity_penalty(lengths: Ints) -> Floats:
    """Against the other reply that is nearest in length, the shorter on a tie."""
    order = np.argsort(lengths)
    own = lengths[order]
    below, above = np.append(-np.inf, own[:-1]), np.append(own[1:], np.inf)
    nearest = np.where(own - below <= above - own, below, above)
    return np.exp(np.minimum(0, 1 - nearest / np.maximum(own, 1)))[np.argsort(order)]
