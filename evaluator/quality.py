"""How far marked replies are from the model's own, in fluency and in diversity."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from evaluator.intervals import Estimate, distance, greatest_distance
from evaluator.plugins import Plugin
from evaluator.self_bleu import self_bleu
from schemes.arrays import Floats, Ints
from schemes.contract import Text
from schemes.errors import BadInput

Measures = dict[str, Floats]  # By metric, a value for each prompt.


def measure(replies: Sequence[Text], repeats: Sequence[Sequence[Ints]]) -> Measures:
    """One run: replies that the model has read, and the many replies to each diversity prompt."""
    surprisals = [-float(text.logprobs.mean()) if text.logprobs is not None and len(text) else 0.0 for text in replies]
    bleu = 100 * np.array([self_bleu(same_prompt, 3).mean(axis=1) for same_prompt in repeats])
    return {"perplexity": np.exp(surprisals), "self_bleu_2": bleu[:, 1], "self_bleu_3": bleu[:, 2]}


def measure_with(plugin: Plugin, replies: Sequence[str]) -> Floats:
    """A file's `measure(text)`, of each reply."""
    values = [plugin(reply) for reply in replies]
    if not all(isinstance(value, Real) and 0 <= float(value) < np.inf for value in values):
        raise BadInput(f"`measure` in {plugin.path} must return a finite number from 0 up.")
    return np.array(values, dtype=np.float64)


def summarise_quality(by_key: Sequence[Floats], unmarked_runs: Sequence[Floats]) -> tuple[Estimate, dict[str, Any]]:
    """One metric and its detail. The reference is the mean of two unwatermarked runs; their gap is the noise floor."""
    first, second = unmarked_runs
    reference = (first + second) / 2
    return greatest_distance(by_key, reference), {
        "unwatermarked": float(reference.mean()),
        "noise_floor": distance(second, first)._asdict(),
        "median_key": float(np.median([distance(values, reference).value for values in by_key])),
        "by_key": [float(values.mean()) for values in by_key],
        "by_key_and_prompt": [values.tolist() for values in by_key],
    }
