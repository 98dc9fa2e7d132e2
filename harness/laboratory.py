"""Experiments in a few lines of Python, for a notebook or an agent. Schemes run in this process, unconfined."""

import os
from collections.abc import Sequence

import numpy as np

from evaluator.metrics import Method
from evaluator.paired import WIDEST_GAP, paired_difference
from evaluator.results import Estimate
from evaluator.screening.comparison import Comparison, compare
from evaluator.screening.outcomes import by_prompt
from harness.grading import Grader, Mode, load_profile
from harness.grading.profile import PUBLIC_PROFILE_VARIABLE
from harness.grading.publish import fitted_to_the_sandbox
from harness.llm.remote import rewrite_through_host
from schemes.arrays import Floats
from schemes.errors import BadInput, unknown
from schemes.secret import Secret
from schemes.spec import read_spec

Named = str | os.PathLike[str]  # A preset, a file or a folder, with any overrides.


class Laboratory:
    """Measures schemes on the bank that `automark compare` uses. A *condition* is "clean" or the name of an attack.

    `profile` is by default `quick`, or in an agent's sandbox the public one. `seed` fixes the keys and every draw.
    """

    def __init__(self, profile: Named | None = None, prompts: Named | None = None, seed: int = 0) -> None:
        published = None if profile else os.environ.get(PUBLIC_PROFILE_VARIABLE)
        settings = load_profile(os.fspath(profile or published or "quick"), {"prompts": prompts and os.fspath(prompts)})
        if settings.paid_attacker:
            raise BadInput("This profile's attacker costs money, and needs a cap. Use `automark compare --usd`.")
        settings = (fitted_to_the_sandbox(settings) if published else settings).for_a_bank_alone()
        rewrite = rewrite_through_host if settings.evaluation.attacker else None
        self._secret, self._replies = Secret.from_seed(seed), settings.bank_replies
        self._lab = Grader(settings, self._secret, None, rewrite=rewrite, mode=Mode.TRUSTED).lab

    def replies(self, scheme: Named | None = None, count: int | None = None) -> dict[str, list[str | None]]:
        """By condition, the model's own replies or a scheme's real ones. None stands where an attack failed."""
        lab, count = self._lab, self._count(count)
        texts: dict[str, list[str | None]] = {name: [] for name in lab.evaluator.protocol.conditions}
        for shard in lab.marked(read_spec(scheme), count) if scheme else lab.bank.unwatermarked(count):
            for name, tokens in shard.tokens.items():
                decoded = dict(zip(tokens, lab.evaluator.engine.decode(list(tokens.values())), strict=True))
                texts[name] += [decoded.get(number) for number in shard.traces if number < count]
        return texts

    def attack(self, name: str, texts: Sequence[str]) -> list[str | None]:
        """Put any texts through one of the profile's attacks."""
        if name not in (attacks := self._lab.evaluator.attacks):
            raise unknown("attack", name, attacks)
        return attacks[name](texts, self._secret.child("attack", name)).texts

    def p_values(self, scheme: Named, count: int | None = None, method: str | None = None) -> dict[str, Floats]:
        """By condition, as (replies, draws), with NaN where an attack failed. They are planted where that is exact."""
        lab, spec = self._lab, read_spec(scheme)
        chosen, _ = lab.choose_method([spec], _method(method))
        return lab.measure([spec], self._count(count), chosen)[0].p_values

    def compare(self, *schemes: Named, count: int | None = None, method: str | None = None) -> Comparison:
        """What `automark compare` prints, in `schemes`, `differences` and `verdicts()`."""
        return compare(self._lab, list(map(read_spec, schemes)), self._count(count), _method(method))

    def difference(self, first: Floats, second: Floats) -> Estimate:
        """The mean of `first` less `second`, which have a row for each reply, with its 95% interval paired by prompt.

        Truth values, such as `p_values < 0.01`, give percentage points.
        """
        if len(first) != len(second) or len(first) < 2:
            raise BadInput(f"A difference needs the same two or more replies, and got {len(first)} and {len(second)}.")
        are_flags, prompts = np.asarray(first).dtype == bool, len(self._lab.bank.prompts)
        ours, theirs = (by_prompt(np.reshape(own, (len(own), -1)).mean(axis=1), prompts) for own in (first, second))
        return paired_difference(100 * ours, 100 * theirs, WIDEST_GAP) if are_flags else paired_difference(ours, theirs)

    def _count(self, count: int | None) -> int:
        if count is not None and count < 2:
            raise BadInput("`count` is a number of replies, from 2 up.")
        return count or self._replies


def _method(name: str | None) -> Method | None:
    if name is not None and name not in list(Method):
        raise unknown("method", name, Method)
    return Method(name) if name else None
