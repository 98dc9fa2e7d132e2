"""The sets of null texts on which a key's false positives are counted.

They look like what the evaluation scores. With the corpus alone, a detector could return 1 on long or human texts.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from schemes.arrays import Ints
from schemes.contract import Text
from schemes.secret import Secret
from verifier.materials import Materials
from verifier.sizes import Sizes

CORPUS = "corpus"
_SHORTEST_CUT = 8


@dataclass(frozen=True, eq=False)
class Selection:
    """Names texts of the materials without holding them."""

    condition: str | None  # Which unwatermarked replies, or None for the corpus.
    rows: Ints
    lengths: Ints  # Each text is cut to at most this.

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: slice | Ints) -> Selection:
        return Selection(self.condition, self.rows[index], self.lengths[index])

    def texts(self, materials: Materials) -> list[Text]:
        source = materials.corpus if self.condition is None else materials.replies[self.condition]
        return [source[row].head(length) for row, length in zip(self.rows.tolist(), self.lengths.tolist(), strict=True)]


@dataclass(frozen=True, eq=False)
class Stratum:
    name: str
    selection: Selection  # Distinct texts, domain after domain.
    domains: Mapping[str, int]
    draws: int  # How many of them each key gets.


def strata(sizes: Sizes, materials: Materials, secret: Secret) -> list[Stratum]:
    rng, pool = secret.rng(), len(materials.corpus)
    whole = Selection(None, np.arange(pool), np.full(pool, sizes.text_tokens))
    result = [Stratum(CORPUS, whole, materials.domains, min(sizes.given_key_texts, pool))]

    def add(name: str, selection: Selection) -> None:
        # A text that came twice would count a key's one false positive twice.
        rows = {text.tokens.tobytes(): row for row, text in enumerate(selection.texts(materials))}
        if rows:
            result.append(Stratum(name, selection[np.array(sorted(rows.values()))], {name: len(rows)}, len(rows)))

    def cut(lengths: list[int] | Ints) -> Selection:
        rows = rng.choice(pool, min(sizes.cut_texts, pool), replace=False)
        return Selection(None, rows, rng.choice(lengths, len(rows)))

    add("corpus cut to any length", cut(np.arange(_SHORTEST_CUT, sizes.text_tokens)))
    for condition, replies in materials.replies.items():
        if lengths := [len(reply) for reply in replies]:
            add(f"corpus cut like replies ({condition})", cut(lengths))
            add(
                f"unwatermarked replies ({condition})", Selection(condition, np.arange(len(replies)), np.array(lengths))
            )
    return result
