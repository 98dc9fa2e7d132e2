"""Puts replies through an attack. Marked replies, unwatermarked ones and an ablation's all go this way."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from evaluator.attacks.base import Attack, Attacked, fidelity
from evaluator.cache import Cache
from evaluator.engines.base import Engine
from evaluator.fidelity import Fidelity
from schemes.arrays import Ints
from schemes.errors import Fault
from schemes.secret import Secret


def attack_replies(
    attack: Attack, engine: Engine, replies: Sequence[Ints], secret: Secret, counted: int | None = None
) -> tuple[dict[int, Ints], Fidelity]:
    """Attack the replies as text, and tokenise them again.

    Gives the tokens by the reply's place, without those on which the attack failed, and how far the attack changed
    the first `counted` replies, by default all.
    """
    texts = engine.decode(replies)
    attacked = attack(texts, secret)
    done = {place: text for place, text in enumerate(attacked.texts) if text is not None}
    tokens = dict(zip(done, engine.encode(list(done.values())), strict=True))
    return tokens, fidelity(texts[:counted], replace(attacked, texts=attacked.texts[:counted]))


@dataclass(frozen=True)
class Cached(Attack):
    """Another attack, with its results kept on disk. Those of a broken attacker are not, so that it can be mended."""

    name: str
    attack: Attack
    cache: Cache

    @property
    def identity(self) -> list[Any]:
        return self.attack.identity

    def __call__(self, texts: Sequence[str], secret: Secret) -> Attacked:
        def worked(found: dict[str, Any]) -> bool:
            return not is_broken(found["texts"].count(None), len(texts))

        dependencies = [self.name, self.identity, texts, secret.fingerprint]
        return Attacked(**self.cache.json("attacked", dependencies, lambda: asdict(self.attack(texts, secret)), worked))


def is_broken(failed: int, texts: int) -> bool:
    """Whether an attack that failed this often is itself at fault."""
    return 2 * failed > texts


def require_working(name: str, found: Fidelity) -> None:
    """Raise a `Fault` if an attack failed on most of the model's own replies."""
    if is_broken(found.failed, found.texts):
        raise Fault(
            f"The {name} attack failed on {found.failed} of {found.texts} unwatermarked replies. Choose an "
            "attacker that can rewrite them, or take it out of `attacks`."
        )
