"""The three stages that a submission passes: the public smoke check, verification and evaluation."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from evaluator.attacks.writers import Rewrite
from evaluator.cache import digest
from evaluator.corpora import read_texts
from evaluator.measurements import Measurements
from evaluator.pipeline import Evaluator
from evaluator.results import Remeasured
from evaluator.screening.lab import Lab
from evaluator.screening.rematch import rematch
from harness.grading.distributed import Machines
from harness.grading.modes import Mode
from harness.grading.own_checks import load_checks, run_check
from harness.grading.passages import pieces
from harness.grading.profile import Profile, Published
from harness.grading.publish import publish
from harness.grading.scheme_under_test import SchemeUnderTest
from harness.grading.sources import OPEN_MATERIALS, Sources
from harness.grading.synthetic import synthetic_materials
from harness.grading.trials import Trials
from harness.results.stages import StageResult
from sandbox import Backend, WorkerLimits, Workers
from schemes.compiled import compile_kernels
from schemes.contract import Text
from schemes.errors import BadInput, SchemeFailure
from schemes.keys import SECRET_BYTES
from schemes.progress import Progress, silent
from schemes.runner import Runner
from schemes.secret import Secret
from schemes.spec import SchemeSpec, read_spec
from verifier import controls, smoke, trial
from verifier.materials import Materials
from verifier.verify import Verification

_SMOKE_PASSAGES = 8
_SLOWEST_DESIGN = 2  # A search may always take a design that is this many times as slow to verify as `default`.


class Grader:
    """Grades schemes under one profile. All its keys and draws derive from `secret`.

    A scheme's failures are results. Stages raise only for bad input and for faults of the machine.
    """

    def __init__(
        self,
        profile: Profile,
        secret: Secret,
        backend: Backend | None,
        label: str = "automark",
        progress: Progress = silent,
        rewrite: Rewrite | None = None,
        *,
        mode: Mode = Mode.CAMPAIGN,
    ) -> None:
        self.profile, self._secret, self._progress, self._public = profile, secret, progress, mode.is_public
        in_campaign = mode == Mode.CAMPAIGN
        self._bank_replies = profile.bank_replies if in_campaign else 0
        # A model in this process serves one thread at a time, and a search may ask for it during a grading.
        self._model_turn = nullcontext() if profile.is_distributed else threading.RLock()
        materials_secret = secret.child("materials") if in_campaign else OPEN_MATERIALS
        self._machines = Machines(profile, backend.name if backend else None, progress)
        self.sources = Sources(profile, materials_secret, in_campaign, progress, rewrite, self._machines)
        self._own_checks = load_checks(profile.checks)
        self._verifying = threading.Lock()  # One verification fills the cores, and a second would slow its timed trial.
        # The trial is only an estimate, so a worker is stopped at twice the time limit.
        limits = WorkerLimits(profile.call_seconds, 2 * profile.verification.seconds)
        hashing_secret = secret.child("hashing").value[:SECRET_BYTES]
        self._workers = Workers(backend, label, limits, mode == Mode.TRUSTED, hashing_secret)
        self._schemes: dict[str, SchemeUnderTest] = {}

    @cached_property
    def protocol_hash(self) -> str:
        """Names the settings, data and secret: results compare only under one hash."""
        sizes = self.profile.verification.model_dump(mode="json", exclude={"seconds"})
        sizes |= {f"check {plugin.name}": plugin.digest for plugin in self._own_checks}
        return digest(
            [sizes, self.sources.corpus_fingerprint, self.sources.evaluator.identity, self._secret.fingerprint]
        )

    @cached_property
    def lab(self) -> Lab:
        """Measures schemes on the bank of this grader's prompts, which in a campaign are the private ones."""
        secret, size = self._secret.child("lab"), self._bank_replies or None
        if self.profile.shared_cache:  # Its shards must be those that the campaign wrote.
            size = self.profile.bank_replies
        return self._lab_on(self.sources.evaluator, secret, size)

    @cached_property
    def trials(self) -> Trials:
        """Measures a search's designs on the public prompts and corpus."""
        profile, sources, secret = self.profile, self.sources, self._secret.child("trials")
        lab = self._lab_on(sources.public_evaluator, secret.child("lab"), profile.search_replies)

        def multiplier(spec: SchemeSpec) -> float | None:
            return self.public_multiplier(spec, self._search_seconds)

        return Trials(lab, profile.search_replies, sources.public_corpus, multiplier, self._model_turn, secret)

    def check(self, needs_corpus: bool = True) -> None:
        """Fail now if a model or the data would fail later."""
        self.sources.evaluator.check()
        _ = needs_corpus and self.sources.corpus
        self._machines.check()

    def close(self) -> None:
        """Give back the GPUs and nodes now, and not when this process ends."""
        self._machines.close()

    def prepare(self) -> None:
        """Build what every grading needs, such as the unwatermarked replies, so that a fault shows early."""
        self.sources.materials(needs_model=False)
        self.lab.prepare(self._bank_replies)

    def prepare_public(self, for_sandboxes: bool) -> None:
        """Build the public bank, and for sandboxes all else that an agent's own `verify` and `evaluate` need."""
        self.trials.prepare()
        if for_sandboxes:
            with self._model_turn:
                self.sources.public_evaluator.prepare()

    def publish(self, folder: Path, cache: Path = Path("/workspace/.cache/automark")) -> Published:
        """Write the public data, the prepared replies and a profile. `cache` is a path inside their sandbox."""
        return publish(self.profile, self.sources, folder, cache)

    def worker_packages(self) -> list[str]:
        """What a scheme may import, besides the standard library."""
        return self._workers.packages()

    def smoke(self, spec: SchemeSpec) -> StageResult:
        """Check in seconds that a scheme runs. It meets no private data, so all that it says can be shown."""
        return self._stage(self._smoke, spec, public=True)

    def verify(self, spec: SchemeSpec) -> StageResult:
        """Check that a scheme is valid."""
        return self._stage(self._verify, spec, self._public)

    def evaluate(self, spec: SchemeSpec, verification: StageResult | None = None) -> StageResult:
        """Measure a scheme. A failed control rejects it, and the result still has its metrics.

        Given the result of its `verification`, by any grader with this secret, the scheme must still say and answer
        what it did then.
        """
        return self._stage(partial(self._evaluate, verification), spec, self._public)

    def rematch(self, specs: Sequence[SchemeSpec]) -> list[Remeasured]:
        """Measure schemes again, on private prompts and keys that no grading has used."""
        (evaluator, fresh), replies = self.sources.fresh_evaluator(), self.profile.rematch_replies
        lab = self._lab_on(evaluator, self._secret.child("rematch"), replies)
        with self._model_turn:
            return list(rematch(lab, specs, replies, fresh, self.profile.evaluation))

    def public_multiplier(self, spec: SchemeSpec, seconds: float | None = None) -> float | None:
        """The multiplier recommended on the public corpus.

        None if none would do, if the scheme is broken, or if verifying it would take longer than `seconds`.
        """
        try:
            with self._public_verification(spec) as screen:
                if screen.check_speed().evidence["seconds"] > (seconds or self.profile.verification.seconds):
                    return None
                return screen.multiplier()
        except SchemeFailure:
            return None

    @cached_property
    def _search_seconds(self) -> float:
        """A fixed limit alone would leave a slow machine's search without any of the good designs."""
        with self._public_verification(read_spec("default")) as screen:
            usual = _SLOWEST_DESIGN * screen.check_speed().evidence["seconds"]
        return float(min(max(self.profile.search_seconds, usual), self.profile.verification.seconds))

    @contextmanager
    def _public_verification(self, spec: SchemeSpec) -> Iterator[Verification]:
        sizes, scheme = self.profile.verification, self._scheme(spec)
        corpus, _ = self.sources.public_corpus.split(sizes.pool(scheme.traits.needs_model), OPEN_MATERIALS)
        materials = self._synthetic(corpus, corpus.domains, scheme)
        with self._verifying, self._machines.scheduler(scheme, materials) as scheduler:
            secret = self._secret.child("screen", spec.hash)
            yield Verification(scheduler, materials, sizes, scheme.traits, secret, silent)

    def _stage(
        self, stage: Callable[[SchemeUnderTest, Secret], StageResult], spec: SchemeSpec, public: bool
    ) -> StageResult:
        try:
            return stage(self._scheme(spec), self._secret.child("grading", spec.hash))
        except SchemeFailure as failure:
            return StageResult.crashed(failure, public)

    def _smoke(self, scheme: SchemeUnderTest, _: Secret) -> StageResult:
        secret, sizes = Secret.fresh(), self.profile.verification
        materials = self._synthetic(self._smoke_texts, {}, scheme)
        with scheme.open() as runner:
            smoke.exercise(runner, materials, secret)
            pace = trial.Pace(
                trial.time_sampling(runner, materials, secret), *trial.time_detection(runner, materials, secret)
            )
        passages = min(len(self.sources.corpus), sizes.pool(scheme.traits.needs_model))
        return StageResult.of([trial.judge(pace, sizes, passages)], public=True)

    def _verify(self, scheme: SchemeUnderTest, secret: Secret) -> StageResult:
        with self._model_turn:
            materials, sizes = self.sources.materials(scheme.traits.needs_model), self.profile.verification
        with self._verifying, self._machines.scheduler(scheme, materials) as scheduler:
            verification = Verification(
                scheduler, materials, sizes, scheme.traits, secret.child("verify"), self._progress
            )
            report = verification.report()
        checks = list(report.checks)
        if checks[0].passed:  # It is fast enough.
            checks += [run_check(plugin, scheme.open, materials, secret.child("own")) for plugin in self._own_checks]
        return StageResult.of(
            checks,
            self._public,
            recommended_multiplier=report.recommended_multiplier,
            witnesses=verification.witnesses if scheme.spec.has_code and report.valid else (),
            **vars(scheme.traits),
        )

    def _evaluate(self, verification: StageResult | None, scheme: SchemeUnderTest, secret: Secret) -> StageResult:
        if verification:
            scheme.require_traits(verification)
        # Code could spell out bits of a key in its metrics, for a later submission to flag everything under that key.
        # So each gets keys of its own. Sharing them would not help comparison, as code can salt its key anyway.
        # Components share their keys and their luck, so those with one sampler write the same replies.
        own = secret if scheme.spec.has_code else self._secret
        with self._model_turn:
            evaluation = self.sources.evaluator.evaluate(
                scheme.open_lazily, own.child("keys"), own.child("evaluate"), scheme.spec.has_code
            )
            measurements = self._with_planted(evaluation.measurements, scheme.spec)
        materials = Materials([], {}, {}, {}, self.sources.stand_in)  # The controls bring their own texts.
        witnesses, sizes = verification.witnesses if verification else (), self.profile.verification
        with self._machines.scheduler(scheme, materials, here=True) as scheduler:
            checks = controls.judge(
                scheduler, materials, evaluation, witnesses, sizes, secret.child("controls"), self._progress
            )
        return StageResult.of(checks, self._public, measurements=measurements, **vars(scheme.traits))

    def _with_planted(self, measurements: Measurements, spec: SchemeSpec) -> Measurements:
        """Code is never planted: it would see which values were drawn for the reply, and could fake its figures."""
        if not self._bank_replies or spec.has_code or self.lab.obstacle(spec):
            return measurements
        (outcomes,) = self.lab.plant([spec], self._bank_replies)
        return replace(measurements, planted=outcomes)

    def _scheme(self, spec: SchemeSpec) -> SchemeUnderTest:
        if spec.has_code and self.profile.ray and self._workers.trust:
            raise BadInput("On a cluster, a scheme's code always runs in a sandbox. Leave out --trust.")
        if spec.hash not in self._schemes:
            compile_kernels(self._progress)
            self._schemes[spec.hash] = SchemeUnderTest(spec, self._workers, self.sources.evaluator.engine.vocabulary)
        return self._schemes[spec.hash]

    def _lab_on(self, evaluator: Evaluator, secret: Secret, size: int | None) -> Lab:
        workers = self._workers
        return Lab(evaluator, secret, self._progress, self._open_lazily, size, workers.trust, workers.secret)

    def _open_lazily(self, spec: SchemeSpec) -> Runner:
        return self._scheme(spec).open_lazily()

    def _synthetic(self, corpus: Sequence[Text], domains: Mapping[str, int], scheme: SchemeUnderTest) -> Materials:
        size = len(self.sources.evaluator.engine.vocabulary)
        return synthetic_materials(corpus, domains, self.profile.evaluation, size, scheme.traits.needs_model)

    @cached_property
    def _smoke_texts(self) -> list[Text]:
        prompts = [passage.text for passage in read_texts("builtin-prompts")]
        prose = " ".join(prompts[index] for index in OPEN_MATERIALS.rng().permutation(len(prompts))[:500])
        cut = pieces([prose], self.sources.evaluator.engine.encode, self.profile.verification.text_tokens)
        return [Text(tokens) for tokens in islice(cut, _SMOKE_PASSAGES)]
