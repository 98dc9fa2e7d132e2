"""Measures schemes on a bank: by planting where that is exact, and otherwise by generating."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from evaluator.detection import TextToScore, score
from evaluator.engines.base import unwatermarked
from evaluator.fidelity import Fidelity
from evaluator.forgery.measuring import Forgeries
from evaluator.intervals import rate
from evaluator.metrics import Method
from evaluator.pipeline import Evaluator
from evaluator.screening.bank import Bank, Shard
from evaluator.screening.outcomes import STORED, Outcomes
from evaluator.screening.repetition import Repetition
from evaluator.screening.replay import probe
from schemes.arrays import Floats, Ints, Keys
from schemes.components.planting import Inexact, Plantable
from schemes.contract import Text
from schemes.errors import BadInput
from schemes.loading import instantiate
from schemes.progress import Progress, silent
from schemes.replies import Trace
from schemes.runner import LocalRunner, Runner, blaming_the_scheme
from schemes.secret import Secret
from schemes.spec import CODE_FILE, SchemeSpec
from schemes.views import Searching
from schemes.windows import searched

DRAWS = 8  # Of the keyed values, for each reply. With more, nearly all the noise that is left comes from the replies.
_DECOYS = 15


class Lab:
    """All schemes meet the same prompts, keys and luck, which `secret` fixes, so their differences are paired.

    `open_worker` starts a scheme in a worker. Code runs only there, unless the lab `trusts` it. `size` is the least
    that the bank will hold, if that is known. `hashing_secret` is the workers', since a reply that one of them
    marks may be detected here.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        secret: Secret,
        progress: Progress = silent,
        open_worker: Callable[[SchemeSpec], Runner] | None = None,
        size: int | None = None,
        trusts: bool = False,
        hashing_secret: bytes = b"",
    ) -> None:
        self.evaluator, self._secret, self._progress, self._open_worker = evaluator, secret, progress, open_worker
        self._size, self._trusts, self._hashing_secret = size, trusts, hashing_secret
        self.repetition = Repetition(evaluator, secret.child("repetition"), self.open, self.open_here)

    @cached_property
    def bank(self) -> Bank:
        """Replies to every prompt in turn, with the protocol's attacks."""
        own = self.evaluator
        return Bank(
            own.workload, own.workload.all_prompts, own.attacks, own.cache, own.secret.child("bank"), self._size
        )

    def prepare(self, replies: int) -> None:
        """Make sure that the bank holds so many replies."""
        for _ in self.bank.unwatermarked(replies):
            pass

    def obstacle(self, spec: SchemeSpec) -> str | None:
        """Why planting would not be exact for this scheme, as a sentence. None if it would."""
        if CODE_FILE in spec.files:
            return _refusal(spec, "it is Python code, which has no planting rules")
        if spec.has_code and not self._trusts:
            return _refusal(spec, "without --trust its code must stay in the sandbox")
        try:
            _planted(self._load(spec), self._made_up_reply, np.zeros(1, dtype=np.uint64), [], [])
        except Inexact as reason:
            return _refusal(spec, reason)
        return None

    def choose_method(self, specs: Sequence[SchemeSpec], wanted: Method | None = None) -> tuple[Method, list[str]]:
        """One method for all the schemes, and the obstacles if those are why it is not planting."""
        obstacles = [] if wanted == Method.GENERATED else list(filter(None, map(self.obstacle, specs)))
        if obstacles and wanted == Method.PLANTED:
            raise BadInput(f"{' '.join(obstacles)} Use --method generated, or leave --method out.")
        return Method.GENERATED if obstacles else wanted or Method.PLANTED, obstacles

    def measure(self, specs: Sequence[SchemeSpec], replies: int, method: Method) -> list[Outcomes]:
        if method == Method.PLANTED:
            return self.plant(specs, replies)
        return [self.generate(spec, replies) for spec in specs]

    def marked(self, spec: SchemeSpec, replies: int) -> Iterator[Shard]:
        """The shards of a scheme's real replies, each really attacked. Only the first use of a sampler costs that."""
        return self.bank.marked(replies, partial(self.open, spec), self._secret.child("generated"))

    def plant(self, specs: Sequence[SchemeSpec], replies: int, draws: int = DRAWS) -> list[Outcomes]:
        """Each scheme's p-values on the bank's first replies. None of the schemes may have an `obstacle`."""
        schemes, conditions = list(map(self._load, specs)), self.evaluator.protocol.conditions
        tables = np.empty((len(schemes), len(conditions), replies, draws))
        keys, fidelities = self._secret.child("draws").keys(replies * draws).reshape(replies, draws), []
        searches = [self.evaluator.view_of(name) is Searching for name in conditions]
        for shard in self.bank.unwatermarked(replies):
            wanted = [number for number in shard.traces if number < replies]
            texts = {needs: self._texts(shard, needs) for needs in {scheme.needs_model for scheme in schemes}}
            for place, (spec, scheme) in enumerate(zip(specs, schemes, strict=True)):
                try:
                    for number in wanted:
                        own = [by_number.get(number) for by_number in texts[scheme.needs_model]]
                        tables[place, :, number] = _planted(scheme, shard.traces[number], keys[number], own, searches)
                except Inexact as reason:  # `obstacle` tries only one reply.
                    raise BadInput(f"{_refusal(spec, reason)} Use --method generated.") from None
                self._progress("Planting", wanted[0] * len(specs) + (place + 1) * len(wanted), replies * len(specs))
            fidelities.append(shard.attacks)
        return [self._outcomes(table, fidelities) for table in tables]

    def generate(self, spec: SchemeSpec, replies: int) -> Outcomes:
        """The p-values of a scheme's `marked` replies."""
        secret, conditions = self._secret.child("generated"), self.evaluator.protocol.conditions
        keys, table = self.bank.keys(secret), np.full((len(conditions), replies, 1), np.nan)
        tokens: dict[str, list[dict[int, Ints]]] = defaultdict(list)
        fidelities, wrong = [], []
        for shard in self.marked(spec, replies):
            fidelities.append(shard.attacks)
            for name in conditions:
                tokens[name].append(shard.tokens[name])
        for name, p_values in zip(conditions, table, strict=True):
            with self.open_here(spec) as runner:  # A fresh one, which cannot match an attacked text to its clean one.
                to_score = [
                    TextToScore(text, True, number % len(keys), number)
                    for part in tokens[name]
                    for number, text in self._read(part, runner.needs_model).items()
                    if number < replies
                ]
                view = self.evaluator.view_of(name)
                for item in score(runner, name, to_score, keys, _DECOYS, secret.child(name), self._progress, view):
                    p_values[item.prompt_number] = item.p_value
                    wrong.append(np.delete(item.p_values, item.true_index))
        flagged = np.concatenate(wrong) < self.evaluator.protocol.alpha
        alarms = rate(int(flagged.sum()), flagged.size)
        return replace(self._outcomes(table, fidelities), method=Method.GENERATED, false_alarms=alarms)

    def forge(self, spec: SchemeSpec) -> Forgeries:
        """Steal from a scheme's real replies. Only the first use of a sampler costs those."""
        own, secret = self.evaluator, self._secret.child("stolen")
        count = own.protocol.stolen_replies
        bank = Bank(own.workload, own.forging.known_prompts, {}, own.cache, secret, count, one_key=True)
        shards = bank.marked(count, partial(self.open, spec), secret)
        stolen = [trace for shard in shards for trace in shard.traces.values()]
        return own.forging.measure(partial(self.open_here, spec), stolen, self._secret.child("forgery"), spec.has_code)

    def open(self, spec: SchemeSpec) -> Runner:
        """A runner that the model can write with, in whichever process the model is."""
        if self._open_worker and self.evaluator.engine.is_remote:
            return self._open_worker(spec)
        return self.open_here(spec)

    def open_here(self, spec: SchemeSpec) -> Runner:
        """A runner for this process to call. A scheme that holds no code needs no worker."""
        if self._open_worker and spec.has_code and not self._trusts:
            return self._open_worker(spec)
        return LocalRunner(self._load(spec), self._hashing_secret)

    @cached_property
    def _made_up_reply(self) -> Trace:
        return probe(unwatermarked(), len(self.evaluator.engine.vocabulary))[0]

    def _load(self, spec: SchemeSpec) -> Any:
        assert self._trusts or not spec.has_code
        return instantiate(spec, self.evaluator.engine.vocabulary)

    def _texts(self, shard: Shard, needs_model: bool) -> list[dict[int, Text]]:
        return [self._read(shard.tokens[name], needs_model) for name in self.evaluator.protocol.conditions]

    def _read(self, tokens: dict[int, Ints], needs_model: bool) -> dict[int, Text]:
        return dict(zip(tokens, self.evaluator.texts(list(tokens.values()), needs_model), strict=True))

    def _outcomes(self, table: Floats, fidelities: Iterable[dict[str, Fidelity]]) -> Outcomes:
        protocol, fidelities = self.evaluator.protocol, list(fidelities)
        # The smallest that can be stored stands for all below it, so that its logarithm is finite.
        rounded = np.maximum(table, np.finfo(STORED).tiny).astype(STORED).astype(float)
        attacks = {name: Fidelity.of_all([own[name] for own in fidelities]) for name in self.evaluator.attacks}
        p_values = dict(zip(protocol.conditions, rounded, strict=True))
        return Outcomes(p_values, len(self.bank.prompts), protocol.alpha, attacks=attacks)


def _planted(
    scheme: Plantable, reply: Trace, keys: Keys, texts: Sequence[Text | None], searches: Sequence[bool]
) -> list[Floats]:
    """For each version of a reply, its p-value in each draw. One whose attack failed has NaN."""

    def p_values(text: Text | None, search: bool) -> Floats:
        if text is None:
            return np.full(len(keys), np.nan)
        return searched(text, lambda parts: list(map(test, parts))) if search else test(text)

    with blaming_the_scheme("while it was planted", unless=Inexact):
        test = scheme.plant(reply, keys)
        return list(map(p_values, texts, searches, strict=True))


def _refusal(spec: SchemeSpec, reason: object) -> str:
    return f"{spec.name} cannot be planted, since {reason}."
