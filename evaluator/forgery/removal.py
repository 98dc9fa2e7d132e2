"""A paraphraser that steers away from stolen scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evaluator.attacks.base import Attack
from evaluator.attacks.local import ChatWriter
from evaluator.attacks.pieces import split_pieces
from evaluator.attacks.rewriting import Rewriting
from evaluator.engines.base import Engine, Job
from evaluator.forgery.forger import Loot, Remover
from schemes.arrays import Ints
from schemes.runner import LocalRunner
from schemes.sampling import Sampling


@dataclass(frozen=True)
class _GuidedWriter(ChatWriter):
    remover: Remover
    keys: Mapping[str, int]  # Each sentence's, which picks its scores.

    def complete(self, texts: list[str], jobs: list[Job], sampling: Sampling) -> list[Ints]:
        keyed = [replace(job, key=self.keys[text]) for text, job in zip(texts, jobs, strict=True)]
        return self.engine.complete(keyed, sampling, self.task, LocalRunner(self.remover))


def writer_to_guide(paraphrase: Attack | None, model: Engine) -> ChatWriter | None:
    """The attack's writer, if scores for the model's tokens mean the same to it."""
    writer = paraphrase.writers[0] if isinstance(paraphrase, Rewriting) else None
    return writer if isinstance(writer, ChatWriter) and writer.engine.vocabulary == model.vocabulary else None


def guided(writer: ChatWriter, texts: Sequence[str], loots: Sequence[Loot], keys: Sequence[int]) -> Attack:
    """The attack for these texts. `keys` says which of the `loots` is each one's."""
    pieces = (split_pieces(text, writer.longest_piece) for text in texts)
    by_piece = {piece.strip(): key for own, key in zip(pieces, keys, strict=True) for piece in own}
    return Rewriting([_GuidedWriter(**vars(writer), remover=Remover(loots), keys=by_piece)])
