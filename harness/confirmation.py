"""What `evaluate` writes to the database outside a campaign: a submission's further result, and an attacker's bill."""

import secrets
from typing import Any

from sqlalchemy import select

from harness.budget import Account
from harness.budget.caps import set_caps
from harness.campaign.queue import stage_row
from harness.grading import StageResult
from harness.halt import Halt
from harness.store import Store
from harness.store.columns import now
from harness.store.models import EVALUATION, NANO, Campaign, Grading
from harness.store.states import State


def record(
    store: Store, submission_id: int, protocol_hash: str, profile: str, result: StageResult, seconds: float
) -> None:
    """Under its own protocol, so that it changes no verdict and no ranking, and no agent sees it."""
    key = {"submission_id": submission_id, "protocol_hash": protocol_hash}
    with store.write() as session:
        grading = session.scalar(select(Grading).filter_by(**key)) or Grading(**key, profile=profile)
        grading.stages.append(stage_row("evaluate", result, seconds))
        session.add(grading)


class Tab:
    """A ledger of its own for one evaluation, kept as a campaign with no line-ups. At its cap, a call is refused."""

    def __init__(self, store: Store, usd: float | None, settings: dict[str, Any]) -> None:
        with store.write() as session:
            row = Campaign(
                label=secrets.token_hex(6), kind=EVALUATION, config=settings, protocol_hash="", secret_fingerprint=""
            )
            session.add(row)
            session.flush()
            set_caps(session, row.id, None, {"usd": usd}, "configuration")
        self.account = Account(store, Halt(), row.id, wait_at_cap=False)

    @property
    def usd(self) -> float:
        with self.account.store.read() as session:
            return session.get_one(Campaign, self.account.campaign_id).nano_usd / NANO

    def close(self) -> None:
        with self.account.store.write() as session:
            row = session.get_one(Campaign, self.account.campaign_id)
            row.state, row.ended_at = State.FINISHED, now()
