"""What readers ask of the database, as plain data. Only `review` and `steps` return what an agent must not see."""

from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import Session

from harness.store.columns import now
from harness.store.models import NANO, Agent, Campaign, Charge, Event, Grading, Lineup, SnapshotFile, Stage, Submission
from harness.store.states import Role, State, Status
from schemes.errors import BadInput, unknown

Entry = dict[str, Any]
SILENCE = timedelta(seconds=15)  # A live campaign beats several times a second.
LARGEST_ID = 2**31 - 1


def find_campaign(session: Session, id: int | None = None, kind: str = "campaign") -> Campaign:
    """By default, the latest of its kind."""
    held = dict(session.execute(select(Campaign.id, Campaign.kind).order_by(Campaign.id)).all())
    latest = max((each for each in held if held[each] == kind), default=None)
    if id is None and latest is None:
        raise BadInput(f"The database holds no {kind}. Start one with `automark run`, or give --campaign.")
    if id is not None and id not in held:
        raise BadInput(f"There is no campaign {id}. The database holds: {', '.join(map(str, held)) or 'none'}.")
    return session.get_one(Campaign, id or latest)


def find_lineup(campaign: Campaign, name: str) -> Lineup:
    lineups = {lineup.name: lineup for lineup in campaign.lineups}
    if name not in lineups:
        raise unknown("line-up", name, lineups)
    return lineups[name]


def find_submission(session: Session, id: int, *where: ColumnElement[bool]) -> Submission:
    found = session.scalar(select(Submission).where(Submission.id == id, *where)) if 0 < id <= LARGEST_ID else None
    if not found:
        raise BadInput(f"There is no submission {id}. `automark history` lists them.")
    return found


def state_of(row: Campaign | Lineup) -> str:
    """The stored state, unless the process died without a chance to change it."""
    campaign = row.campaign if isinstance(row, Lineup) else row
    silent = now() - campaign.heartbeat_at > SILENCE
    return State.INTERRUPTED if silent and row.state in (State.RUNNING, State.PAUSED) else row.state


def seen_by(campaign_id: int, lineup_id: int | None = None) -> ColumnElement[bool]:
    """A line-up sees the baselines and its own submissions, and never another's."""
    in_campaign = Submission.campaign_id == campaign_id
    if lineup_id is None:
        return in_campaign
    return in_campaign & or_(Submission.lineup_id == lineup_id, Submission.role == Role.BASELINE)


def history(session: Session, where: ColumnElement[bool]) -> list[Entry]:
    """Oldest first."""
    submissions = (
        select(
            Submission.id,
            Submission.name,
            Submission.role,
            Lineup.name.label("lineup"),
            Agent.number.label("agent"),
            Submission.status,
            Submission.disqualified_for.label("disqualified"),
        )
        .outerjoin(Lineup, Submission.lineup_id == Lineup.id)
        .outerjoin(Agent, Submission.agent_id == Agent.id)
    )
    entries: dict[int, Entry] = {
        row.id: row._asdict() | {"message": "", "checks": [], "metrics": {}}
        for row in session.execute(submissions.where(where).order_by(Submission.id))
    }
    stages = (
        select(Submission.id, Stage.outcome, Stage.message, Stage.checks, Stage.metrics)
        .join(Grading, Grading.submission_id == Submission.id)
        .join(Stage, Stage.grading_id == Grading.id)
        .join(Campaign, Submission.campaign_id == Campaign.id)
        .where(where, Grading.protocol_hash == Campaign.protocol_hash, Stage.name != "smoke", Stage.outcome != "fault")
    )
    for id, outcome, message, checks, metrics in session.execute(stages.order_by(Stage.id)):
        entry = entries[id]
        if entry["status"] == Status.FAULT:  # It cost nothing, so it teaches nothing.
            continue
        entry["checks"] += checks
        if outcome != "passed":
            entry["message"] = entry["message"] or message
        if entry["status"] == Status.ACCEPTED or entry["role"] != Role.SUBMISSION:
            entry["metrics"] |= metrics
    return list(entries.values())


def describe(session: Session, submission: Submission) -> Entry:
    """A submission's history entry, with what its author wrote."""
    (entry,) = history(session, Submission.id == submission.id)
    sizes = select(SnapshotFile.path, func.length(SnapshotFile.content))
    return entry | {
        "created_at": submission.created_at.isoformat(timespec="seconds"),
        "notes": submission.notes,
        "validity": submission.validity,
        "hash": submission.snapshot_hash,
        "overrides": submission.snapshot.overrides,
        "files": dict(
            session.execute(sizes.filter_by(snapshot_hash=submission.snapshot_hash).order_by(SnapshotFile.path)).all()
        ),
    }


def review(session: Session, submission: Submission) -> Entry:
    """`describe`, with the evidence of every stage."""
    stages = [
        {"protocol": grading.protocol_hash, "profile": grading.profile}
        | {name: getattr(stage, name) for name in ("name", "outcome", "message", "seconds", "metrics", "detail")}
        for grading in submission.gradings
        for stage in grading.stages
    ]
    return describe(session, submission) | {"campaign": submission.campaign_id, "stages": stages}


def steps(session: Session, agent_id: int) -> list[Entry]:
    """A transcript as people read it, with the cost of each step."""
    events = select(Event.kind, Event.text, Charge.nano_usd).outerjoin(Charge).where(Event.agent_id == agent_id)
    return [
        {"kind": kind, "text": text, "usd": nano_usd and nano_usd / NANO}
        for kind, text, nano_usd in session.execute(events.order_by(Event.id))
    ]
