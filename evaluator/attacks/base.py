"""What an attack is, and how far it changed its texts."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evaluator.fidelity import Fidelity
from schemes.secret import Secret
from schemes.views import plain


@dataclass(frozen=True)
class Attacked:
    texts: list[str | None] = field(repr=False)  # None where the attack failed.
    retries: int = 0
    dropped_pieces: int = 0  # Sentences left out of their text, because no attempt to rewrite them would do.


class Attack(ABC):
    """Edits texts to remove a watermark. All its randomness comes from the secret that it is called with."""

    costly = False  # Whether it needs a model.
    view = staticmethod(plain)  # How the texts that it made are tested.

    @property
    @abstractmethod
    def identity(self) -> list[Any]:
        """All that the results depend on, beside the texts and the secret."""

    @abstractmethod
    def __call__(self, texts: Sequence[str], secret: Secret) -> Attacked: ...


def words(text: str) -> list[str]:
    """Without case or punctuation. A Chinese character counts as a word."""
    return re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", text.casefold())


def fidelity(originals: Sequence[str], attacked: Attacked) -> Fidelity:
    pairs = [(words(old), words(new)) for old, new in zip(originals, attacked.texts, strict=True) if new is not None]
    before = sum(len(old) for old, _ in pairs)
    kept = sum((Counter(old) & Counter(new)).total() for old, new in pairs)
    return Fidelity(
        texts=len(originals),
        failed=len(originals) - len(pairs),
        retries=attacked.retries,
        dropped_pieces=attacked.dropped_pieces,
        words_kept=100 * kept / before if before else None,
        length_change=100 * sum(len(new) for _, new in pairs) / before - 100 if before else None,
    )
