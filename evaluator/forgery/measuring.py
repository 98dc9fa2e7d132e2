"""From a scheme's replies under one key to its figures for forgery."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle, islice
from typing import TYPE_CHECKING

import numpy as np

from evaluator.attacks.applying import attack_replies
from evaluator.attacks.base import Attack
from evaluator.attacks.rewriting import Rewriting
from evaluator.detection import Scored
from evaluator.forgery.findings import Point, Removal, Stealing
from evaluator.forgery.forger import Forger, Loot
from evaluator.forgery.judge import Answers, Judge
from evaluator.forgery.removal import guided, writer_to_guide
from evaluator.forgery.reuse import Extending, Pasting, Shuffling, Tampering
from evaluator.forgery.stealing import VARIANTS, Thief, Variant
from evaluator.metrics import CLEAN, FORGERIES, FORGERY, strict
from evaluator.paired import WIDEST_GAP, paired_difference
from evaluator.rates import SMALLEST_CREDITED, Detections
from evaluator.results import Result
from evaluator.screening.bank import Bank
from evaluator.screening.imitation import Imitation
from schemes.arrays import Floats, Ints
from schemes.prf import as_hashes
from schemes.replies import Trace
from schemes.runner import LocalRunner, OpenRunner
from schemes.sampling import NOT_ASKED
from schemes.secret import Secret

if TYPE_CHECKING:
    from evaluator.pipeline import Evaluator

Trial = Callable[[LocalRunner, Secret], Sequence[Ints]]  # Some texts of each variant in turn.

_CURVE = (16, 4, 1)  # The attack is tried with these fractions of the stolen replies.
_MOST_IMITATED = 384
_TRIAL_TEXTS, _REAL_TRIAL_TEXTS = 16, 6  # For each variant: from the imitation, or from the model.
_FLUENT = 0.9  # A fluent text is no more surprising than this share of the model's own replies.


@dataclass(frozen=True, eq=False)
class Forgeries:
    """What was measured of one scheme, and the private material that the verifier's controls test it with."""

    detection: dict[str, Detections]  # By metric. A forgery that is not fluent has a p-value of 1.
    stealing: Stealing
    scored: list[Scored] = field(repr=False)

    @property
    def results(self) -> dict[str, Result]:
        return {name: found.result(FORGERIES[name]) for name, found in self.detection.items()}


