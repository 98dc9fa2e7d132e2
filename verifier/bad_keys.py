"""Judges the counts of the given-key test, and recommends a multiplier."""

from collections.abc import Mapping
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from schemes.arrays import Ints
from verifier import binomial
from verifier.given_key import MULTIPLIERS, Counts
from verifier.report import Check
from verifier.sizes import BETA, DELTA, Sizes
from verifier.strata import CORPUS

_KEY_LEVEL = 0.01  # How often a key whose rate is exactly α looks bad.
_QUANTILES = np.linspace(0, 1, 101)

ByStratum = Mapping[str, Mapping[str, Counts]]  # By stratum, then by domain.


def cutoffs(texts: int, keys: int, alpha: float, level: float) -> tuple[int, int]:
    """The false positives that make a key look bad, and the number of such keys that rejects the scheme."""
    false_positives = binomial.cutoff(texts, alpha, _KEY_LEVEL)
    by_chance = float(binomial.tail(texts, alpha, false_positives)) if false_positives <= texts else 0.0
    return false_positives, binomial.cutoff(keys, BETA + (1 - BETA) * by_chance, level)


def bad_keys(counts: Counts, alphas: list[float]) -> Ints:
    """How many keys look bad, as (alphas, 1 + multipliers)."""
    sizes, places = np.unique(counts.texts, return_inverse=True)
    limits = np.array([[binomial.cutoff(int(size), alpha, _KEY_LEVEL) for alpha in alphas] for size in sizes])
    return np.count_nonzero(counts.flags >= limits[places][:, :, None], axis=0)


def recommended_multiplier(by_stratum: ByStratum, sizes: Sizes) -> float | None:
    """The least that leaves at most βd bad keys everywhere. The least that passes would fail half of all reruns."""
    alphas = sorted(sizes.alphas)
    worst = np.stack([bad_keys(_total(domains), alphas) for domains in by_stratum.values()]).max(axis=(0, 1))
    return _least_multiplier(worst, sizes.given_key_keys)


def _least_multiplier(most_bad: Ints, keys: int) -> float | None:
    enough = MULTIPLIERS[most_bad[1:] <= BETA * keys]
    return float(enough[0]) if len(enough) else None


def judge(by_stratum: ByStratum, sizes: Sizes) -> Check:
    """The paper's test on the corpus has one δ, and the other strata share a second. Domains are only reported."""
    alphas, keys, others = sorted(sizes.alphas), sizes.given_key_keys, max(len(by_stratum) - 1, 1)
    strata = [
        _row(name, _total(domains), alphas, DELTA / len(alphas) / (1 if name == CORPUS else others))
        for name, domains in by_stratum.items()
    ]
    domains = [_row(name, counts, alphas, DELTA / len(alphas)) for name, counts in by_stratum[CORPUS].items()]
    failed = [row for row in strata if not row["passed"]]
    if failed:
        row, level = max(
            ((row, level) for row in failed for level in row["levels"]),
            key=lambda pair: pair[1]["bad_keys"] - pair[1]["rejected_from"],
        )
        summary = (
            f"Too many keys have too many false positives. In the stratum {row['name']} ({row['texts']:,} texts), "
            f"{level['bad_keys']:,} of {keys:,} keys flagged clearly more than α = {level['alpha']:g} of the texts; "
            f"at most {level['rejected_from'] - 1:,} may. {len(failed)} of {len(strata)} strata failed."
        )
    else:
        summary = (
            f"Few enough of {keys:,} keys had too many false positives, on {strata[0]['texts']:,} passages and in "
            f"{len(strata) - 1} other strata."
        )
    most, fewest = strata[0]["texts"], min(row["texts"] for row in strata)
    visible, too_many = cutoffs(most, keys, 0.01, DELTA / len(alphas))
    could_miss = (
        f"At α = 0.01: keys whose rate is under {visible / most:.2%} on the corpus, or under "
        f"{min(binomial.cutoff(fewest, 0.01, _KEY_LEVEL) / fewest, 1):.1%} in the smallest stratum; fewer than "
        f"{min(too_many / keys, 1):.1%} of keys being bad; and texts unlike these."
    )
    return Check(
        "sound_given_key", not failed, summary, could_miss, {"keys": keys, "strata": strata, "domains": domains}
    )


def _total(domains: Mapping[str, Counts]) -> Counts:
    return reduce(add, domains.values())


def _row(name: str, counts: Counts, alphas: list[float], level: float) -> dict[str, Any]:
    texts, bad = round(counts.texts.mean()), bad_keys(counts, alphas)
    rates = counts.flags[:, :, 0] / np.maximum(counts.texts, 1)[:, None]
    levels: list[dict[str, Any]] = [
        {
            "alpha": alpha,
            "bad_keys": int(bad[column, 0]),
            "rejected_from": cutoffs(texts, len(rates), alpha, level)[1],
            "rate_percentiles": np.quantile(rates[:, column], _QUANTILES).round(6).tolist(),
        }
        for column, alpha in enumerate(alphas)
    ]
    passed = all(entry["bad_keys"] < entry["rejected_from"] for entry in levels)
    multiplier = _least_multiplier(bad.max(axis=0), len(rates))
    return {"name": name, "texts": texts, "passed": passed, "multiplier": multiplier, "levels": levels}
