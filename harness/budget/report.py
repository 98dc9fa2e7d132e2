"""Spending against each cap, as `budget --json` gives it."""

import math
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from harness.budget.caps import NANO, SHARED, Caps, Meter
from harness.store.models import Agent, Campaign, CapChange, Charge
from harness.store.queries import state_of
from harness.store.states import ChargeState

Report = dict[str, Any]


def campaign_report(session: Session, campaign: Campaign) -> Report:
    """Report a campaign's spending against its caps, in all and for each line-up."""
    caps = Caps(session, campaign.id)
    (whole,) = caps.meters()
    lineups = {lineup: list(caps.meters(lineup.id)) for lineup in campaign.lineups}
    report = _usage(session, whole)
    if report["submissions"]["limit"] is None:
        report["submissions"]["limit"] = _shown(
            "submissions", sum(own.limit("submissions") for own, _ in lineups.values())
        )
    names = {lineup.id: lineup.name for lineup in campaign.lineups}
    changes = select(CapChange).filter_by(campaign_id=campaign.id, source="budget set").order_by(CapChange.id)
    return {
        "campaign": campaign.id,
        "state": state_of(campaign),
        "reason": campaign.reason,
        "activity": campaign.activity if state_of(campaign) == "running" else None,
        **report,
        "lineups": {
            lineup.name: {"state": state_of(lineup), "reason": lineup.reason, **_usage(session, *meters)}
            for lineup, meters in lineups.items()
        },
        "changes": [
            {
                "at": change.changed_at.isoformat(timespec="seconds"),
                "lineup": names.get(change.lineup_id or 0),
                "cap": change.name,
                "value": change.value,
            }
            for change in session.scalars(changes)
        ],
    }


def agent_report(session: Session, campaign_id: int, lineup_id: int, agent_id: int) -> Report:
    """Report an agent's spending against its own caps and its line-up's, with nothing about other line-ups."""
    agent, lineup, campaign = Caps(session, campaign_id).meters(lineup_id, agent_id)
    return _usage(session, agent, lineup, campaign) | {"lineup": _usage(session, lineup, campaign)}


def settled_dollars(session: Session, spender: Campaign | Agent) -> float:
    """What it has spent, without the worst case that is reserved for calls under way."""
    owner = Charge.agent_id if isinstance(spender, Agent) else Charge.campaign_id
    reserved = select(func.sum(Charge.nano_usd)).where(owner == spender.id, Charge.state == ChargeState.OPEN)
    return (spender.nano_usd - int(session.scalar(reserved) or 0)) / NANO


def _usage(session: Session, meter: Meter, *above: Meter) -> Report:
    """`spent` includes what is `reserved` for calls under way. `limit` is the tightest cap that applies."""
    spent = {
        "submissions": meter.submissions(session),
        "usd": meter.row.nano_usd / NANO,
        "tokens": meter.row.tokens,
        "hours": meter.row.seconds / 3600,
    }
    usage = {
        name: {"limit": _shown(name, min(each.limit(name) for each in (meter, *above))), "spent": spent[name]}
        for name in SHARED
    }
    held_usd, held_tokens = meter.held(session)
    usage["usd"]["held"], usage["tokens"]["held"] = held_usd / NANO, held_tokens
    reserved_usd, reserved_tokens = meter.reserved(session)
    usage["usd"]["reserved"], usage["tokens"]["reserved"] = reserved_usd / NANO, reserved_tokens
    return usage


def _shown(name: str, limit: float) -> float | None:
    return None if limit == math.inf else int(limit) if name in ("submissions", "tokens") else limit
