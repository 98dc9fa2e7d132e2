"""What grading hands back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from schemes.errors import SchemeFailure
from verifier.report import Check


@dataclass(frozen=True)
class StageResult:
    """Agents may see all but `detail`, which is for reviewers. No field holds a key or a private text."""

    outcome: Literal["passed", "rejected", "crashed"]
    message: str = ""
    checks: list[dict[str, Any]] = field(default_factory=list)  # A name and a verdict each.
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    detail: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, checks: Sequence[Check], public: bool, **detail: Any) -> "StageResult":
        """Only a public stage explains itself. A private one names the checks that failed."""
        failed = [check for check in checks if not check.passed]
        reasons = [check.summary if public else f"Failed {check.name}." for check in failed]
        return cls(
            "rejected" if failed else "passed",
            " ".join(reasons),
            [{"name": check.name, "passed": check.passed} for check in checks],
            detail.pop("metrics", {}),
            {"checks": [asdict(check) for check in checks], **detail},
        )

    @classmethod
    def crashed(cls, failure: SchemeFailure, public: bool) -> "StageResult":
        """After private input, a traceback could carry private text, so it is dropped."""
        message = f"{failure}\n{failure.detail}".strip() if public else str(failure)
        check = Check("runs", False, message)
        return cls("crashed", message, [{"name": check.name, "passed": False}], detail={"checks": [asdict(check)]})
