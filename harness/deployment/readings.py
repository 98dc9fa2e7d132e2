"""A text as the detector reads it: its tokens, each with its place in the text as it was given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.deployment.cleaning import Cleaned
from schemes.arrays import Flags, Ints
from schemes.contract import Text


@dataclass(frozen=True, eq=False)
class Reading:
    text: Text
    encoding: Any  # The `tokenizers.Encoding` behind it.
    cleaned: Cleaned | None = None  # None if it is of the text as it was given.

    def __len__(self) -> int:
        return len(self.text)

    @cached_property
    def bounds(self) -> Ints:
        """The character at which each token starts, and then the end. Of tokens that split one, the first gets it."""
        ends = np.maximum.accumulate([0, *(end for _, end in self.encoding.offsets)], dtype=np.int64)
        return np.append(0, self.cleaned.origins[ends[1:]]) if self.cleaned else ends

    def tokens_within(self, start: int, end: int) -> slice:
        """The tokens that lie within these characters, or reach over the end."""
        return slice(*self.bounds[:-1].searchsorted([start, end]).tolist())

    def shared_with(self, other: Reading) -> Flags:
        """For each token, whether the other reading has it too, at the same place."""
        own, others = ((reading.bounds[:-1] << 32) + reading.text.tokens for reading in (self, other))
        return np.isin(own, others)
