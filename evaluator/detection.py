"""Scores texts with the true key hidden among decoys."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from schemes.arrays import Floats, Ints, Keys
from schemes.contract import Text
from schemes.progress import Progress
from schemes.runner import Runner
from schemes.secret import Secret
from schemes.views import View, plain

_TEXTS_A_CALL = 64


class TextToScore(NamedTuple):
    """A text to score. An unwatermarked one is scored under a true key too."""

    text: Text
    marked: bool
    key_number: int
    prompt_number: int


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """A text as the detector saw it, and what the detector said. It is private."""

    text: Text
    marked: bool
    key_number: int
    prompt_number: int
    condition: str
    keys: Keys
    p_values: Floats
    true_index: int  # Every other key is a decoy, used for this text alone.
    view: View  # The test that gave the p-values.

    @property
    def p_value(self) -> float:
        return float(self.p_values[self.true_index])


def shuffled(count: int, secret: Secret) -> Ints:
    """The numbers below `count`, in an order that the secret fixes."""
    return np.argsort(secret.keys(count))


def score(
    runner: Runner,
    condition: str,
    to_score: Sequence[TextToScore],
    true_keys: Keys,
    decoys: int,
    secret: Secret,
    progress: Progress,
    view: View = plain,
) -> list[Scored]:
    """Get each text's p-values under its true key and `decoys` fresh ones.

    Neither the order of the texts nor the order of their keys tells the detector which are which.
    """
    to_score = [to_score[index] for index in shuffled(len(to_score), secret.child("order"))]
    keys = secret.child("decoys").keys(len(to_score) * (decoys + 1)).reshape(len(to_score), decoys + 1)
    places = (secret.child("places").keys(len(to_score)) % (decoys + 1)).tolist()
    keys[np.arange(len(to_score)), places] = true_keys[[item.key_number for item in to_score]]
    p_values: list[Floats] = []
    for start in range(0, len(to_score), _TEXTS_A_CALL):
        part = slice(start, start + _TEXTS_A_CALL)
        p_values += view(runner).detect([item.text for item in to_score[part]], list(keys[part]))
        progress(f"Detecting: {condition}", len(p_values), len(to_score))
    rows = zip(to_score, keys, p_values, places, strict=True)
    return [
        Scored(**item._asdict(), condition=condition, keys=own_keys, p_values=own_p, true_index=place, view=view)
        for item, own_keys, own_p, place in rows
    ]


def marked_texts(numbers: Iterable[int], texts: Iterable[Text], replies_a_key: int) -> list[TextToScore]:
    """Prepare marked replies for `score`. They are numbered key after key."""
    return [TextToScore(text, True, *divmod(n, replies_a_key)) for n, text in zip(numbers, texts, strict=True)]


def marked_p_values(scored: Iterable[Scored], keys: int, replies_a_key: int) -> Floats:
    """The true keys' p-values as (keys, replies), with NaN for a reply that was not scored."""
    p_values = np.full((keys, replies_a_key), np.nan)
    for item in scored:
        if item.marked:
            p_values[item.key_number, item.prompt_number] = item.p_value
    return p_values
