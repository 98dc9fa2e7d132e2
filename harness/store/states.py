"""The words that the store's state columns hold."""

from enum import StrEnum


class State(StrEnum):
    """Of a campaign or a line-up."""

    RUNNING = "running"
    PAUSED = "paused"  # At a dollar cap.
    STOPPED = "stopped"
    FAILED = "failed"
    FINISHED = "finished"
    INTERRUPTED = "interrupted"  # Never stored: readers infer it when the heartbeat has ceased.


class Role(StrEnum):
    """Why a scheme is in the database."""

    BASELINE = "baseline"
    SUBMISSION = "submission"
    ABLATION = "ablation"


class Status(StrEnum):
    """Of a submission."""

    QUEUED = "queued"
    VERIFYING = "verifying"
    EVALUATING = "evaluating"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    CRASHED = "crashed"
    FAULT = "fault"  # Ours, so it uses no budget.
    MEASURED = "measured"  # A variant of an ablation, which is not verified.


PENDING = (Status.QUEUED, Status.VERIFYING, Status.EVALUATING)


class ChargeState(StrEnum):
    """Whether a paid call's cost is known."""

    OPEN = "open"
    SETTLED = "settled"
    ASSUMED = "assumed"  # The true cost was never learnt, so the worst case stands.
