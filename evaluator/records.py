"""What an evaluator returns. Only `Evaluation.measurements` is free of keys and private text."""

from dataclasses import dataclass, field

from evaluator.detection import Scored
from evaluator.fidelity import Fidelity
from evaluator.measurements import Measurements
from evaluator.quality import Measures
from evaluator.samples import Sample
from schemes.arrays import Ints, Keys
from schemes.contract import Text
from schemes.replies import Trace


@dataclass(frozen=True, eq=False, repr=False)
class Unmarked:
    """The model's own replies, one a prompt."""

    tokens: dict[str, list[Ints]]  # By condition, without those whose attack failed.
    traces: list[Trace]  # Of the first replies.
    attacks: dict[str, Fidelity]


@dataclass(frozen=True, eq=False, repr=False)
class Generated:
    """The costly half of an evaluation. Schemes that differ only in their detector can share it."""

    true_keys: Keys
    tokens: dict[str, dict[int, Ints]]  # By condition, then by key number × prompts + prompt number.
    measures: list[Measures]  # By key.
    attacks: dict[str, Fidelity]
    control_traces: list[Trace]
    true_traces: list[Trace]
    first_key_traces: list[Trace]  # Of its replies to the main prompts, if forgery is measured.
    samples: list[Sample]
    read: dict[str, list[Text]]  # The same texts with the model's signals, for the conditions read so far.


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What was measured, and the private material that the verifier's controls test it with."""

    measurements: Measurements
    control_traces: list[Trace] = field(repr=False)  # Each under a fresh key.
    true_traces: list[Trace] = field(repr=False)  # A random sample of those under the true keys.
    scored: list[Scored] = field(repr=False)  # In the order that the detectors saw them.
