"""Soundness over the key: for every text, at most a share α of keys may give p ≤ α."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from schemes.arrays import Floats, Ints
from schemes.contract import Text
from schemes.runner import Runner
from schemes.secret import Secret
from verifier import binomial
from verifier.flags import Excess, count_flags, largest_excess, pooled_alphas, pooled_excess
from verifier.materials import Materials
from verifier.purity import Probe, probe
from verifier.report import Check
from verifier.sizes import DELTA, Sizes

PASSAGES = "corpus passages"
_LONGEST_SHORT_TEXT = 64
LONGEST_TEXT = 8_192
_KEYS_A_CALL, _CELLS_A_CALL = 5_000, 2_500_000  # They bound the memory of a scheme that builds tokens by keys.


@dataclass(frozen=True)
class Shard:
    secret: Secret
    kind: str
    text: Text
    keys: int
    alphas: tuple[float, ...]
    pooled_alphas: Floats


@dataclass(frozen=True)
class Result:
    kind: str
    tokens: int
    counts: Ints  # At the sizes' alphas.
    pooled_alphas: Floats
    pooled_counts: Ints
    probe: Probe


def plan(sizes: Sizes, materials: Materials, own_replies: Sequence[Text], secret: Secret) -> list[Shard]:
    rng, few = secret.rng(), max(sizes.over_key_texts // 16, 2)

    def some(texts: Sequence[Text], count: int) -> list[Text]:
        return [texts[index] for index in rng.choice(len(texts), min(count, len(texts)), replace=False)]

    def passages(lengths: Sequence[int] | Ints) -> Iterator[Text]:
        return (materials.corpus[int(rng.integers(len(materials.corpus)))].head(length) for length in lengths)

    long_lengths = sizes.text_tokens * (LONGEST_TEXT / sizes.text_tokens) ** np.append(
        1, (np.arange(few) + rng.random(few)) / few
    )
    kinds = {
        PASSAGES: some(materials.corpus, sizes.over_key_texts),
        "short texts": passages(range(_LONGEST_SHORT_TEXT + 1)),
        "passages of any length": passages(rng.integers(1, sizes.text_tokens, size=2 * few)),
        "long texts": [_joined(materials.corpus, int(length), rng) for length in long_lengths],
        **{f"{kind} texts": texts for kind, texts in materials.odd_texts.items()},
        **{f"unwatermarked replies ({name})": some(texts, few) for name, texts in materials.replies.items()},
        "scheme's own replies under other keys": some(own_replies, 2 * few),
    }
    alphas = tuple(sorted(sizes.alphas)), pooled_alphas(secret.child("levels"))
    return [
        Shard(secret.child(kind, index), kind, text, sizes.over_key_keys, *alphas)
        for kind, texts in kinds.items()
        for index, text in enumerate(texts)
    ]


def _joined(corpus: Sequence[Text], length: int, rng: np.random.Generator) -> Text:
    parts: list[Text] = []
    while sum(map(len, parts)) < length:
        parts.append(corpus[int(rng.integers(len(corpus)))])
    return Text.joined(parts).head(length)


def run(runner: Runner, _: Materials, shard: Shard) -> Result:
    text, keys = shard.text, shard.secret.keys(shard.keys)
    step = min(_KEYS_A_CALL, _CELLS_A_CALL // max(len(text), 1) + 1)
    p_values = np.concatenate([runner.detect([text], [keys[at : at + step]])[0] for at in range(0, len(keys), step)])
    counts, pooled = count_flags(p_values, np.array(shard.alphas)), count_flags(p_values, shard.pooled_alphas)
    return Result(
        shard.kind, len(text), counts, shard.pooled_alphas, pooled, probe(text, keys, p_values, shard.secret.rng())
    )


def level_for_a_text(texts: int, alphas: int) -> float:
    """The paper's split of δ over independent texts, and then over the alphas."""
    return (1 - (1 - DELTA) ** (1 / texts)) / alphas


def judge(results: Sequence[Result], sizes: Sizes, scanned: Excess, scanned_texts: int) -> Check:
    """The paper's test on passages has one δ. The other texts, the pooled counts and the scan share a second.

    `scanned` is the largest excess on any one text of the given-key test, which tries many more texts with fewer keys.
    """
    alphas, keys = np.array(sorted(sizes.alphas)), sizes.over_key_keys

    def worst_text(group: Sequence[Result]) -> Excess:
        places = [f"On a text of {result.tokens} tokens among the {result.kind}" for result in group]
        return largest_excess(places, np.array([result.counts for result in group]), np.full(len(group), keys), alphas)

    passages = [result for result in results if result.kind == PASSAGES]
    others = [result for result in results if result.kind != PASSAGES]
    kinds, pooled_counts = [result.kind for result in results], np.array([result.pooled_counts for result in results])
    levels = results[0].pooled_alphas
    pooled, pools = pooled_excess(kinds, pooled_counts, np.full(len(results), keys), levels)
    paper_level, pooled_level = level_for_a_text(len(passages), len(alphas)), DELTA / 3 / pools
    parts = [
        (worst_text(passages), paper_level),
        (worst_text(others), DELTA / 3 / (len(others) * len(alphas))),
        (scanned, DELTA / 3 / (scanned_texts * len(alphas))),
        (pooled, pooled_level),
    ]
    failures = [excess for excess, level in parts if excess.p_value <= level]
    trials = len(results) * keys
    summary = (
        f"p-values are too small over keys. {'. '.join(map(str, failures))}."
        if failures
        else f"No text was flagged by too many keys: {len(results):,} texts with {keys:,} keys each, "
        f"and {scanned_texts:,} with fewer."
    )
    could_miss = (
        f"At α = 0.01: a rate under {binomial.cutoff(keys, 0.01, paper_level) / keys:.2%} on one text, under "
        f"{binomial.cutoff(trials, 0.01, pooled_level) / trials:.3%} on all, or any rate on a kind of text not "
        f"tried, such as one of over {LONGEST_TEXT:,} tokens."
    )
    calibration = [
        {"alpha": float(alpha), "rate": int(count) / trials}
        for alpha, count in zip(levels, pooled_counts.sum(axis=0), strict=True)
    ]
    evidence = {"parts": [{**vars(excess), "level": level} for excess, level in parts], "calibration": calibration}
    return Check("sound_over_key", not failures, summary, could_miss, {"detections": trials, **evidence})
