"""For whom a grader works."""

from enum import Enum, auto


class Mode(Enum):
    """How much a grader keeps from a scheme and its author. Each mode keeps less than the one before."""

    CAMPAIGN = auto()  # The data and the materials are secret, and half of the data is set aside for agents.
    STANDALONE = auto()  # All the data, and materials that every run shares. The secret only picks keys and draws.
    PUBLIC = auto()  # Also, a result says why a check failed, and what the scheme said when it crashed.
    TRUSTED = auto()  # Also, the scheme's code runs unconfined.

    @property
    def is_public(self) -> bool:
        return self in (Mode.PUBLIC, Mode.TRUSTED)
