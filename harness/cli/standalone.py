"""Sets up a grader outside a campaign, for `verify`, `evaluate` and `compare`."""

import math
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evaluator.attacks.writers import Rewrite
from harness.cancellation import Paused
from harness.cli.console import progress_bars, say
from harness.config.campaign import Config, read_config
from harness.grading import Grader, Mode, Profile, StageResult, load_profile
from harness.grading.profile import PUBLIC_PROFILE_VARIABLE
from harness.grading.publish import fitted_to_the_sandbox
from harness.llm.remote import rewrite_through_host
from harness.lookup import DEFAULT_DB
from sandbox import Workers, choose_backend
from schemes.errors import BadInput
from schemes.secret import Secret, machine_secret
from schemes.spec import SchemeSpec

if TYPE_CHECKING:
    from harness.budget.standalone import StandaloneLedger


class Standalone:
    """One grading outside a campaign. Options come first, then a campaign file's `profile`, `grader` and cap."""

    def __init__(
        self,
        specs: Sequence[SchemeSpec],
        config_file: Path | None,
        profile: str | None,
        overrides: dict[str, Any],
        seed: int | None,
        usd: float | None,
        db: str | None,
    ) -> None:
        config = read_config(config_file) if config_file else Config()
        self._published = os.environ.get(PUBLIC_PROFILE_VARIABLE)
        self._backend_name, self._db = config.sandbox.backend, db or DEFAULT_DB
        self._ledger: StandaloneLedger | None = None
        self._specs, self._has_code = specs, any(spec.has_code for spec in specs)
        self.seed = secrets.randbits(52) if seed is None else seed
        self.profile_name = profile or (None if config_file else self._published) or config.profile
        self.usd = config.budget.usd if usd is None else usd
        if self.usd is not None and not 0 <= self.usd < math.inf:
            raise BadInput("--usd must be a number of dollars, 0 or more.")
        given = {name: value for name, value in overrides.items() if value}
        self.profile = load_profile(self.profile_name, config.grader | given).aiming_at(config.aim)
        if self.profile_name == self._published:
            self.profile = fitted_to_the_sandbox(self.profile)

    @property
    def settings(self) -> dict[str, Any]:
        """Enough to tell this run from another, and to repeat it."""
        return {
            "profile": self.profile_name,
            "seed": self.seed,
            "model": self.profile.evaluation.model,
            "prompts": self.profile.prompts,
            "attacker": self.profile.evaluation.attacker,
            "usd": self._ledger.usd if self._ledger else 0.0,
        }

    @property
    def _secret(self) -> Secret:
        """Code could try the seeds that people choose, and work out every key. So it also meets this machine's salt.

        An agent has only itself to fool, and gains from having the same keys for all its schemes.
        """
        salted = self._has_code and not self._published
        return machine_secret().child(self.seed) if salted else Secret.from_seed(self.seed)

    @contextmanager
    def grader(
        self, sandbox: str | None, trust: bool, public: bool = False, needs_corpus: bool = True
    ) -> Iterator[Grader]:
        """A grader that is checked and ready, with its GPUs, attacker and progress bars."""
        profile, sandbox = self.profile, sandbox or self._backend_name
        if public:
            profile = profile.model_copy(update={"verification": profile.verification.public()})
        # An agent is in a sandbox already, and components hold no foreign code.
        unconfined = trust or bool(self._published) or (sandbox == "auto" and not self._has_code)
        backend = None if unconfined else choose_backend(sandbox)
        for spec in self._specs:
            Workers(backend, trust=unconfined).check(spec)
        mode = Mode.TRUSTED if unconfined else Mode.PUBLIC if public else Mode.STANDALONE
        with ExitStack() as stack:
            if profile.gpus:
                from harness.campaign.gpus import GpuPool

                stack.enter_context(GpuPool(profile.gpus).lease_all())
            rewrite, progress = stack.enter_context(self._attacker(profile)), stack.enter_context(progress_bars())
            grader = Grader(profile, self._secret, backend, progress=progress, rewrite=rewrite, mode=mode)
            stack.callback(grader.close)
            grader.check(needs_corpus)
            if backend and self._has_code:
                backend.prepare(progress)
            yield grader

    def failed_smoke(self, grader: Grader, spec: SchemeSpec) -> StageResult | None:
        """The smoke check's result if it failed. It comes first as it takes seconds, and shows tracebacks."""
        result = grader.smoke(spec) if spec.has_code else None
        return result if result and result.outcome != "passed" else None

    @contextmanager
    def _attacker(self, profile: Profile) -> Iterator[Rewrite | None]:
        if not (attacker := profile.paid_attacker):
            yield rewrite_through_host if profile.evaluation.attacker else None
            return
        from harness.budget.standalone import StandaloneLedger
        from harness.llm.rewriter import Rewriter, worst_case
        from harness.store import Store

        if worst_case(attacker, 1, 1).usd and self.usd is None:
            raise BadInput(f"The attacker {attacker.model} costs money. Set a cap with --usd, or `budget.usd`.")
        with Store(self._db, create=True) as store, closing(StandaloneLedger(store, self.usd, self.settings)) as ledger:
            self._ledger = ledger
            try:
                yield Rewriter(attacker, ledger.account)
            except Paused:
                raise BadInput(
                    f"The attacker's next call could pass the cap of ${self.usd:,.2f}. Run again with a higher --usd "
                    f"and --seed {self.seed}: finished batches of rewrites are cached, and not paid for twice."
                ) from None
            finally:
                number = ledger.account.campaign_id
                say(f"The attacker cost ${ledger.usd:,.4f}: see `automark budget --campaign {number}`.")
