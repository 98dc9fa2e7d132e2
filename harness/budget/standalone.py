"""Counts what a paid attacker costs when `evaluate` runs outside a campaign."""

import secrets
from typing import Any

from harness.budget.caps import set_caps
from harness.budget.ledger import Account
from harness.cancellation import Cancellation
from harness.store import Store
from harness.store.columns import now
from harness.store.models import EVALUATION, NANO, Campaign
from harness.store.states import State


class StandaloneLedger:
    """Records one evaluation's paid calls, as a campaign with no line-ups. At its cap, a call is refused."""

    def __init__(self, store: Store, usd: float | None, settings: dict[str, Any]) -> None:
        with store.write() as session:
            row = Campaign(
                label=secrets.token_hex(6), kind=EVALUATION, config=settings, protocol_hash="", secret_fingerprint=""
            )
            session.add(row)
            session.flush()
            set_caps(session, row.id, None, {"usd": usd}, "configuration")
        self.account = Account(store, Cancellation(), row.id, wait_at_cap=False)

    @property
    def usd(self) -> float:
        """The dollars spent so far."""
        with self.account.store.read() as session:
            return session.get_one(Campaign, self.account.campaign_id).nano_usd / NANO

    def close(self) -> None:
        """Mark the evaluation as finished."""
        with self.account.store.write() as session:
            row = session.get_one(Campaign, self.account.campaign_id)
            row.state, row.ended_at = State.FINISHED, now()
