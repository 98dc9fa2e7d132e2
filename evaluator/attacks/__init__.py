"""Edits that try to remove a watermark and keep the text."""

from collections.abc import Callable

from evaluator.attacks.base import Attack
from evaluator.attacks.languages import language_named
from evaluator.attacks.local import local_paraphraser, local_translator
from evaluator.attacks.rewriting import Rewriting
from evaluator.attacks.words import Deletion, PluggedIn, Substitution
from evaluator.attacks.writers import Remote, Rewrite
from evaluator.cache import Cache
from evaluator.engines.base import Engine
from evaluator.plugins import Plugin
from evaluator.protocol import Protocol
from schemes.errors import BadInput


def build_attack(
    entry: str, protocol: Protocol, engine_for: Callable[[str], Engine], rewrite: Rewrite | None, cache: Cache
) -> Attack:
    """One entry of the protocol's `attacks`. Only the models that it needs are looked up."""
    language = language_named(protocol.language).name
    trip = ((language, "French"), ("French", language))

    def remote(task: str) -> Remote:
        if rewrite is None or protocol.attacker is None:
            raise BadInput("Set the protocol's `attacker` to the name of the model behind `rewrite`.")
        return Remote(protocol.attacker, task, rewrite, cache)

    match entry:
        case "deletion":
            return Deletion(protocol.edited_share, language, protocol.exact_deletion)
        case "substitution":
            return Substitution(protocol.edited_share, language)
        case "back_translation" if rewrite:
            return Rewriting([remote(f"Translate the text below into {target}.") for _, target in trip])
        case "back_translation":
            return Rewriting([local_translator(engine_for(protocol.translator), *leg) for leg in trip])
        case "paraphrase" if rewrite:
            return Rewriting([remote("Paraphrase the text below. Keep its meaning, its language and its length.")])
        case "paraphrase":
            return Rewriting([local_paraphraser(engine_for(protocol.paraphraser), language)])
    return PluggedIn(Plugin(entry, "attack"))
