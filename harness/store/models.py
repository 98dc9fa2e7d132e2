"""The tables: campaign → line-up → agent → submission → grading → stage. Any change needs a migration."""

from datetime import datetime
from typing import Annotated, Any, ClassVar

from sqlalchemy import BigInteger, Double, ForeignKey, Index, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from harness.store.columns import Escaped, Moment, now
from harness.store.states import Role, State, Status

NANO = 10**9  # Money is counted in whole nano-dollars, so that sums are exact.
EVALUATION = "evaluation"  # The kind of campaign that is only the ledger of one `automark evaluate`.
Id = Annotated[int, mapped_column(primary_key=True)]
Now = Annotated[datetime, mapped_column(default=now)]
Total = Annotated[int, mapped_column(BigInteger, default=0)]
Prose = Annotated[str, mapped_column(Escaped, default="")]


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        datetime: Moment,
        dict[str, Any]: Escaped,
        list[dict[str, Any]]: Escaped,
    }


class Spender:
    """Running sums of the ledger, open reservations included, so that checking a cap reads one row."""

    nano_usd: Mapped[Total]
    tokens: Mapped[Total]


class Timed:
    seconds: Mapped[float] = mapped_column(default=0.0)  # Spent running; pauses and downtime do not count.
    started_at: Mapped[Now]
    ended_at: Mapped[datetime | None]


class Campaign(Spender, Timed, Base):
    """One run of research, or an ablation."""

    __tablename__ = "campaigns"
    id: Mapped[Id]
    label: Mapped[str] = mapped_column(unique=True)  # Names its folder and its containers.
    kind: Mapped[str] = mapped_column(default="campaign")  # Or "ablation", or `EVALUATION`.
    config: Mapped[dict[str, Any]]
    origin: Mapped[dict[str, Any]] = mapped_column(default=dict)  # Where the configuration came from.
    protocol_hash: Mapped[str]
    secret_fingerprint: Mapped[str]
    state: Mapped[str] = mapped_column(default=State.RUNNING)
    reason: Mapped[Prose]
    activity: Mapped[dict[str, Any] | None]  # The grader's task now: {"task", "done", "total"}.
    heartbeat_at: Mapped[Now]
    stop_requested: Mapped[bool] = mapped_column(default=False)
    lineups: Mapped[list[Lineup]] = relationship(back_populates="campaign", order_by="Lineup.id")


class Lineup(Spender, Timed, Base):
    """A series of agents of one kind in a campaign."""

    __tablename__ = "lineups"
    __table_args__ = (UniqueConstraint("campaign_id", "name"),)
    id: Mapped[Id]
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    name: Mapped[str]
    settings: Mapped[dict[str, Any]] = mapped_column(default=dict)
    brief: Mapped[Prose]
    state: Mapped[str] = mapped_column(default=State.RUNNING)
    reason: Mapped[Prose]
    campaign: Mapped[Campaign] = relationship(back_populates="lineups")
    agents: Mapped[list[Agent]] = relationship(back_populates="lineup", order_by="Agent.number")


class Agent(Spender, Timed, Base):
    """One agent's turn in its line-up."""

    __tablename__ = "agents"
    __table_args__ = (UniqueConstraint("lineup_id", "number"),)
    id: Mapped[Id]
    lineup_id: Mapped[int] = mapped_column(ForeignKey("lineups.id"))
    number: Mapped[int]  # From 1.
    ending: Mapped[str | None]  # None until it is over for good.
    lineup: Mapped[Lineup] = relationship(back_populates="agents")


class Snapshot(Base):
    """A scheme's files and overrides, which equal submissions share."""

    __tablename__ = "snapshots"
    hash: Mapped[str] = mapped_column(primary_key=True)  # The `SchemeSpec`'s.
    overrides: Mapped[dict[str, Any]]
    files: Mapped[list[SnapshotFile]] = relationship(order_by="SnapshotFile.path")


