"""Edits that try to remove a watermark and keep the text."""

from collections.abc import Callable

from evaluator.attacks.base import Attack
from evaluator.attacks.rewriting import Rewriting
from evaluator.attacks.words import Deletion, Substitution
from evaluator.attacks.writers import LocalParaphraser, LocalTranslator, Remote, Rewrite
from evaluator.engines.base import Engine
from evaluator.protocol import Protocol
from schemes.errors import BadInput

_TRIP = (("English", "French"), ("French", "English"))


def build_attack(name: str, protocol: Protocol, engine_for: Callable[[str], Engine], rewrite: Rewrite | None) -> Attack:
    """Only the models that this attack needs are looked up."""

    def remote(task: str) -> Remote:
        if rewrite is None or protocol.attacker is None:
            raise BadInput("Set the protocol's `attacker` to the name of the model behind `rewrite`.")
        return Remote(protocol.attacker, task, rewrite)

    match name:
        case "deletion":
            return Deletion(protocol.edited_share)
        case "substitution":
            return Substitution(protocol.edited_share)
        case "back_translation" if rewrite:
            return Rewriting([remote(f"Translate the text below into {target}.") for _, target in _TRIP])
        case "back_translation":
            return Rewriting([LocalTranslator(engine_for(protocol.translator), *leg) for leg in _TRIP])
        case "paraphrase" if rewrite:
            return Rewriting([remote("Paraphrase the text below. Keep its meaning, its language and its length.")])
        case "paraphrase":
            return Rewriting([LocalParaphraser(engine_for(protocol.paraphraser))])
    raise BadInput(f"Unknown attack {name!r}.")
