"""Soundness given a key: at most a share β of keys may have a false-positive rate above α."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from schemes.arrays import Floats, Ints
from schemes.runner import Runner
from schemes.secret import Secret
from verifier.flags import Excess, largest_excess
from verifier.materials import Materials
from verifier.purity import Probe, probe
from verifier.sizes import Sizes
from verifier.strata import Selection, Stratum

MULTIPLIERS = np.array(
    [1, 1.01, 1.02, 1.03, 1.05, 1.08, 1.1, 1.15, 1.2, 1.3, 1.4, 1.5, 1.75, 2, 2.5, 3, 4, 5, 7, 10, 15, 20]
)
_TEXTS_A_SHARD = 128
_TEXTS_A_CALL = 16  # So that a slow scheme meets its limit in all before that for a call.
_PAIRS_A_SHARD = 1 << 17


@dataclass(frozen=True, eq=False)
class Shard:
    secret: Secret
    key_secret: Secret  # The same for all the shards of a test.
    stratum: str
    domain: str
    selection: Selection
    draws: Ints  # (keys,) how many of these texts each key gets
    thresholds: Floats  # (alphas, 1 + multipliers)


@dataclass(frozen=True, eq=False)
class Counts:
    texts: Ints  # (keys,)
    flags: Ints  # (keys, alphas, 1 + multipliers): as the scheme stands, then with each of MULTIPLIERS for its own

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.texts + other.texts, self.flags + other.flags)


@dataclass(frozen=True, eq=False)
class Result:
    stratum: str
    domain: str
    counts: Counts
    worst_text: Excess  # For the test over the key.
    probe: Probe | None


def thresholds(sizes: Sizes, multiplier: float) -> Floats:
    """The scheme's own `multiplier` is already in its p-values, so trying another moves the threshold instead."""
    return np.outer(sorted(sizes.alphas), np.append(1.0, multiplier / MULTIPLIERS))


def count_shards(strata: Sequence[Stratum], sizes: Sizes) -> int:
    return sum(-(-size // _shard_size(sizes)) for stratum in strata for size in stratum.domains.values())


def plan(strata: Sequence[Stratum], sizes: Sizes, multiplier: float, secret: Secret) -> Iterator[Shard]:
    """Each key draws its texts without replacement, a shard at a time, so that memory does not grow with the corpus.

    Drawing with replacement, as the paper does from a far larger corpus, would reject a perfect detector here.
    """
    rng, levels, step = secret.rng(), thresholds(sizes, multiplier), _shard_size(sizes)
    for stratum in strata:
        wanted, first = np.full(sizes.given_key_keys, stratum.draws), 0
        for domain, size in stratum.domains.items():
            end = first + size
            for start in range(first, end, step):
                stop = min(start + step, end)
                draws = rng.hypergeometric(stop - start, len(stratum.selection) - stop, wanted)
                wanted = wanted - draws
                own = secret.child(stratum.name, start)
                yield Shard(
                    own, secret.child("keys"), stratum.name, domain, stratum.selection[start:stop], draws, levels
                )
            first = end


def _shard_size(sizes: Sizes) -> int:
    return max(1, min(_TEXTS_A_SHARD, _PAIRS_A_SHARD // sizes.given_key_keys))


def run(runner: Runner, materials: Materials, shard: Shard) -> Result:
    rng, keys, texts = shard.secret.rng(), shard.key_secret.keys(len(shard.draws)), shard.selection.texts(materials)
    drawn = np.arange(len(texts))[:, None] < shard.draws  # (texts, keys)
    if not drawn.all():
        drawn = rng.permuted(drawn, axis=0)
    used = np.flatnonzero(drawn.any(axis=1))
    p_values = np.full(drawn.shape, np.inf)
    for first in range(0, len(used), _TEXTS_A_CALL):
        rows = used[first : first + _TEXTS_A_CALL]
        for row, found in zip(
            rows, runner.detect([texts[row] for row in rows], [keys[drawn[row]] for row in rows]), strict=True
        ):
            p_values[row, drawn[row]] = found
    alphas = shard.thresholds[:, 0]
    places = [f"On a text of {len(text)} tokens in the stratum {shard.stratum}" for text in texts]
    by_text = np.column_stack([np.count_nonzero(p_values <= alpha, axis=1) for alpha in alphas])
    probed = rng.choice(used) if len(used) else None
    return Result(
        shard.stratum,
        shard.domain,
        Counts(shard.draws, _flags_by_key(p_values, shard.thresholds)),
        largest_excess(places, by_text, drawn.sum(axis=1), alphas),
        None if probed is None else probe(texts[probed], keys[drawn[probed]], p_values[probed, drawn[probed]], rng),
    )


def _flags_by_key(p_values: Floats, thresholds: Floats) -> Ints:
    levels, places = np.unique(thresholds, return_inverse=True)
    rows, keys = np.nonzero(p_values <= levels[-1])
    cells = keys * len(levels) + levels.searchsorted(p_values[rows, keys])
    histogram = np.bincount(cells, minlength=p_values.shape[1] * len(levels)).reshape(-1, len(levels))
    return histogram.cumsum(axis=1)[:, places.reshape(thresholds.shape)]
