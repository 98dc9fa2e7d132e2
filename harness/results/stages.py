"""What one stage of a grading hands back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

from evaluator.results import Result
from schemes.errors import SchemeFailure
from verifier.report import Check

if TYPE_CHECKING:
    from evaluator.measurements import Measurements
    from verifier.purity import Shard


@dataclass(frozen=True)
class StageResult:
    """The result of the smoke check, of verification or of evaluation.

    Agents may see the outcome, the message, which checks passed and the results. The rest is for reviewers, except
    for `witnesses`: they alone hold keys and private text, and never reach the database.
    """

    outcome: Literal["passed", "rejected", "crashed"]
    message: str = ""
    checks: Sequence[Check] = ()
    measurements: Measurements | None = None
    needs_model: bool | None = None  # These three are what the scheme said of itself.
    multiplier: float | None = None
    has_strict_test: bool = False
    recommended_multiplier: float | None = None
    run: dict[str, Any] | None = None  # The settings of an `automark evaluate`, to repeat it with.
    witnesses: Sequence[Shard] = field(default=(), repr=False)  # Answers in verification, to ask for again later.

    @classmethod
    def of(cls, checks: Sequence[Check], public: bool, **found: Any) -> Self:
        """The result of a stage that ran to its end. Only a `public` one says why a check failed."""
        failed = [check for check in checks if not check.passed]
        reasons = [check.summary if public else f"Failed {check.name}." for check in failed]
        return cls("rejected" if failed else "passed", " ".join(reasons), checks, **found)

    @classmethod
    def crashed(cls, failure: SchemeFailure, public: bool) -> Self:
        """The result of a scheme's failure. After private input its traceback could carry that, so it is dropped."""
        message = f"{failure}\n{failure.detail}".strip() if public else str(failure)
        return cls("crashed", message, [Check("runs", False, message)])

    @property
    def results(self) -> dict[str, Result]:
        """By metric. Only an evaluation has any."""
        return self.measurements.results if self.measurements else {}

    @property
    def is_verification(self) -> bool:
        """Whether it is that of a verification that ran to its end."""
        return self.multiplier is not None and not self.measurements

    @property
    def detail(self) -> dict[str, Any]:
        """The reviewers' part, as JSON."""
        detail: dict[str, Any] = {"checks": [asdict(check) for check in self.checks]}
        if self.measurements:
            detail |= self.measurements.detail()
        if self.is_verification:
            detail["recommended_multiplier"] = self.recommended_multiplier
        stated = {"needs_model": self.needs_model, "multiplier": self.multiplier, "run": self.run}
        return detail | {name: value for name, value in stated.items() if value is not None}