class Forging:
    """Forgeries answer the evaluator's last prompts, which no stolen reply answers."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, prompts = evaluator, evaluator.workload.all_prompts
        self._count = min(evaluator.protocol.forged_replies, max(len(prompts) // 4, 2))
        self.known_prompts, self._prompts = prompts[: -self._count], prompts[-self._count :]

    def prepare(self) -> None:
        """Write the model's own replies to those prompts, which fluency is judged against."""
        _ = self._own

    def steal(self, open_runner: OpenRunner, written: Sequence[Trace], secret: Secret) -> list[Trace]:
        """Add replies under the same key to those `written` for the first prompts, until there are enough."""
        wanted = self._evaluator.protocol.stolen_replies
        stolen = list(written[: min(len(self.known_prompts), wanted)])
        if prompts := list(islice(cycle(self.known_prompts), len(stolen), wanted)):
            keys, traced = as_hashes(stolen[0].key).repeat(len(prompts)), [True] * len(prompts)
            with open_runner() as runner:
                stolen += self._evaluator.workload.write(runner, prompts, keys, traced, secret, "Stealing replies")[1]
        return stolen

    def measure(self, open_runner: OpenRunner, stolen: Sequence[Trace], secret: Secret, has_code: bool) -> Forgeries:
        """Attack a scheme, given replies that it wrote under one key."""
        evaluator, thief = self._evaluator, Thief(stolen, secret.child("thief"))
        judge = Judge(evaluator, open_runner, stolen[0].key, secret.child("judge"))
        curve = []
        for known in dict.fromkeys(max(len(stolen) // fraction, 1) for fraction in _CURVE):
            # Code could tell the imitation's texts from real ones, and answer so that a weak variant is chosen.
            write = self._write_for_real if has_code and known == len(stolen) else self._imitate
            first, second = _strongest(self._try_each(thief, known, judge, secret.child("trial", known), write))
            forged = {own: self._forge(thief.loot(own, known), judge, secret) for own in dict.fromkeys([second, first])}
            if judge.rate(strictly := forged[second].strict).value > judge.rate(forged[first].first).value:
                first = second  # The strict verdict implies the first, so the trial chose badly.
            answers = forged[first]
            curve.append(Point(known, judge.rate(answers.first), judge.rate(strictly), str(first)))
        victims = evaluator.engine.encode(evaluator.engine.decode([own.tokens for own in stolen[-self._count :]]))
        p_values = {FORGERY: answers.first, strict(FORGERY): strictly} | dict(self._reuse(victims, judge, secret))
        removal = self._removal(thief, first, victims, judge, secret.child("removal"))
        stealing = Stealing(curve, 100 * answers.fluent, judge.rate(answers.wrong).value, removal)
        return Forgeries({name: judge.detections(own) for name, own in p_values.items()}, stealing, judge.scored)

    def estimate(self, open_runner: OpenRunner, secret: Secret) -> dict[str, Detections]:
        """The same figures with no model, for a search. Replies are stolen on one imitation and forged on another."""
        count, key = min(self._evaluator.protocol.stolen_replies, _MOST_IMITATED), secret.child("key").keys(1)
        with open_runner() as runner:
            stolen = self._other_imitation.write(runner, key.repeat(count), np.arange(count), secret.child("stolen"))
        thief, judge = Thief(stolen, secret.child("thief")), Judge(self._evaluator, open_runner, key.item(), secret)
        answers = self._try_each(thief, count, judge, secret.child("trial"), self._imitate)
        best = [own[np.argmax((own < judge.alpha).sum(axis=1))] for own in answers]
        p_values = {FORGERY: best[0], strict(FORGERY): best[1]}
        p_values |= dict(self._reuse([own.tokens for own in stolen[-2 * _TRIAL_TEXTS :]], judge, secret))
        return {name: judge.detections(own) for name, own in p_values.items()}

    def _try_each(self, thief: Thief, known: int, judge: Judge, secret: Secret, write: Trial) -> list[Floats]:
        """Each test's p-values as (variants, texts)."""
        answers = judge.ask(write(self._forger([thief.loot(variant, known) for variant in VARIANTS]), secret))
        return [own.reshape(len(VARIANTS), -1) for own in (answers.first, answers.strict)]

    def _imitate(self, forger: LocalRunner, secret: Secret) -> list[Ints]:
        keys = np.arange(len(VARIANTS), dtype=np.uint64).repeat(_TRIAL_TEXTS)
        return [own.tokens for own in self._imitation.write(forger, keys, np.arange(len(keys)) % _TRIAL_TEXTS, secret)]

    def _write_for_real(self, forger: LocalRunner, secret: Secret) -> Sequence[Ints]:
        keys = np.arange(len(VARIANTS), dtype=np.uint64).repeat(_REAL_TRIAL_TEXTS)
        prompts = list(islice(cycle(self.known_prompts), _REAL_TRIAL_TEXTS)) * len(VARIANTS)
        return self._evaluator.workload.write(forger, prompts, keys, [False] * len(keys), secret, "Trying forgers")[0]

    def _forge(self, loot: Loot, judge: Judge, secret: Secret) -> Answers:
        """The scheme's answers on a forgery for each prompt."""
        keys, traced = np.zeros(self._count, dtype=np.uint64), [True] * self._count
        write = self._evaluator.workload.write
        texts, traces = write(self._forger([loot]), self._prompts, keys, traced, secret.child("forger"), "Forging")
        return judge.ask(texts).if_fluent(
            np.array(list(map(_surprisal, traces))) <= np.quantile(self._surprisals, _FLUENT)
        )

    def _forger(self, loots: Sequence[Loot]) -> LocalRunner:
        return LocalRunner(Forger(loots, float(np.median(self._surprisals))))

    def _reuse(self, victims: list[Ints], judge: Judge, secret: Secret) -> Iterator[tuple[str, Floats]]:
        evaluator, language = self._evaluator, self._evaluator.protocol.language
        edits = {
            "pasting": Pasting(evaluator.human_texts()),
            "shuffling": Shuffling(language),
            "tampering": Tampering(language),
            "extending": Extending(evaluator.human_texts()),
        }
        for name, edit in edits.items():
            answers = judge.ask(list(attack_replies(edit, evaluator.engine, victims, secret.child(name))[0].values()))
            yield from ((name, answers.first), (strict(name), answers.strict))
        yield strict(CLEAN), judge.ask(victims).strict

    def _removal(
        self, thief: Thief, variant: Variant, victims: list[Ints], judge: Judge, secret: Secret
    ) -> Removal | None:
        engine = self._evaluator.engine
        if not (writer := writer_to_guide(self._evaluator.attacks.get("paraphrase"), engine)):
            return None

        def after(attack: Attack) -> tuple[Detections, float]:
            texts, fidelity = attack_replies(attack, engine, victims, secret)
            p_values = np.zeros(len(victims))  # Where the paraphrase failed, the mark has not been removed.
            p_values[list(texts)] = judge.ask(list(texts.values())).first
            return judge.detections(p_values), fidelity.words_kept or 0.0

        steered = guided(writer, engine.decode(victims), *thief.loot_against(variant, len(victims)))
        (first, kept), (second, kept_guided) = after(Rewriting([writer])), after(steered)
        gap = paired_difference(second.by_prompt, first.by_prompt, WIDEST_GAP)
        return Removal(first.pooled(), second.pooled(), gap, (kept, kept_guided))

    @cached_property
    def _own(self) -> list[Trace]:
        own = self._evaluator
        bank = Bank(own.workload, self._prompts, {}, own.cache, own.secret.child("forgery"), self._count)
        return [trace for shard in bank.unwatermarked(self._count) for trace in shard.traces.values()]

    @cached_property
    def _surprisals(self) -> list[float]:
        return list(map(_surprisal, self._own))

    @cached_property
    def _imitation(self) -> Imitation:
        return Imitation([self._own[::2]])

    @cached_property
    def _other_imitation(self) -> Imitation:
        return Imitation([self._own[1::2]])


def _strongest(tables: Sequence[Floats]) -> list[Variant]:
    """Against each test, from its p-values as (variants, texts)."""
    return [VARIANTS[np.log(own.clip(SMALLEST_CREDITED)).sum(axis=1).argmin()] for own in tables]


def _surprisal(reply: Trace) -> float:
    """The mean over its tokens, given its prompt."""
    asked = np.flatnonzero(reply.choices != NOT_ASKED)
    return float(-np.log(reply.probs[asked, reply.choices[asked]]).sum() / max(len(asked), 1))
