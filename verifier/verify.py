"""Runs every check that needs no evaluation."""

from collections import defaultdict
from dataclasses import dataclass

from schemes.progress import Progress
from schemes.replies import Trace
from schemes.secret import Secret
from schemes.views import Strict, View, plain
from verifier import bad_keys, given_key, one_step, over_key, purity, trial, whole_reply
from verifier.features import Sums
from verifier.flags import Excess
from verifier.materials import Materials
from verifier.report import Check, Report
from verifier.scheduler import Scheduler, tracked
from verifier.sizes import Sizes
from verifier.stand_in import as_text
from verifier.strata import strata


@dataclass(frozen=True)
class Traits:
    """What a scheme says of itself."""

    needs_model: bool
    multiplier: float
    has_strict_test: bool = False


class Verification:
    """Tests whether one scheme is valid. Any method may raise `SchemeFailure`."""

    def __init__(
        self,
        scheduler: Scheduler,
        materials: Materials,
        sizes: Sizes,
        traits: Traits,
        secret: Secret,
        progress: Progress,
    ) -> None:
        self._scheduler, self._materials, self._sizes, self._traits = scheduler, materials, sizes, traits
        self._secret, self._progress = secret, progress
        self._traces: list[Trace] = []
        self._probes: list[purity.Probe] = []
        self.witnesses: list[purity.Shard] = []  # Answers that the scheme must still give after its evaluation.

    def report(self) -> Report:
        """Run every check, unless the scheme is too slow for them."""
        speed = self.check_speed()
        if not speed.passed:
            return Report([speed])
        distortion = [self.check_one_step(), self.check_whole_reply()]
        over, given, multiplier = self.check_soundness()
        checks = [speed, *distortion, over, given, self.check_purity()]
        return Report(checks, multiplier)

    def check_speed(self) -> Check:
        """Time a short trial, and reject a scheme whose verification would take too long."""
        secret = self._secret.child("trial")
        (token,) = self._scheduler.map(trial.time_sampling, [secret], "generation")
        ((text, key),) = self._scheduler.map(trial.time_detection, [secret], "detection")
        return trial.judge(trial.Pace(token, text, key), self._sizes, len(self._materials.corpus))

    def check_one_step(self) -> Check:
        """Test that a single token, averaged over keys, has the model's distribution."""
        shards = one_step.plan(self._sizes, self._secret.child("one step"))
        results = self._scheduler.map(one_step.run, shards, "generation")
        return one_step.judge(
            list(tracked(results, "Distortion at one step", len(shards), self._progress)), self._sizes
        )

    def check_whole_reply(self) -> Check:
        """Test that a whole reply, averaged over keys, has the model's distribution."""
        first, second = (
            whole_reply.plan(self._sizes, self._materials, self._secret.child("whole reply", half)) for half in (0, 1)
        )
        learned = self._run_replies(first, "Distortion over replies, learning")
        tested = self._run_replies(whole_reply.taught(second, learned), "Distortion over replies, testing")
        return whole_reply.judge(learned + tested)

    def check_soundness(self) -> tuple[Check, Check, float | None]:
        """Test the p-values: over the key, and given a key. Return both checks and the recommended multiplier."""
        counts, worst_text, texts = self._count_false_positives()
        own_replies = [as_text(trace, self._traits.needs_model) for trace in self._traces]
        shards = over_key.plan(self._sizes, self._materials, own_replies, self._secret.child("over key"))
        running = self._scheduler.map(over_key.run, shards, "detection")
        results = list(tracked(running, "Soundness over the key", len(shards), self._progress))
        self._probes += [result.probe for result in results]
        over = over_key.judge(results, self._sizes, worst_text, texts)
        # A multiplier's guarantee starts from soundness over the key.
        multiplier = bad_keys.recommended_multiplier(counts, self._sizes) if over.passed else None
        return over, bad_keys.judge(counts, self._sizes), multiplier

    def multiplier(self) -> float | None:
        """The recommended multiplier alone, for a scheme that is known to be sound over the key."""
        return bad_keys.recommended_multiplier(self._count_false_positives()[0], self._sizes)

    def check_purity(self) -> Check:
        """Test that answers depend only on their inputs. It recomputes some of the other checks', so it comes last."""
        secret = self._secret.child("purity")
        self._progress("Purity", 0, 1)
        baited, recurring = self._bait(secret.child("bait"), plain)
        order = secret.child("sample").rng().permutation(len(self._probes))
        sample = [self._probes[index] for index in order[: purity.MOST_PROBES - len(baited)]]
        shards = purity.plan(baited + sample, recurring + self._traces, secret)
        self.witnesses = purity.plan(sample, self._traces, secret.child("later"))
        if self._traits.has_strict_test:  # Its soundness follows from the first test's, so only this is left to check.
            strict = purity.Shard(
                secret.child("strict"), self._bait(secret.child("strict bait"), Strict)[0], view=Strict
            )
            shards.append(strict)
            self.witnesses.append(strict)
        check = purity.judge(list(self._scheduler.map(purity.run, shards, "fresh")))
        self._progress("Purity", 1, 1)
        return check

    def _bait(self, secret: Secret, view: View) -> tuple[list[purity.Probe], list[Trace]]:
        (found,) = self._scheduler.map(purity.bait, [(secret, self._sizes.reply_tokens, view)], "generation")
        return found

    def _run_replies(self, shards: list[whole_reply.Shard], task: str) -> Sums:
        total = None
        for result in tracked(
            self._scheduler.map(whole_reply.run, shards, "generation"), task, len(shards), self._progress
        ):
            total = result.sums if total is None else total + result.sums
            self._traces += result.kept
        assert total is not None
        return total

    def _count_false_positives(self) -> tuple[bad_keys.ByStratum, Excess, int]:
        secret = self._secret.child("given key")
        layers = strata(self._sizes, self._materials, secret.child("strata"))
        shards = given_key.plan(layers, self._sizes, self._traits.multiplier, secret)
        total = given_key.count_shards(layers, self._sizes)
        counts: dict[str, dict[str, given_key.Counts]] = defaultdict(dict)
        excesses = []
        for result in tracked(
            self._scheduler.map(given_key.run, shards, "detection"), "Soundness given a key", total, self._progress
        ):
            earlier = counts[result.stratum].get(result.domain)
            counts[result.stratum][result.domain] = result.counts if earlier is None else earlier + result.counts
            excesses.append(result.worst_text)
            self._probes += [result.probe] if result.probe else []
        return counts, min(excesses, key=lambda excess: excess.p_value), sum(len(layer.selection) for layer in layers)
