"""What `evaluate` writes to the database outside a campaign: a submission's further result."""

from sqlalchemy import select

from harness.results.rows import stage_row
from harness.results.stages import StageResult
from harness.store import Store
from harness.store.models import Grading


def record(
    store: Store, submission_id: int, protocol_hash: str, profile: str, result: StageResult, seconds: float
) -> None:
    """Store an evaluation under its own protocol, so that it changes no verdict and no rank, and no agent sees it."""
    key = {"submission_id": submission_id, "protocol_hash": protocol_hash}
    with store.write() as session:
        grading = session.scalar(select(Grading).filter_by(**key)) or Grading(**key, profile=profile)
        grading.stages.append(stage_row("evaluate", result, seconds))
        session.add(grading)
