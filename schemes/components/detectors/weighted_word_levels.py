from typing import Any

import numpy as np

from schemes.arrays import Flags, Floats
from schemes.components.addressing import Evidence
from schemes.components.detectors.word_levels import WordLevels

_LEAST_SHARE, _NATS_FOR_ALL = 0.2, 3.0


class WeightedWordLevels(WordLevels):
    """`word-levels`, where a token that the model expects counts down to a fifth: it would have won with any score."""

    name = "weighted-word-levels"
    needs_model = True

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{}]

    def worth(self, evidence: Evidence, continues: Flags) -> Floats:
        surprisals = -evidence.text.signal("logprobs")[evidence.positions]
        return super().worth(evidence, continues) * np.interp(surprisals, [0, _NATS_FOR_ALL], [_LEAST_SHARE, 1])