class SnapshotFile(Base):
    """One file of a snapshot."""

    __tablename__ = "snapshot_files"
    snapshot_hash: Mapped[str] = mapped_column(ForeignKey("snapshots.hash"), primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Submission(Spender, Base):
    """A scheme that was handed in: an agent's, a baseline or an ablation's variant."""

    __tablename__ = "submissions"
    __table_args__ = (Index(None, "campaign_id", "status"), Index(None, "campaign_id", "identity"))
    id: Mapped[Id]
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    lineup_id: Mapped[int | None] = mapped_column(ForeignKey("lineups.id"), index=True)
    agent_id: Mapped[int | None] = mapped_column(ForeignKey("agents.id"), index=True)
    role: Mapped[str] = mapped_column(default=Role.SUBMISSION)
    name: Mapped[Prose]
    snapshot_hash: Mapped[str] = mapped_column(ForeignKey("snapshots.hash"))
    identity: Mapped[str]  # Equal for duplicates.
    notes: Mapped[Prose]
    validity: Mapped[Prose]
    tags: Mapped[dict[str, Any]] = mapped_column(default=dict)  # Ours, such as the component that an ablation swaps.
    status: Mapped[str] = mapped_column(default=Status.QUEUED)
    held_nano_usd: Mapped[Total]  # Set aside for paid attackers until its grading is over.
    held_tokens: Mapped[Total]
    created_at: Mapped[Now]
    disqualified_at: Mapped[datetime | None]
    disqualified_for: Mapped[str | None] = mapped_column(Escaped)
    lineup: Mapped[Lineup | None] = relationship()
    agent: Mapped[Agent | None] = relationship()
    snapshot: Mapped[Snapshot] = relationship()
    gradings: Mapped[list[Grading]] = relationship(order_by="Grading.id")  # The first is the campaign's own.


class Grading(Base):
    """The stages that one submission went through under one protocol."""

    __tablename__ = "gradings"
    __table_args__ = (UniqueConstraint("submission_id", "protocol_hash"),)
    id: Mapped[Id]
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    protocol_hash: Mapped[str]
    profile: Mapped[Prose]
    stages: Mapped[list[Stage]] = relationship(order_by="Stage.id")


class Stage(Base):
    """A finished attempt at a stage."""

    __tablename__ = "stages"
    id: Mapped[Id]
    grading_id: Mapped[int] = mapped_column(ForeignKey("gradings.id"), index=True)
    name: Mapped[str]  # smoke, verify, evaluate or rematch
    outcome: Mapped[str]  # passed, rejected, crashed or fault
    message: Mapped[Prose]
    checks: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    metrics: Mapped[dict[str, Any]] = mapped_column(default=dict)  # Agents get only what `Entry.to_json` keeps of it.
    seconds: Mapped[float]
    finished_at: Mapped[Now]
    # Never for agents. It is large, and last so that SQLite reaches the other columns without paging through it.
    detail: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)


class Charge(Base):
    """The ledger: one row for each attempt at a paid call, written before it is sent."""

    __tablename__ = "ledger"
    __table_args__ = (Index(None, "campaign_id", "state"),)
    id: Mapped[Id]
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    lineup_id: Mapped[int | None] = mapped_column(ForeignKey("lineups.id"))
    agent_id: Mapped[int | None] = mapped_column(ForeignKey("agents.id"), index=True)
    submission_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"))
    purpose: Mapped[str]  # agent or attacker
    model: Mapped[Prose]
    state: Mapped[str]  # A `ChargeState`.
    reserved_nano_usd: Mapped[Total]
    reserved_tokens: Mapped[Total]
    nano_usd: Mapped[Total]  # What counts: the reservation until the call is settled.
    tokens: Mapped[Total]
    usage: Mapped[dict[str, Any] | None]
    reserved_at: Mapped[Now]
    settled_at: Mapped[datetime | None]


class CapChange(Base):
    """A cap is its latest row, so none can change off the record."""

    __tablename__ = "cap_changes"
    id: Mapped[Id]
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"), index=True)
    lineup_id: Mapped[int | None] = mapped_column(ForeignKey("lineups.id"))
    name: Mapped[str]  # A key of the `budget` block.
    value: Mapped[float | None]
    source: Mapped[str]  # "configuration" or "budget set"
    changed_at: Mapped[Now]


class Event(Base):
    """One step of an agent's transcript."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "agent_id", "id"),)
    id: Mapped[Id]
    agent_id: Mapped[int] = mapped_column(ForeignKey("agents.id"))
    kind: Mapped[str]
    charge_id: Mapped[int | None] = mapped_column(ForeignKey("ledger.id"))
    created_at: Mapped[Now]
    text: Mapped[Prose]  # For people.
    data: Mapped[Any] = mapped_column(Escaped, nullable=True)  # For the agent itself, when it is resumed.
