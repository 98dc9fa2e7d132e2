"""The arrays that verification works on. The verifier never sees a model or a string of text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from schemes.contract import Text
from verifier.stand_in import StandIn


@dataclass(frozen=True, eq=False)
class Materials:
    """The texts and the stand-in model that a scheme is tested on.

    If the scheme needs the model, every text carries its signals.
    """

    corpus: Sequence[Text]  # Distinct human passages, domain after domain.
    domains: Mapping[str, int]  # How many passages each domain has, in that order.
    replies: Mapping[str, Sequence[Text]]  # Unwatermarked, one a prompt: `clean`, and after each attack.
    odd_texts: Mapping[str, Sequence[Text]]  # By kind: looping, templated and so on.
    stand_in: StandIn
