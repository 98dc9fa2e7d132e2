"""The caps now in force, and how much of each is used."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from harness.cancellation import Scope
from harness.config.campaign import BudgetSettings
from harness.store.models import NANO, Agent, Campaign, CapChange, Charge, Lineup, Submission
from harness.store.states import PENDING, ChargeState, Status

SHARED = ("submissions", "usd", "tokens", "hours")  # A campaign or a line-up has these; the other caps are rules.


@dataclass(frozen=True)
class Cost:
    """What some calls to a model cost."""

    usd: float = 0.0
    tokens: int = 0

    def __post_init__(self) -> None:
        if not (0 <= self.usd < math.inf and self.tokens >= 0):
            raise ValueError(f"A cost must be finite and not negative: {self}")

    @property
    def nano_usd(self) -> int:
        """The dollars in billionths, as the database counts them."""
        return math.ceil(round(self.usd * NANO, 3))  # Up, once the noise of binary fractions is gone.


@dataclass(frozen=True)
class Left:
    """The least that any cap over an agent leaves. Infinite where there is no cap."""

    submissions: float
    usd: float
    tokens: float
    seconds: float


@dataclass(frozen=True)
class Meter:
    """The caps of one agent, line-up or campaign."""

    scope: Scope
    row: Agent | Lineup | Campaign
    limits: Mapping[str, float | None]  # By the names in `SHARED`.
    holds: ColumnElement[bool]  # Selects its submissions.

    def limit(self, name: str) -> float:
        value = self.limits[name]
        return math.inf if value is None else value

    def submissions(self, session: Session) -> int:
        return (
            session.scalar(
                select(func.count()).where(
                    self.holds, Submission.agent_id.is_not(None), Submission.status != Status.FAULT
                )
            )
            or 0
        )

    def held(self, session: Session) -> tuple[int, int]:
        """Nano-dollars and tokens set aside for gradings and not yet drawn. They are no part of an agent's own cap."""
        if self.scope == "agent":
            return 0, 0
        waiting = session.execute(
            select(Submission.held_nano_usd - Submission.nano_usd, Submission.held_tokens - Submission.tokens).where(
                self.holds, Submission.status.in_(PENDING)
            )
        ).all()
        return sum(max(0, usd) for usd, _ in waiting), sum(max(0, tokens) for _, tokens in waiting)

    def reserved(self, session: Session) -> tuple[int, int]:
        """The nano-dollars and tokens in its sums that are only the worst case of calls under way."""
        owner = {"agent": Charge.agent_id, "line-up": Charge.lineup_id, "campaign": Charge.campaign_id}[self.scope]
        under_way = select(Charge.nano_usd, Charge.tokens).where(owner == self.row.id, Charge.state == ChargeState.OPEN)
        charges = session.execute(under_way).all()
        return sum(usd for usd, _ in charges), sum(tokens for _, tokens in charges)

    def left(self, session: Session) -> Left:
        held_usd, held_tokens = self.held(session)
        return Left(
            max(0, self.limit("submissions") - self.submissions(session)),
            max(0, self.limit("usd") - (self.row.nano_usd + held_usd) / NANO),
            max(0, self.limit("tokens") - self.row.tokens - held_tokens),
            max(0, self.limit("hours") * 3600 - self.row.seconds),
        )


class Caps:
    """A campaign's caps as they stand in one transaction."""

    def __init__(self, session: Session, campaign_id: int) -> None:
        self._session = session
        self._campaign_id = campaign_id
        changes = select(CapChange.lineup_id, CapChange.name, CapChange.value).filter_by(campaign_id=campaign_id)
        self._values = {
            (lineup, name): value for lineup, name, value in session.execute(changes.order_by(CapChange.id))
        }

    def rule(self, lineup_id: int, name: str) -> float | None:
        """Look up a cap on agents, such as `agent_usd`: the line-up's own, else the campaign's, else the default."""
        fallback = self._values.get((None, name), BudgetSettings.model_fields[name].default)
        return self._values.get((lineup_id, name), fallback)

    def meters(self, lineup_id: int | None = None, agent_id: int | None = None) -> Iterator[Meter]:
        """Yield the caps of the agent, its line-up and the campaign, in that order, as far as they are named."""
        if agent_id:
            agent = self._session.get_one(Agent, agent_id)
            limits = {name: self.rule(agent.lineup_id, f"agent_{name}") for name in SHARED if name != "submissions"}
            allowance = self.rule(agent.lineup_id, f"{'first' if agent.number == 1 else 'later'}_agent_submissions")
            yield Meter("agent", agent, limits | {"submissions": allowance}, Submission.agent_id == agent_id)
        if lineup_id:
            lineup = self._session.get_one(Lineup, lineup_id)
            yield Meter("line-up", lineup, self._limits(lineup_id), Submission.lineup_id == lineup_id)
        campaign = self._session.get_one(Campaign, self._campaign_id)
        yield Meter("campaign", campaign, self._limits(None), Submission.campaign_id == campaign.id)

    def left(self, lineup_id: int | None = None, agent_id: int | None = None) -> Left:
        """What may still be spent before any of those caps is reached."""
        each = [vars(meter.left(self._session)).values() for meter in self.meters(lineup_id, agent_id)]
        return Left(*map(min, zip(*each, strict=True)))

    def _limits(self, lineup_id: int | None) -> dict[str, float | None]:
        return {name: self._values.get((lineup_id, name)) for name in SHARED}


def set_caps(
    session: Session, campaign_id: int, lineup_id: int | None, caps: Mapping[str, float | None], source: str
) -> None:
    """Record new caps for a line-up, or for the campaign if `lineup_id` is None. `source` says who set them."""
    session.add_all(
        CapChange(campaign_id=campaign_id, lineup_id=lineup_id, name=name, value=value, source=source)
        for name, value in caps.items()
    )
