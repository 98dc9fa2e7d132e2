"""How alike a scheme's replies to one prompt are, under one key: estimated without the model, or measured with it."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from typing import Any

from evaluator.engines.base import unwatermarked
from evaluator.metrics import CLEAN
from evaluator.pipeline import Evaluator
from evaluator.screening.bank import Bank
from evaluator.screening.imitation import Imitation
from evaluator.self_bleu import self_bleu_3
from schemes.arrays import Floats, Ints
from schemes.runner import Runner
from schemes.secret import Secret
from schemes.spec import SchemeSpec

_IMITATED_PROMPTS, _IMITATED_REPLIES = 8, 16
Opener = Callable[[SchemeSpec], Runner]


class Repetition:
    """Its figures are for *groups* of replies. A group answers one prompt under one key."""

    def __init__(self, evaluator: Evaluator, secret: Secret, open_for_model: Opener, open_here: Opener) -> None:
        self._evaluator, self._secret, self._open, self._open_here = evaluator, secret, open_for_model, open_here
        self._imitated_alone = cache(partial(self._imitated, unwatermarked()))

    def prepare(self) -> None:
        """Write the few replies that estimates start from."""
        _ = self._imitation

    def estimate(self, spec: SchemeSpec, groups: int = 16, replies: int = 12) -> Floats:
        """Each group's repetition, on an imitation of the model."""
        with self._open_here(spec) as runner:
            return self._imitated(runner, groups, replies) - self._imitated_alone(groups, replies)

    def measure(self, spec: SchemeSpec, groups: int, replies: int) -> Floats:
        """Each group's repetition, in real replies."""
        return self_bleu_3(self.replies(spec, groups, replies)) - self_bleu_3(self.replies(None, groups, replies))

    def confirm(self, spec: SchemeSpec, replies: int) -> Floats:
        """`measure` for the imitation's prompts, to which the model's own replies are there already."""
        unmarked = [group[:replies] for group in self.replies(None, _IMITATED_PROMPTS, _IMITATED_REPLIES)]
        return self_bleu_3(self.replies(spec, _IMITATED_PROMPTS, replies)) - self_bleu_3(unmarked)

    def replies(self, spec: SchemeSpec | None, groups: int, replies: int) -> list[list[Ints]]:
        """Real replies, group by group. With no scheme, they are the model's own."""
        bank, count = self._bank(groups, replies), groups * replies
        shards = bank.marked(count, partial(self._open, spec), self._secret) if spec else bank.unwatermarked(count)
        return _grouped((shard.tokens[CLEAN] for shard in shards), groups)

    def _imitated(self, runner: Runner, groups: int, replies: int) -> Floats:
        return self_bleu_3(self._imitation.replies(runner, groups, replies, self._secret.child("imitation")))

    @cached_property
    def _imitation(self) -> Imitation:
        shards = self._bank(_IMITATED_PROMPTS, _IMITATED_REPLIES).unwatermarked(_IMITATED_PROMPTS * _IMITATED_REPLIES)
        return Imitation(_grouped((shard.traces for shard in shards), _IMITATED_PROMPTS))

    def _bank(self, groups: int, replies: int) -> Bank:
        own, every = self._evaluator, self._evaluator.workload.all_prompts
        prompts = [every[group % len(every)] for group in range(groups)]
        return Bank(own.workload, prompts, {}, own.cache, own.secret.child("repetition"), groups * replies)


def _grouped(shards: Iterable[dict[int, Any]], groups: int) -> list[list[Any]]:
    """A bank takes its prompts in turn."""
    items = [item for shard in shards for item in shard.values()]
    return [items[group::groups] for group in range(groups)]
