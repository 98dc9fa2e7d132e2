"""A reviewer's rulings on a submission. Each stays on the record, even when a later one reverses it."""

from dataclasses import dataclass

from harness.store.columns import now
from harness.store.models import Submission
from schemes.errors import BadInput

LONGEST_REASON = 2_000  # It goes into the prompt of every later agent.


@dataclass(frozen=True)
class Ruling:
    """A disqualification, or the undoing of one."""

    at: str  # In ISO 8601.
    disqualified: bool
    reason: str


def rule(submission: Submission, reason: str, disqualified: bool = True) -> None:
    """Disqualify a submission or reinstate it, within the caller's transaction."""
    reason = reason.strip()
    if not reason:
        raise BadInput("Give a --reason: it goes on the record, and later agents learn from it.")
    if len(reason) > LONGEST_REASON:
        raise BadInput(f"The reason has {len(reason):,} characters. Shorten it to {LONGEST_REASON:,}.")
    if not disqualified and submission.disqualified_for is None:
        raise BadInput(f"Submission {submission.id} is not disqualified, so there is nothing to undo.")
    at = now()
    ruling = Ruling(at.isoformat(timespec="seconds"), disqualified, reason)
    submission.tags = submission.tags | {"rulings": [vars(each) for each in (*rulings(submission), ruling)]}
    submission.disqualified_at, submission.disqualified_for = (at, reason) if disqualified else (None, None)


def rulings(submission: Submission) -> list[Ruling]:
    """Every ruling on a submission, oldest first."""
    return [Ruling(**stored) for stored in submission.tags.get("rulings", [])]
