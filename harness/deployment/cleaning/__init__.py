"""Undoes edits that change a text's tokens but not how it reads. It never sees the key, so p-values stay valid."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from harness.deployment.cleaning import characters, look_alikes
from harness.deployment.cleaning.capitals import Capitals
from harness.deployment.cleaning.edits import Edit, apply
from schemes.arrays import Ints


@dataclass(frozen=True, eq=False)
class Cleaned:
    text: str
    origins: Ints  # Where each character, and then the end, lies in the text as it was given.
    changes: Counter[str]  # How many edits of each kind were undone.


class Cleaner:
    """`tokenizer` is a model's name or folder. It tells how words are usually capitalised."""

    def __init__(self, tokenizer: str) -> None:
        # Each step relies on those before it: words are whole only once the invisible characters are gone.
        self._beyond_ascii: dict[str, Callable[[str], Iterable[Edit]]] = {
            "invisible characters": characters.invisible,
            "unusual spaces": characters.unusual_spaces,
            "letter forms": characters.letter_forms,
            "accents": characters.accents,
            "look-alike letters": look_alikes.find,
            "punctuation": characters.punctuation,
        }
        self._anywhere: dict[str, Callable[[str], Iterable[Edit]]] = {
            "control characters": characters.controls,
            "extra spaces": characters.extra_spaces,
            "wrapped lines": characters.wrapped_lines,
            "capitals": Capitals(tokenizer).find,
        }

    def clean(self, text: str) -> Cleaned | None:
        """None if the text needs no cleaning."""
        cleaned = None
        for kind, find in (self._anywhere if text.isascii() else self._beyond_ascii | self._anywhere).items():
            if edits := [edit for edit in find(text) if edit.new != text[edit.start : edit.end]]:
                before = cleaned or Cleaned(text, np.arange(len(text) + 1), Counter())
                text, places = apply(text, edits)
                cleaned = Cleaned(text, before.origins[places], before.changes + Counter({kind: len(edits)}))
        return cleaned
