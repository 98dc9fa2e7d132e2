"""What verification found."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Check:
    """The outcome of one test. No field holds a key, a text or anything else that a scheme chose to say."""

    name: str
    passed: bool
    summary: str  # In plain words: what failed, or what was looked at.
    could_miss: str = ""  # What size of violation a pass leaves open.
    evidence: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    """The outcome of a whole verification. A pass means that no violation was found."""

    checks: list[Check]
    recommended_multiplier: float | None = None

    @property
    def valid(self) -> bool:
        return all(check.passed for check in self.checks)

    def to_json(self) -> dict[str, Any]:
        return {"valid": self.valid, **asdict(self)}
