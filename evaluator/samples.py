"""Replies that anyone may read, with each token's evidence: public prompts, under keys that are used once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evaluator.engines.base import Engine
from schemes.arrays import Ints
from schemes.contract import Text
from schemes.prf import as_hashes
from schemes.runner import OpenRunner, Runner
from schemes.views import View


@dataclass(frozen=True, eq=False)
class Sample:
    prompt: str
    key: int = field(repr=False)
    tokens: dict[str, Ints | None]  # By condition; None where the attack failed.


def explain_samples(
    open_runner: OpenRunner, engine: Engine, samples: Sequence[Sample], view_of: Callable[[str], View]
) -> list[dict[str, Any]]:
    """The runner is new, so it has seen nothing private that it could put in an explanation."""
    if not samples:
        return []
    with open_runner() as runner:
        return [
            {
                "prompt": sample.prompt,
                "conditions": {
                    condition: None
                    if tokens is None
                    else _explained(runner, view_of(condition), engine, tokens, sample.key)
                    for condition, tokens in sample.tokens.items()
                },
            }
            for sample in samples
        ]


def _explained(runner: Runner, view: View, engine: Engine, tokens: Ints, key: int) -> dict[str, Any]:
    text = engine.read([tokens], "Computing model signals")[0] if runner.needs_model else Text(tokens)
    explanation = runner.explain(text, key)
    evidence = explanation.token_evidence
    return {
        "tokens": engine.tokenizer.spell(tokens),
        "p_value": view(runner).detect([text], [as_hashes(key)])[0].item(),
        "scored": None if explanation.scored is None else int(explanation.scored),
        "token_evidence": None if evidence is None else np.nan_to_num(evidence).tolist(),
        "statistics": {name: float(value) for name, value in explanation.statistics.items() if math.isfinite(value)},
    }
