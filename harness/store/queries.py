"""Finds rows by what a user or an agent calls them, and says who may see which."""

from datetime import timedelta

from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from harness.store.columns import now
from harness.store.models import Campaign, Lineup, Submission
from harness.store.states import Role, State
from schemes.errors import BadInput, unknown

SILENCE = timedelta(seconds=15)  # A live campaign beats several times a second.
LARGEST_ID = 2**31 - 1


def find_campaign(session: Session, id: int | None = None, kind: str = "campaign") -> Campaign:
    """The campaign with that number, or by default the latest of its kind."""
    held = dict(session.execute(select(Campaign.id, Campaign.kind).order_by(Campaign.id)).all())
    latest = max((each for each in held if held[each] == kind), default=None)
    if id is None and latest is None:
        raise BadInput(f"The database holds no {kind}. Start one with `automark run`, or give --campaign.")
    if id is not None and id not in held:
        raise BadInput(f"There is no campaign {id}. The database holds: {', '.join(map(str, held)) or 'none'}.")
    return session.get_one(Campaign, id or latest)


def campaigns(session: Session) -> list[Campaign]:
    """The runs of research in the database, oldest first."""
    return list(session.scalars(select(Campaign).filter_by(kind="campaign").order_by(Campaign.id)))


def find_lineup(campaign: Campaign, name: str) -> Lineup:
    """The campaign's line-up of that name."""
    lineups = {lineup.name: lineup for lineup in campaign.lineups}
    if name not in lineups:
        raise unknown("line-up", name, lineups)
    return lineups[name]


def find_submission(session: Session, id: int, *where: ColumnElement[bool]) -> Submission:
    """The submission with that id. One that `where` rules out is reported like one that does not exist."""
    found = session.scalar(select(Submission).where(Submission.id == id, *where)) if 0 < id <= LARGEST_ID else None
    if not found:
        raise BadInput(f"There is no submission {id}. `automark history` lists them.")
    return found


def state_of(row: Campaign | Lineup) -> str:
    """The stored state, unless the process died without a chance to change it."""
    campaign = row.campaign if isinstance(row, Lineup) else row
    silent = now() - campaign.heartbeat_at > SILENCE
    return State.INTERRUPTED if silent and row.state in (State.RUNNING, State.PAUSED) else row.state


def is_live(campaign: Campaign) -> bool:
    """Whether its heartbeat says that a process is at work on it."""
    return state_of(campaign) in (State.RUNNING, State.PAUSED)


def seen_by(campaign_id: int, lineup_id: int | None = None) -> ColumnElement[bool]:
    """Selects a campaign's submissions, or what one line-up sees: the baselines and its own."""
    in_campaign = Submission.campaign_id == campaign_id
    if lineup_id is None:
        return in_campaign
    return in_campaign & or_(Submission.lineup_id == lineup_id, Submission.role == Role.BASELINE)


def submissions_of(found: Campaign, lineup: str | None) -> ColumnElement[bool]:
    """`seen_by`, for a line-up as a command's option names it."""
    return seen_by(found.id, find_lineup(found, lineup).id if lineup else None)
