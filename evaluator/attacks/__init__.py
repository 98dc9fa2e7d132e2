"""Edits that try to remove a watermark and keep the text."""

from collections.abc import Callable, Sequence

from evaluator.attacks.base import Attack
from evaluator.attacks.languages import language_named
from evaluator.attacks.local import local_paraphraser, local_translator
from evaluator.attacks.masked import MaskedSubstitution
from evaluator.attacks.mixing import Dilution
from evaluator.attacks.rewriting import Rewriting
from evaluator.attacks.words import Deletion, PluggedIn, Substitution
from evaluator.attacks.writers import Remote, Rewrite
from evaluator.cache import Cache
from evaluator.engines.pool import EnginePool
from evaluator.plugins import Plugin
from evaluator.protocol import Protocol
from schemes.errors import BadInput

_TARGETED_SHARE = 0.25


def build_attack(
    entry: str,
    protocol: Protocol,
    engines: EnginePool,
    rewrite: Rewrite | None,
    cache: Cache,
    human_texts: Callable[[], Sequence[str]],
) -> Attack:
    """One entry of the protocol's `attacks`. Only the models and texts that it needs are looked up."""
    language, engine_for = language_named(protocol.language).name, engines.attacker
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
        case "masked_substitution":
            return MaskedSubstitution(engines.masked, protocol.edited_share)
        case "targeted_substitution":
            return MaskedSubstitution(engines.masked, _TARGETED_SHARE, engines.generator)
        case "dilution":
            return Dilution(human_texts())
    return PluggedIn(Plugin(entry, "attack"))
