"""Scores texts with the true key hidden among decoys, and turns the p-values into rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evaluator.intervals import Estimate, lowest_rate, rate
from evaluator.protocol import Protocol
from schemes.arrays import Floats, Ints, Keys
from schemes.contract import Text
from schemes.progress import Progress
from schemes.runner import Runner
from schemes.secret import Secret

SMALLEST_CREDITED = 1e-6  # The verifier cannot vouch for smaller p-values.
_TEXTS_A_CALL = 64


class TextToScore(NamedTuple):
    """A text to score. An unwatermarked one is scored under a true key too."""

    text: Text
    marked: bool
    key_number: int
    prompt_number: int


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """A text as the detector saw it, and what the detector said. It is private."""

    text: Text
    marked: bool
    key_number: int
    prompt_number: int
    condition: str
    keys: Keys
    p_values: Floats
    true_index: int  # Every other key is a decoy, used for this text alone.

    @property
    def p_value(self) -> float:
        return float(self.p_values[self.true_index])


def shuffled(count: int, secret: Secret) -> Ints:
    return np.argsort(secret.keys(count))


def score(
    runner: Runner,
    condition: str,
    to_score: Sequence[TextToScore],
    true_keys: Keys,
    decoys: int,
    secret: Secret,
    progress: Progress,
) -> list[Scored]:
    """Neither the order of the texts nor the order of their keys tells the detector which are which."""
    to_score = [to_score[index] for index in shuffled(len(to_score), secret.child("order"))]
    keys = secret.child("decoys").keys(len(to_score) * (decoys + 1)).reshape(len(to_score), decoys + 1)
    places = (secret.child("places").keys(len(to_score)) % (decoys + 1)).tolist()
    keys[np.arange(len(to_score)), places] = true_keys[[item.key_number for item in to_score]]
    p_values: list[Floats] = []
    for start in range(0, len(to_score), _TEXTS_A_CALL):
        part = slice(start, start + _TEXTS_A_CALL)
        p_values += runner.detect([item.text for item in to_score[part]], list(keys[part]))
        progress(f"Detecting: {condition}", len(p_values), len(to_score))
    rows = zip(to_score, keys, p_values, places, strict=True)
    return [
        Scored(**item._asdict(), condition=condition, keys=own_keys, p_values=own_p, true_index=place)
        for item, own_keys, own_p, place in rows
    ]


def summarise_detection(scored: Sequence[Scored], protocol: Protocol) -> tuple[Estimate, dict[str, Any]]:
    """One condition's metric and its detail. A reply whose attack failed was not scored, and counts as missed."""
    p_values = np.full((protocol.keys, protocol.prompts), np.nan)
    for item in scored:
        if item.marked:
            p_values[item.key_number, item.prompt_number] = item.p_value
    hits, failed = (p_values < protocol.alpha).sum(axis=1).tolist(), np.isnan(p_values).sum(axis=1).tolist()
    counts = [(own_hits, protocol.prompts, own_failed) for own_hits, own_failed in zip(hits, failed, strict=True)]
    evidence = np.log10(1 / np.maximum(np.nan_to_num(p_values, nan=1.0), SMALLEST_CREDITED))
    false_alarms = [item.p_value < protocol.alpha for item in scored if not item.marked]
    return lowest_rate(counts), {
        "alpha": protocol.alpha,
        "median_neg_log10_p": float(np.median(evidence, axis=1).min()),
        "all_keys": rate(sum(hits), p_values.size, sum(failed))._asdict(),
        "by_key": [rate(*own)._asdict() for own in counts],
        "unwatermarked": rate(sum(false_alarms), len(false_alarms))._asdict(),
        "p_values": [[None if np.isnan(p) else p for p in row] for row in p_values.tolist()],
    }
