"""Distortion over whole replies, each under a fresh key.

Half of the replies are run first. The second half is also tested on features learned from the first, since an
author can tilt around any fixed list.
"""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import logsumexp

from schemes.arrays import Floats
from schemes.replies import Trace
from schemes.runner import Runner
from schemes.secret import Secret
from verifier.features import NAMES, STRETCHES, SURPRISAL_SCALE, Sums, Tilt, measure
from verifier.materials import Materials
from verifier.report import Check
from verifier.sizes import DELTA, Sizes

_BATCH = 128
_LONGER = 4  # One small shard runs this many times longer than the rest.
_KEPT = 2
_RATES = 2.0 ** np.arange(-14, 3.1, 0.5)
_SPANS = [
    *(f"at tokens {start + 1} to {stop}" for start, stop in pairwise(STRETCHES)),
    f"after token {STRETCHES[-1]}",
    "overall",
]


@dataclass(frozen=True)
class Shard:
    secret: Secret
    replies: int
    tokens: int
    may_end: bool = True
    tilt: Tilt | None = None


@dataclass(frozen=True)
class Result:
    sums: Sums
    kept: list[Trace]  # A few of the replies, for other checks.


def plan(sizes: Sizes, materials: Materials, secret: Secret) -> list[Shard]:
    """The shards of one half."""
    tokens, half = max(sizes.reply_tokens, materials.stand_in.max_tokens), sizes.replies // 2
    shards = [Shard(secret.child(first), min(_BATCH, half - first), tokens) for first in range(0, half, _BATCH)]
    return [Shard(secret.child("long"), max(half // _BATCH, 1), _LONGER * tokens, may_end=False), *shards]


def taught(shards: list[Shard], first_half: Sums) -> list[Shard]:
    tilt = first_half.tilt()
    return [replace(shard, tilt=tilt) for shard in shards]


def run(runner: Runner, materials: Materials, shard: Shard) -> Result:
    rng, stand_in = shard.secret.rng(), materials.stand_in
    keys, seeds = shard.secret.keys(2 * shard.replies).reshape(2, -1)
    traces = stand_in.generate(runner, keys, seeds, shard.tokens, rng, shard.may_end)
    # A trace is a view of its whole batch, and would keep that in memory.
    kept = [deepcopy(traces[index]) for index in rng.permutation(len(traces))[:_KEPT]]
    return Result(measure(traces, stand_in.end_tokens, shard.tilt), kept)


def judge(sums: Sums, name: str = "distortion_whole_reply", source: str = "stand-in") -> Check:
    parts = np.concatenate([sums.by_stretch, sums.by_stretch.sum(axis=1, keepdims=True)], axis=1)
    excess, variance = parts[..., 0], parts[..., 1]
    z = excess / np.sqrt(np.maximum(variance, 1e-12))
    log_evidence = _log_evidence(excess, variance)
    # A mean of e-values is an e-value, and by Markov's inequality its inverse is a p-value.
    p_value = math.exp(min(0.0, max(math.log(log_evidence.size) - float(logsumexp(log_evidence)), -690.0)))
    feature, span = np.unravel_index(log_evidence.argmax(), log_evidence.shape)
    if p_value <= DELTA:
        summary = (
            f"Replies do not follow the model. They have too {'much' if z[feature, span] > 0 else 'little'} of this "
            f"feature {_SPANS[span]}: {NAMES[feature]} (z = {z[feature, span]:.1f} over {sums.tokens:,} {source} "
            f"tokens, p ≤ {p_value:.1g})."
        )
    else:
        summary = f"{sums.tokens:,} {source} tokens under fresh keys followed the model in {len(NAMES)} features."
    visible_z = math.sqrt(2 * math.log(len(_RATES) * log_evidence.size / DELTA))
    temperature = visible_z / (SURPRISAL_SCALE * math.sqrt(max(variance[0, -1], 1e-12)))
    features = [
        {"feature": feature_name, "z": dict(zip(_SPANS, np.round(row, 2).tolist(), strict=True))}
        for feature_name, row in zip(NAMES, z, strict=True)
    ]
    return Check(
        name,
        p_value > DELTA,
        summary,
        f"A change of temperature under about {min(temperature, 1):.1%}, or a distortion that no feature sees.",
        {"p_value": p_value, "tokens": sums.tokens, "features": features},
    )


def _log_evidence(excess: Floats, variance: Floats) -> Floats:
    """Freedman's exp(λS − (e^λ − 1 − λ)·V), averaged over λ and both signs. Its mean is ≤ 1 however skewed S is."""
    penalty = (np.expm1(_RATES) - _RATES) * variance[..., None]
    gain = _RATES * excess[..., None]
    return logsumexp(np.concatenate([gain - penalty, -gain - penalty], axis=-1), axis=-1) - math.log(2 * len(_RATES))
