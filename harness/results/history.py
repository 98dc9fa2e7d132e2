"""Reads a campaign's submissions as an agent may see them: verdicts and results, with none of the evidence."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session

from harness.objective import Objective
from harness.results.entries import Description, Entry, Json, Verdict
from harness.results.rows import read_figures
from harness.store.columns import undecoded
from harness.store.models import Agent, Campaign, Grading, Lineup, SnapshotFile, Stage, Submission
from harness.store.states import Role, Status

REMATCH = "rematch"  # The name of the stage in which a campaign's best schemes are measured again.


def history(session: Session, where: ColumnElement[bool]) -> list[Entry]:
    """The submissions that meet a condition, such as `seen_by` gives, oldest first."""
    entries = {entry.id: entry for entry in verdicts(session, where)}
    for id, stored in stored_figures(session, where, entries):
        entries[id] = replace(entries[id], **read_figures(stored))
    return list(entries.values())


def stored_figures(
    session: Session, where: ColumnElement[bool], entries: Mapping[int, Entry]
) -> Iterator[tuple[int, Json]]:
    """The id and the column `metrics` of each of the entries whose results are shown, a few at a time."""
    query = own_stages(where, undecoded(Stage.metrics)).where(Stage.name == "evaluate")
    for id, _, text in session.execute(query.execution_options(yield_per=64)):
        parse = json.loads if "\\ud" in text else from_json  # That is twice as fast, but refuses lone surrogates.
        if has_results(entries[id]) and (stored := parse(text)):
            yield id, stored


def has_results(entry: Entry) -> bool:
    """Whether its results are shown. A baseline is a point of reference, even if it is invalid."""
    return entry.status == Status.ACCEPTED or (entry.role != Role.SUBMISSION and entry.status != Status.FAULT)


def verdicts(session: Session, where: ColumnElement[bool]) -> list[Entry]:
    """`history` without the results."""
    stages: dict[int, dict[str, tuple[str, str, str]]] = defaultdict(dict)
    query = own_stages(where, Stage.outcome, undecoded(Stage.message), undecoded(Stage.checks))
    for id, name, outcome, message, checks in session.execute(query):
        stages[id][name] = outcome, message, checks
    facts = (
        select(
            Submission.id,
            Submission.name,
            Submission.role,
            Lineup.name.label("lineup"),
            Agent.number.label("agent"),
            Submission.status,
            Submission.disqualified_for.label("disqualified"),
            Submission.campaign_id,
        )
        .outerjoin(Lineup, Submission.lineup_id == Lineup.id)
        .outerjoin(Agent, Submission.agent_id == Agent.id)
    )
    entries, objective_of = [], cache(lambda id: objective(session.get_one(Campaign, id)))
    read_checks = cache(lambda text: [Verdict(**check) for check in json.loads(text)])  # Most are the same.
    for row in session.execute(facts.where(where).order_by(Submission.id)):
        # One that met a fault used no budget, so it tells nothing.
        own = [] if row.status == Status.FAULT else list(stages[row.id].values())
        entries.append(
            Entry(
                *row[:-1],
                objective=objective_of(row.campaign_id),
                message=next((json.loads(message) for outcome, message, _ in own if outcome != "passed"), ""),
                checks=[verdict for *_, checks in own for verdict in read_checks(checks)],
            )
        )
    return entries


def objective(campaign: Campaign) -> Objective:
    return Objective.from_json(campaign.config.get("objective"))


def own_stages(where: ColumnElement[bool], *columns: Any) -> Select[*tuple[Any, ...]]:
    """Selects the submission's id, the stage's name and `columns`, for the stages that gave submissions their verdicts.

    They come by submission, oldest first. If a stage had to be run again, the later one counts.
    """
    return (
        select(Submission.id, Stage.name, *columns)
        .join(Grading, Grading.submission_id == Submission.id)
        .join(Stage, Stage.grading_id == Grading.id)
        .join(Campaign, Submission.campaign_id == Campaign.id)
        .where(where, Grading.protocol_hash == Campaign.protocol_hash)
        .where(Stage.name.not_in(("smoke", REMATCH)), Stage.outcome != "fault")
        .order_by(Submission.id, Stage.id)
    )


def describe(session: Session, submission: Submission) -> Description:
    """One submission's entry, with its author's notes and the names of its files."""
    (entry,) = history(session, Submission.id == submission.id)
    sizes = select(SnapshotFile.path, func.length(SnapshotFile.content)).filter_by(
        snapshot_hash=submission.snapshot_hash
    )
    return Description(
        entry,
        created_at=submission.created_at.isoformat(timespec="seconds"),
        notes=submission.notes,
        validity=submission.validity,
        hash=submission.snapshot_hash,
        overrides=submission.snapshot.overrides,
        files=dict(session.execute(sizes.order_by(SnapshotFile.path)).all()),
    )
