"""Reads results with their evidence, each reply's p-value included. An agent gets only what is worked out from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

from evaluator.measurements import Measurements
from evaluator.paired import difference
from evaluator.results import Estimate, Result
from harness.results.entries import Description, Entry, Json, alike, figures_from
from harness.results.history import describe, has_results, own_stages, stored_figures, verdicts
from harness.results.rows import read_paired_figures, read_results
from harness.results.stages import StageResult
from harness.store.models import Stage, Submission
from verifier.report import Check

_STATED = ("needs_model", "multiplier", "recommended_multiplier", "run")


@dataclass(frozen=True)
class StoredStage:
    """One attempt at a stage, as the database has it."""

    protocol: str
    profile: str
    name: str
    outcome: Any  # A `StageResult`'s, or "fault".
    message: str
    seconds: float
    results: dict[str, Result]
    detail: Json

    @property
    def fault(self) -> str | None:
        """The traceback of a fault of ours. It may quote private data."""
        return self.detail.get("fault")

    @property
    def result(self) -> StageResult:
        """What the grader returned."""
        checks = [Check(**check) for check in self.detail.get("checks", [])]
        measurements = Measurements.from_detail(self.results, self.detail) if self.results else None
        stated: Json = {name: self.detail.get(name) for name in _STATED}
        return StageResult(self.outcome, self.message, checks, measurements, **stated)

    def to_json(self) -> Json:
        metrics = {name: result.to_json() for name, result in self.results.items()}
        return {name: value for name, value in vars(self).items() if name != "results"} | {"metrics": metrics}


@dataclass(frozen=True)
class Review:
    """All that is known of one submission."""

    description: Description
    campaign: int
    stages: list[StoredStage]  # Of its campaign's grading, then of any later `automark evaluate`.

    def to_json(self) -> Json:
        stages = [stage.to_json() for stage in self.stages]
        return self.description.to_json() | {"campaign": self.campaign, "stages": stages}


def review(session: Session, submission: Submission) -> Review:
    """Read a submission with the evidence of every stage."""
    stages = [
        StoredStage(
            protocol=grading.protocol_hash,
            profile=grading.profile,
            name=row.name,
            outcome=row.outcome,
            message=row.message,
            seconds=row.seconds,
            results=read_results(row.metrics),
            detail=row.detail,
        )
        for grading in submission.gradings
        for row in grading.stages
    ]
    return Review(describe(session, submission), submission.campaign_id, stages)


def paired_history(session: Session, where: ColumnElement[bool]) -> list[Entry]:
    """`history`, with the values by prompt that let its results be compared in pairs."""
    entries, older = {entry.id: entry for entry in verdicts(session, where)}, []
    for id, stored in stored_figures(session, where, entries):
        if figures := read_paired_figures(stored):
            entries[id] = replace(entries[id], **figures)
        else:
            older.append(id)
    if older:  # They have those values only in their evidence.
        for id, measured, multiplier in evaluations(session, where & Submission.id.between(older[0], older[-1])):
            entries[id] = with_figures(entries[id], measured, multiplier)
    return list(entries.values())


def with_figures(entry: Entry, measured: Measurements, multiplier: float | None) -> Entry:
    if not has_results(entry):
        return entry
    return replace(entry, **figures_from(measured.results, measured.planted_results), multiplier=multiplier)


def evaluations(session: Session, where: ColumnElement[bool]) -> Iterator[tuple[int, Measurements, float | None]]:
    """Each submission's id, with what its evaluation measured and the multiplier that it had."""
    for row in details(session, where, "evaluate", Stage.metrics):
        if results := read_results(row.metrics):
            yield row.id, Measurements.from_detail(results, row.detail), row.detail.get("multiplier")


def details(session: Session, where: ColumnElement[bool], stage: str, *columns: Any) -> Iterator[Any]:
    """Rows of a submission's `id` and the `detail` of one of its stages. Those are large, so few are read at a time."""
    query = own_stages(where, Stage.detail, *columns).where(Stage.name == stage)
    return iter(session.execute(query.execution_options(yield_per=16)))


def result_changes(session: Session, old: Submission, new: Submission) -> dict[str, Estimate]:
    """By metric, how far the result moved from one submission to another. Those of two campaigns do not compare."""
    if old.campaign_id != new.campaign_id:
        return {}
    entries = {entry.id: entry for entry in alike(paired_history(session, Submission.id.in_([old.id, new.id])))}
    return {
        before.metric.name: difference(after, before)
        for before in entries[old.id].all_results
        if (after := entries[new.id].result(before.metric))
    }
