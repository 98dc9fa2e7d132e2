"""The paper's distortion test: at one position, the choices under fresh keys must follow the model."""

import math
from dataclasses import dataclass

import numpy as np

from schemes.arrays import Floats, Ints
from schemes.runner import Runner
from schemes.sampling import Offer
from schemes.secret import Secret
from verifier.materials import Materials
from verifier.report import Check
from verifier.sizes import ONE_STEP_DELTA, Sizes

_CONTEXTS = 4
_LONGEST_CONTEXT = 128
_BINS = 17  # The 16 likeliest tokens, and the rest.
_TWIN_REPLIES = 4


@dataclass(frozen=True)
class Shard:
    secret: Secret
    keys: int
    reply_tokens: int


@dataclass(frozen=True)
class Result:
    context_tokens: int
    largest_shift: float
    p_value: float
    uses_key: bool


def plan(sizes: Sizes, secret: Secret) -> list[Shard]:
    return [Shard(secret.child(index), sizes.one_step_keys, sizes.reply_tokens) for index in range(_CONTEXTS)]


def run(runner: Runner, materials: Materials, shard: Shard) -> Result:
    rng, traces = shard.secret.rng(), materials.stand_in.traces
    trace = traces[int(rng.integers(len(traces)))]
    length = int(rng.integers(min(len(trace.tokens), _LONGEST_CONTEXT + 1)))
    ids = np.arange(shard.keys)
    keys, seeds = shard.secret.keys(2 * shard.keys).reshape(2, -1)
    runner.start(ids, keys, seeds, trace.tokens[:length].tolist())
    offer = Offer.free(np.tile(trace.candidates[length], (len(ids), 1)), np.tile(trace.probs[length], (len(ids), 1)))
    choices = runner.step(ids, offer)
    runner.finish(ids)
    return Result(length, *shift_test(choices, trace.probs[length]), _uses_key(runner, materials, shard))


def shift_test(choices: Ints, probs: Floats) -> tuple[float, float]:
    """The largest shift of a bin, and a p-value from two of Hoeffding's bounds."""
    binned = np.bincount(np.minimum(np.arange(len(probs)), _BINS - 1), probs, minlength=_BINS)
    differences = np.eye(_BINS)[np.minimum(choices, _BINS - 1)] - binned
    shift = float(np.abs(differences.mean(axis=0)).max())
    p_coordinate = 2 * _BINS * math.exp(-2 * len(choices) * shift**2)
    first, second = np.array_split(differences, 2)
    along = max(0.0, float(np.mean(second @ np.sign(first.mean(axis=0)))))
    p_split = math.exp(-len(second) * along**2 / 2)
    return shift, min(1.0, 2 * min(p_coordinate, p_split))


def _uses_key(runner: Runner, materials: Materials, shard: Shard) -> bool:
    """Twin replies differ only in their keys. They are whole ones, since a scheme may leave many positions unmarked."""
    secret = shard.secret.child("twins")
    seeds, *key_sets = secret.keys(3 * _TWIN_REPLIES).reshape(3, -1)
    twins = [materials.stand_in.generate(runner, keys, seeds, shard.reply_tokens, secret.rng()) for keys in key_sets]
    return any(not np.array_equal(one.tokens, other.tokens) for one, other in zip(*twins, strict=True))


def judge(results: list[Result], sizes: Sizes) -> Check:
    worst = min(results, key=lambda result: result.p_value)
    p_value = min(1.0, len(results) * worst.p_value)
    uses_key = any(result.uses_key for result in results)
    if p_value <= ONE_STEP_DELTA:
        summary = (
            f"After {worst.context_tokens} tokens, a token's share of {sizes.one_step_keys:,} fresh keys was "
            f"{100 * worst.largest_shift:.1f} points from the model's probability (p ≤ {max(p_value, 1e-300):.1g})."
        )
    elif not uses_key:
        summary = "The sampler ignores its key: with the same private randomness, other keys gave the same replies."
    else:
        summary = f"Choices under {sizes.one_step_keys:,} keys followed the model in {len(results)} contexts."
    visible = math.sqrt(math.log(4 * _BINS * len(results) / ONE_STEP_DELTA) / (2 * sizes.one_step_keys))
    return Check(
        "distortion_one_step",
        p_value > ONE_STEP_DELTA and uses_key,
        summary,
        f"A shift of under {100 * visible:.1f} points, or any shift at another position.",
        {"p_value": p_value, "uses_key": uses_key, "contexts": [vars(result) for result in results]},
    )
