"""All that is known of one submission."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from sqlalchemy import select

from evaluator.measurements import Measurements
from harness.results.differences import differences, text_of
from harness.results.review import StoredStage, review
from harness.results.rulings import rulings
from harness.results.stages import StageResult
from harness.store.models import Campaign, Submission
from harness.store.queries import find_submission
from harness.viewer import samples
from harness.viewer.marks import colour_of, colours
from harness.viewer.parts import parts_of
from harness.viewer.prose import MOST_STYLED, code_lines
from harness.viewer.visit import Context, Visit
from schemes.spec import CODE_FILE, COMPONENT_FILE, SchemeSpec
from verifier.report import Check

MOST_SHOWN_BYTES = 300_000  # Of all its files.
MOST_SHOWN_LINES = 5_000  # Of one file, and of the difference.


@dataclass(frozen=True)
class ShownGrading:
    """A submission's stages under one protocol. A fault's traceback may quote private data, so it is only counted."""

    profile: str
    protocol: str
    seconds: float
    faults: int
    verification: StageResult | None
    measurements: Measurements | None
    checks: list[Check]


def context(visit: Visit) -> Context:
    session = visit.session
    submission = find_submission(session, visit.address.id or 0)
    campaign, spec = session.get_one(Campaign, submission.campaign_id), _spec(submission)
    found, earlier = review(session, submission), _earlier(visit, submission)
    entry = found.description.entry
    gradings = {protocol: _grading(list(own)) for protocol, own in groupby(found.stages, lambda stage: stage.protocol)}
    grading = gradings.pop(campaign.protocol_hash, None)
    is_listed = campaign.kind == "campaign" and entry.results
    return {
        "campaign": campaign,
        "description": found.description,
        "entry": entry,
        "colour": colour_of(entry, colours(campaign)),
        "agent_id": submission.agent_id,
        "place": visit.standings(campaign).board().places([entry])[0] if is_listed else None,
        "rulings": rulings(submission),
        "grading": grading,
        "other_gradings": list(gradings.values()),
        "samples": samples.coloured(grading.measurements.samples) if grading and grading.measurements else [],
        "parts": parts_of(spec),
        "files": list(_files(spec)),
        "earlier": earlier,
        "changes": differences(_spec(earlier), spec, MOST_SHOWN_LINES) if earlier else [],
    }


def _spec(submission: Submission) -> SchemeSpec:
    snapshot = submission.snapshot
    return SchemeSpec(submission.name, {file.path: file.content for file in snapshot.files}, snapshot.overrides)


def _earlier(visit: Visit, submission: Submission) -> Submission | None:
    """The one asked for, else the one before in its line-up."""
    if visit.address.against:
        return find_submission(visit.session, visit.address.against)
    if not submission.lineup_id:
        return None
    before = select(Submission).where(Submission.lineup_id == submission.lineup_id, Submission.id < submission.id)
    return visit.session.scalar(before.order_by(Submission.id.desc()).limit(1))


def _grading(stages: list[StoredStage]) -> ShownGrading:
    finished = {stage.name: stage.result for stage in stages if stage.outcome != "fault"}
    verification, evaluation = finished.get("verify"), finished.get("evaluate")
    return ShownGrading(
        stages[0].profile,
        stages[0].protocol,
        seconds=sum(stage.seconds for stage in stages),
        faults=sum(stage.outcome == "fault" for stage in stages),
        verification=verification,
        measurements=evaluation.measurements if evaluation else None,
        checks=[check for result in (verification, evaluation) if result for check in result.checks],
    )


def _files(spec: SchemeSpec) -> Iterator[dict[str, Any]]:
    """The entry file comes first, so that no other can use up its room."""
    room, styled_room = MOST_SHOWN_BYTES, MOST_STYLED
    for path in sorted(
        spec.files, key=lambda path: (path not in (CODE_FILE, COMPONENT_FILE), not path.endswith(".py"))
    ):
        content = spec.files[path]
        text = text_of(content[:room], even_if_binary=path.endswith(".py")) if room else None
        lines = code_lines(path if len(content) <= styled_room else "", text) if text else []
        cut = text is not None and (len(content) > room or len(lines) > MOST_SHOWN_LINES)
        yield {"path": path, "bytes": len(content), "lines": lines[:MOST_SHOWN_LINES], "cut": cut}
        if text:
            room, styled_room = max(room - len(content), 0), styled_room - len(content)
