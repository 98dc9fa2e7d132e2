"""What an evaluator returns. Only `Evaluation.metrics` and `Evaluation.to_json()` are free of keys and private text."""

from dataclasses import dataclass, field
from typing import Any

from evaluator.detection import Scored
from evaluator.intervals import Estimate
from evaluator.quality import Measures
from evaluator.samples import Sample
from schemes.arrays import Ints, Keys
from schemes.contract import Text
from schemes.replies import Trace

Fidelity = dict[str, dict[str, Any]]  # By attack.


@dataclass(frozen=True, eq=False, repr=False)
class Unmarked:
    """The model's own replies, one a prompt."""

    tokens: dict[str, list[Ints]]  # By condition, without those whose attack failed.
    traces: list[Trace]  # Of the first replies.
    attacks: Fidelity


@dataclass(frozen=True, eq=False, repr=False)
class Generated:
    """The costly half of an evaluation. Schemes that differ only in their detector can share it."""

    true_keys: Keys
    tokens: dict[str, dict[int, Ints]]  # By condition, then by key number × prompts + prompt number.
    measures: list[Measures]  # By key.
    attacks: Fidelity
    control_traces: list[Trace]
    true_traces: list[Trace]
    samples: list[Sample]
    read: dict[str, list[Text]]  # The same texts with the model's signals, for the conditions read so far.


@dataclass(frozen=True, eq=False)
class Evaluation:
    metrics: dict[str, Estimate]
    detail: dict[str, Any] = field(repr=False)
    control_traces: list[Trace] = field(repr=False)  # Each under a fresh key.
    true_traces: list[Trace] = field(repr=False)  # A random sample of those under the true keys.
    scored: list[Scored] = field(repr=False)  # In the order that the detectors saw them.

    def to_json(self) -> dict[str, Any]:
        return {"metrics": {name: estimate._asdict() for name, estimate in self.metrics.items()}, **self.detail}
