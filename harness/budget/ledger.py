"""Reserve the worst case, send, then settle. Whatever goes wrong in between, the ledger is at least the bill."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from harness.budget.caps import NANO, Caps, Cost, Left, Meter
from harness.cancellation import Cancellation, CapReached, Paused
from harness.store.columns import now
from harness.store.database import Store
from harness.store.models import Agent, Campaign, Charge, Lineup, Submission
from harness.store.states import ChargeState

POLL_SECONDS = 0.25


class Reservation:
    """One attempt at one call. If its `with` block ends unsettled, the worst case stands."""

    def __init__(self, store: Store, id: int) -> None:
        self._store = store
        self.id = id

    def settle(self, cost: Cost, usage: dict[str, Any] | None = None) -> None:
        """Record the true cost: `Cost()` if the call was certainly not billed. Only the first settlement counts."""
        with self._store.write() as session:
            charge = session.get_one(Charge, self.id)
            if charge.state == ChargeState.OPEN:
                _count(session, charge, cost)
                charge.state, charge.usage, charge.settled_at = ChargeState.SETTLED, usage, now()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._store.write() as session:
            assume_the_worst(session, id=self.id)


class _NoRoom(Exception):
    def __init__(self, cap: CapReached, for_now: bool) -> None:
        self.cap = cap
        self.for_now = for_now  # Calls and gradings under way may yet give back enough.


@dataclass(eq=False)
class Account:
    """Spends for an agent, or for the grading of a submission, under every cap above it. Safe between threads."""

    store: Store
    cancellation: Cancellation
    campaign_id: int
    lineup_id: int | None = None
    agent_id: int | None = None
    submission_id: int | None = None
    wait_at_cap: bool = True
    pauses: dict[int, str] = field(default_factory=dict)  # Why each waiting thread is paused.

    def reserve(self, worst: Cost, model: str, purpose: Literal["agent", "attacker"] = "agent") -> Reservation:
        """Set aside the most that one call can cost. Do so before each attempt, retries too.

        At a line-up's or the campaign's dollar cap, it waits for a higher one.
        Raises `Interrupted`: `CapReached` for any other cap, or the cancellation's reason.
        """

        def charge(session: Session) -> int:
            row = Charge(
                campaign_id=self.campaign_id,
                lineup_id=self.lineup_id,
                agent_id=self.agent_id,
                submission_id=self.submission_id,
                purpose=purpose,
                model=model,
                state=ChargeState.OPEN,
                reserved_nano_usd=worst.nano_usd,
                reserved_tokens=worst.tokens,
                nano_usd=0,
                tokens=0,
            )
            self.require_room(session, worst)
            _count(session, row, worst)
            session.add(row)
            session.flush()
            return row.id

        return Reservation(self.store, self.when_affordable(charge))

    def left(self) -> Left:
        """What this account may still spend."""
        with self.store.read() as session:
            return Caps(session, self.campaign_id).left(self.lineup_id, self.agent_id)

    def when_affordable[Result](self, spend: Callable[[Session], Result]) -> Result:
        """Run `spend` in a transaction, again and again until its call of `require_room` passes."""
        thread = threading.get_ident()
        try:
            while True:
                self.cancellation.check()
                try:
                    with self.store.write() as session:
                        return spend(session)
                except _NoRoom as lack:
                    if not lack.for_now:
                        if lack.cap.scope == "agent" or lack.cap.resource != "dollars":
                            raise lack.cap from None
                        if not self.wait_at_cap:
                            raise Paused(str(lack.cap)) from None
                        self.pauses[thread] = str(lack.cap)
                self.cancellation.sleep(POLL_SECONDS)
        finally:
            self.pauses.pop(thread, None)

    def require_room(self, session: Session, cost: Cost, for_grading: bool = False) -> None:
        """Check, inside `when_affordable`, that `cost` fits under the caps.

        What is held for a grading does not count against the agent's own caps.
        """
        drawn = 0, 0  # The part of the cost that was set aside when the submission was accepted.
        if self.submission_id:
            graded = session.get_one(Submission, self.submission_id)
            drawn = graded.held_nano_usd - graded.nano_usd, graded.held_tokens - graded.tokens
        for meter in Caps(session, self.campaign_id).meters(self.lineup_id, None if for_grading else self.agent_id):
            if meter.row.seconds >= meter.limit("hours") * 3600 and not self.submission_id:
                raise CapReached(meter.scope, "time")
            held = meter.held(session)
            resources = (
                ("dollars", cost.nano_usd, meter.row.nano_usd, round(meter.limit("usd") * NANO, 0), Charge.nano_usd),
                ("tokens", cost.tokens, meter.row.tokens, meter.limit("tokens"), Charge.tokens),
            )
            for (name, asked, used, limit, column), aside, own in zip(resources, held, drawn, strict=True):
                excess = used + aside + asked - min(asked, max(0, own)) - limit
                if asked and excess > 0:
                    # The grader cannot wait for what is held, since only the grader releases it.
                    returnable = self._open(session, meter, column) + (0 if self.submission_id else aside)
                    raise _NoRoom(CapReached(meter.scope, name), for_now=excess <= returnable)

    def _open(self, session: Session, meter: Meter, column: Any) -> int:
        owner = {"agent": Charge.agent_id, "line-up": Charge.lineup_id, "campaign": Charge.campaign_id}[meter.scope]
        under_way = Charge.campaign_id == self.campaign_id, Charge.state == ChargeState.OPEN, owner == meter.row.id
        return int(session.scalar(select(func.sum(column)).where(*under_way)) or 0)


def assume_the_worst(session: Session, **which: int) -> None:
    """Close open reservations at their full amount: the provider may have billed them."""
    still_open = update(Charge).filter_by(state=ChargeState.OPEN, **which)
    session.execute(still_open.values(state=ChargeState.ASSUMED, settled_at=now()))


def _count(session: Session, charge: Charge, cost: Cost) -> None:
    """Change what a charge counts for, along with every sum that includes it."""
    owners = (
        (Campaign, charge.campaign_id),
        (Lineup, charge.lineup_id),
        (Agent, charge.agent_id),
        (Submission, charge.submission_id),
    )
    for table, id in owners:
        if id:
            owner: Any = session.get_one(table, id)
            owner.nano_usd += cost.nano_usd - charge.nano_usd
            owner.tokens += cost.tokens - charge.tokens
    charge.nano_usd, charge.tokens = cost.nano_usd, cost.tokens
