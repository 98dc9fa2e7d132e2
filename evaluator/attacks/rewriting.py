"""Attacks that pass a text through one or more models. A failed rewrite never stands in as a result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evaluator.attacks.base import Attack, Attacked, words
from evaluator.attacks.pieces import split_pieces
from evaluator.attacks.writers import Writer
from schemes.secret import Secret

ATTEMPTS = 3
MOST_STRETCH = 2  # A rewrite that is this many times shorter or longer is a refusal, a summary or a ramble.


@dataclass(frozen=True)
class Rewriting(Attack):
    """A piece that keeps failing is dropped, never kept as it was, so a scheme gains nothing from the failure."""

    writers: Sequence[Writer]
    costly = True

    @property
    def identity(self) -> list[Any]:
        return [writer.identity for writer in self.writers]

    def __call__(self, texts: Sequence[str], secret: Secret) -> Attacked:
        longest = self.writers[0].longest_piece
        split = [split_pieces(text, longest) if longest else [text] for text in texts]
        pieces = {(text, place): piece for text, own in enumerate(split) for place, piece in enumerate(own)}
        current, retries = {name: piece.strip() for name, piece in pieces.items() if words(piece)}, 0
        for number, writer in enumerate(self.writers):
            waiting, current = current, {}
            for attempt in range(ATTEMPTS):
                if not waiting:
                    break
                retries += len(waiting) if attempt else 0
                written = writer.write(list(waiting.values()), attempt, secret.child(number, attempt))
                for (name, old), new in zip(list(waiting.items()), written, strict=True):
                    if new is not None and _is_rewrite(old, new := new.strip()):
                        current[name] = new
                        del waiting[name]
        joined = [""] * len(texts)
        for name, new in sorted(current.items()):
            joined[name[0]] += new + pieces[name][len(pieces[name].rstrip()) :]
        results = [new if new and _about_as_long(old, new) else None for old, new in zip(texts, joined, strict=True)]
        return Attacked(results, retries, len(pieces) - len(current) if longest else 0)


def _is_rewrite(old: str, new: str) -> bool:
    """A copy is no rewrite, even with something added."""
    return bool(words(new)) and _about_as_long(old, new) and " ".join(words(old)) not in " ".join(words(new))


def _about_as_long(old: str, new: str) -> bool:
    """In bytes, which unlike words and characters compare between English, French and Chinese."""
    shorter, longer = sorted(len(text.strip().encode()) for text in (old, new))
    return longer <= MOST_STRETCH * shorter
